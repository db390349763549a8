CREATE FUNCTION linkbench.delete_node(id bigint, type integer DEFAULT 2048)
RETURNS boolean
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    DELETE FROM linkbench.nodetable AS n WHERE n.id = delete_node.id AND n.type = delete_node.type;
    RETURN FOUND;
END;
$$;

COMMENT ON FUNCTION linkbench.delete_node IS
'DELETE_NODE. Removes the node with this id and type, and returns whether there was one. Its links
and counts stay.';
