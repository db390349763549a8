CREATE FUNCTION ssca.k4_centrality(start bigint, hops integer)
RETURNS TABLE (reached integer, harmonic double precision)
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
    SELECT coalesce(sum(level.size), 0)::integer,
        round(coalesce(sum(level.size::numeric / level.depth), 0), 6)::double precision
    FROM (
        SELECT near.depth, count(*) AS size
        FROM ssca.distances(start, hops) AS near
        WHERE near.depth > 0
        GROUP BY near.depth
    ) AS level;
END;
$$;

COMMENT ON FUNCTION ssca.k4_centrality IS
'K4. How many other vertices lie within so many hops, and the sum of 1 / hops over them, to six
decimals: harmonic centrality, cut off there.';
