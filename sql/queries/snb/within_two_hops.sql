CREATE FUNCTION snb.within_two_hops(start_person_id bigint)
RETURNS TABLE (person_id bigint)
LANGUAGE sql STABLE AS $$
    SELECT k.friend_id
    FROM snb.knows AS k
    WHERE k.person_id = start_person_id
    UNION ALL
    SELECT k.friend_id
    FROM snb.knows AS k
    WHERE k.person_id = ANY (
            ARRAY(SELECT f.friend_id FROM snb.knows AS f WHERE f.person_id = start_person_id)
        )
        AND k.friend_id <> start_person_id
$$;

COMMENT ON FUNCTION snb.within_two_hops IS
'Friends and friends of friends, without the start person, once for each route. Plain SQL, so
that the planner inlines it. Callers write (x IN (SELECT ...)) IS TRUE, which keeps the test a
hashed filter on their own scan where a bare IN would become a join.';
