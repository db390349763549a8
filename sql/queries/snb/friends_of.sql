CREATE FUNCTION snb.friends_of(person_ids bigint[])
RETURNS TABLE (person_id bigint, friend_id bigint)
LANGUAGE sql STABLE AS $$
    SELECT l.person_id, unnest(l.friend_ids)
    FROM snb.friend_list AS l
    WHERE l.person_id = ANY (person_ids)
$$;

COMMENT ON FUNCTION snb.friends_of IS
'The friendships of some persons, from their lists. Plain SQL, so that the planner inlines it.';
