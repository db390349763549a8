CREATE FUNCTION ssca.neighbours(vertices bigint[])
RETURNS TABLE (vertex bigint, targets bigint[], weights integer[])
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT given.id, coalesce(own.targets, '{}'), coalesce(own.weights, '{}')
    FROM unnest(vertices) AS given (id)
    CROSS JOIN LATERAL (
        SELECT array_agg(e.target) AS targets, array_agg(e.weight) AS weights
        FROM ssca.edges_from(given.id) AS e
    ) AS own;
END;
$$;

COMMENT ON FUNCTION ssca.neighbours IS
'The edges of each of these vertices, as two arrays in the same order.';
