CREATE FUNCTION linkbench.count_link(id1 bigint, link_type bigint)
RETURNS bigint
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
AS $$
BEGIN
    RETURN coalesce(
        (
            SELECT c.count
            FROM linkbench.counttable AS c
            WHERE c.id = id1 AND c.link_type = count_link.link_type
        ),
        0
    );
END;
$$;

COMMENT ON FUNCTION linkbench.count_link IS
'COUNT_LINK. The number of visible links of a node and type, from counttable.';
