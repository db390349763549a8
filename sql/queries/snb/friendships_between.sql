CREATE FUNCTION snb.friendships_between(left_ids bigint[], right_ids bigint[])
RETURNS TABLE (left_id bigint, right_id bigint)
LANGUAGE sql STABLE AS $$
    -- Threshold: it reads the lists of the set with fewer persons.
    SELECT k.person_id, k.friend_id
    FROM snb.friends_of(left_ids) AS k
    WHERE cardinality(left_ids) <= cardinality(right_ids)
        AND (k.friend_id IN (SELECT unnest(right_ids))) IS TRUE
    UNION ALL
    SELECT k.friend_id, k.person_id
    FROM snb.friends_of(right_ids) AS k
    WHERE cardinality(left_ids) > cardinality(right_ids)
        AND (k.friend_id IN (SELECT unnest(left_ids))) IS TRUE
$$;

COMMENT ON FUNCTION snb.friendships_between IS
'Every friendship that joins two sets of persons, read from the side with fewer of them.';
