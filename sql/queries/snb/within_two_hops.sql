CREATE FUNCTION snb.within_two_hops(start_person_id bigint)
RETURNS TABLE (person_id bigint)
LANGUAGE sql STABLE AS $$
    SELECT unnest(array_remove(l.friend_ids, start_person_id))
    FROM snb.friend_list AS l
    WHERE l.person_id = ANY (start_person_id || (
        SELECT own.friend_ids FROM snb.friend_list AS own WHERE own.person_id = start_person_id
    ))
$$;

COMMENT ON FUNCTION snb.within_two_hops IS
'Friends and friends of friends, without the start person, once for each route. Plain SQL, so
that the planner inlines it. Callers write (x IN (SELECT ...)) IS TRUE, which keeps the test a
hashed filter on their own scan where a bare IN would become a join.';
