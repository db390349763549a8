CREATE FUNCTION linkbench.add_node(
    data bytea,
    "time" integer,
    version bigint DEFAULT 1,
    type integer DEFAULT 2048
)
RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    new_id bigint;
BEGIN
    INSERT INTO linkbench.nodetable AS n (type, version, time, data)
    VALUES (type, version, "time", data)
    RETURNING n.id INTO new_id;
    RETURN new_id;
END;
$$;

COMMENT ON FUNCTION linkbench.add_node IS
'ADD_NODE. Inserts a node and returns its id, from the table''s sequence. time is in seconds.';
