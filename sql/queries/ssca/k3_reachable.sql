CREATE FUNCTION ssca.k3_reachable(start bigint, budget integer)
RETURNS TABLE (vertex bigint, distance integer)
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
    -- Ends because weights are positive, so a vertex has at most one row for each cost.
    WITH RECURSIVE walk (vertex, cost) AS (
        SELECT start, 0
        UNION
        SELECT e.target, w.cost + e.weight
        FROM walk AS w
        CROSS JOIN LATERAL ssca.edges_from(w.vertex) AS e
        WHERE e.weight <= budget - w.cost
    )
    SELECT w.vertex, min(w.cost) FROM walk AS w GROUP BY w.vertex;
END;
$$;

COMMENT ON FUNCTION ssca.k3_reachable IS
'K3. The vertices whose lightest path from start weighs at most budget, start too, with that weight.';
