CREATE FUNCTION linkbench.update_link(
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
    RETURN linkbench.store_link(id1, link_type, id2, data, "time", version, visibility, false);
END;
$$;

COMMENT ON FUNCTION linkbench.update_link IS
'UPDATE_LINK. The same effect and result as add_link, but faster when the link is there.';
