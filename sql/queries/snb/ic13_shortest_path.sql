CREATE FUNCTION snb.ic13_shortest_path(person1_id bigint, person2_id bigint)
RETURNS TABLE (shortest_path_length integer)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    one bigint[];
    other bigint[];
BEGIN
    IF person1_id = person2_id THEN
        RETURN QUERY
        SELECT coalesce((SELECT 0 FROM snb.person AS p WHERE p.id = person1_id), -1);
        RETURN;
    END IF;
    SELECT
        (SELECT l.friend_ids FROM snb.friend_list AS l WHERE l.person_id = person1_id),
        (SELECT l.friend_ids FROM snb.friend_list AS l WHERE l.person_id = person2_id)
    INTO one, other;
    IF one IS NULL OR other IS NULL THEN
        shortest_path_length := -1;
    ELSIF person2_id = ANY (one) THEN
        shortest_path_length := 1;
    ELSE
        -- Threshold: paths of up to three hops are tried directly, before the search.
        -- Most pairs are within three hops, which needs no record of who has been visited.
        shortest_path_length := coalesce(
            (
                SELECT 2
                FROM (SELECT unnest(one) AS id) AS friend
                WHERE (friend.id IN (SELECT unnest(other))) IS TRUE
                LIMIT 1
            ),
            (SELECT 3 FROM snb.friendships_between(one, other) LIMIT 1)
        );
    END IF;
    IF shortest_path_length IS NULL THEN
        SELECT CASE WHEN bool_and(cardinality(s.frontier1) > 0 AND cardinality(s.frontier2) > 0)
            THEN count(*)::integer ELSE -1 END
        INTO shortest_path_length
        FROM snb.search_from_both_ends(person1_id, person2_id) AS s;
    END IF;
    RETURN NEXT;
END;
$$;

COMMENT ON FUNCTION snb.ic13_shortest_path IS
'IC13. One row: the number of friendships on a shortest path, however long; 0 from a person to
themself; -1 if there is no path.';
