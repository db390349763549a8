CREATE FUNCTION linkbench.update_node(
    id bigint,
    data bytea,
    "time" integer,
    version bigint DEFAULT 2,
    type integer DEFAULT 2048
)
RETURNS boolean
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    UPDATE linkbench.nodetable AS n
    SET version = update_node.version, time = update_node.time, data = update_node.data
    WHERE n.id = update_node.id AND n.type = update_node.type;
    RETURN FOUND;
END;
$$;

COMMENT ON FUNCTION linkbench.update_node IS
'UPDATE_NODE. Overwrites the node with this id and type, and returns whether there was one. It
never inserts.';
