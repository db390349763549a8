CREATE FUNCTION linkbench.add_link(
    id1 bigint,
    link_type bigint,
    id2 bigint,
    data bytea,
    "time" bigint,
    version integer DEFAULT 0,
    visibility integer DEFAULT 1
)
RETURNS boolean
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN linkbench.store_link(id1, link_type, id2, data, "time", version, visibility, true);
END;
$$;

COMMENT ON FUNCTION linkbench.add_link IS
'ADD_LINK. Inserts a link, or overwrites the one with this key, and keeps the count equal to the
visible links. time is in milliseconds. Returns whether there was a row, hidden or not.';
