CREATE FUNCTION ssca.k2_subgraph(start bigint, hops integer)
RETURNS TABLE (source bigint, target bigint, weight integer)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
-- A frontier's size is a guess, and a join over all edges must never look cheaper than its probes.
SET enable_hashjoin = off
SET enable_mergejoin = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT near.vertex, e.target, e.weight
    FROM ssca.distances(start, hops - 1) AS near
    CROSS JOIN LATERAL ssca.edges_from(near.vertex) AS e
    WHERE hops > 0;
END;
$$;

COMMENT ON FUNCTION ssca.k2_subgraph IS
'K2. The subgraph within so many hops: every edge that lies on a walk of at most that length.';
