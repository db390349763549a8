CREATE FUNCTION ssca.distances(start bigint, hops integer)
RETURNS TABLE (vertex bigint, depth integer)
LANGUAGE sql STABLE AS $$
    -- Ends because the depth rises with each step.
    WITH RECURSIVE walk (vertex, depth) AS (
        SELECT start, 0
        UNION
        SELECT e.target, w.depth + 1
        FROM walk AS w
        CROSS JOIN LATERAL ssca.edges_from(w.vertex) AS e
        WHERE w.depth < hops
    )
    SELECT w.vertex, min(w.depth) FROM walk AS w GROUP BY w.vertex
$$;

COMMENT ON FUNCTION ssca.distances IS
'A helper: the vertices within so many hops, and how many hops each takes. The planner inlines it.';
