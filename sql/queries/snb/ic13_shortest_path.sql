CREATE FUNCTION snb.ic13_shortest_path(person1_id bigint, person2_id bigint)
RETURNS TABLE (shortest_path_length integer)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    IF person1_id = person2_id THEN
        RETURN QUERY
        SELECT coalesce((SELECT 0 FROM snb.person AS p WHERE p.id = person1_id), -1);
        RETURN;
    END IF;
    RETURN QUERY
    SELECT CASE WHEN bool_and(cardinality(s.frontier1) > 0 AND cardinality(s.frontier2) > 0)
        THEN count(*)::integer ELSE -1 END
    FROM snb.search_from_both_ends(person1_id, person2_id) AS s;
END;
$$;

COMMENT ON FUNCTION snb.ic13_shortest_path IS
'IC13. One row: the number of friendships on a shortest path, however long; 0 from a person to
themself; -1 if there is no path.';
