CREATE FUNCTION ssca.edges_from(vertex bigint)
RETURNS TABLE (target bigint, weight integer)
LANGUAGE sql STABLE AS $$
    SELECT e.target, e.weight FROM ssca.edge AS e WHERE e.source = vertex
$$;

COMMENT ON FUNCTION ssca.edges_from IS 'A helper: the edges of a vertex. The planner inlines it.';
