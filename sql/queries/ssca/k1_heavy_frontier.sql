CREATE FUNCTION ssca.k1_heavy_frontier(start bigint, hops integer, min_weight integer)
RETURNS bigint[]
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
-- A frontier's size is a guess, and a join over all edges must never look cheaper than its probes.
SET enable_hashjoin = off
SET enable_mergejoin = off
SET jit = off
AS $$
BEGIN
    RETURN ARRAY(
        -- Ends because the depth rises with each step.
        WITH RECURSIVE walk (vertex, depth) AS (
            SELECT start, 0
            UNION
            SELECT e.target, w.depth + 1
            FROM walk AS w
            CROSS JOIN LATERAL ssca.edges_from(w.vertex) AS e
            WHERE w.depth < hops AND e.weight >= min_weight
        )
        SELECT w.vertex FROM walk AS w WHERE w.depth = hops
    );
END;
$$;

COMMENT ON FUNCTION ssca.k1_heavy_frontier IS
'K1. The vertices that walks of exactly so many edges, each of at least min_weight, end on.';
