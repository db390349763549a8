CREATE FUNCTION linkbench.get_node(id bigint, type integer DEFAULT 2048)
RETURNS SETOF linkbench.nodetable
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
AS $$
BEGIN
    RETURN QUERY
    SELECT n.id, n.type, n.version, n.time, n.data
    FROM linkbench.nodetable AS n
    WHERE n.id = get_node.id AND n.type = get_node.type;
END;
$$;

COMMENT ON FUNCTION linkbench.get_node IS
'GET_NODE. A node; no row if there is none with this id, or if it has another type.';
