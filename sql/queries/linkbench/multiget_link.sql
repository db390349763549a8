CREATE FUNCTION linkbench.multiget_link(id1 bigint, link_type bigint, id2s bigint[])
RETURNS SETOF linkbench.linktable
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    -- One probe of the key for each id. Given = ANY, a plan made for the typical list of one link
    -- would read the whole list and filter it, even when it has millions.
    SELECT l.id1, l.id2, l.link_type, l.visibility, l.data, l.time, l.version
    FROM (SELECT DISTINCT unnest(id2s) AS id2) AS wanted
    CROSS JOIN LATERAL (
        SELECT one.id1, one.id2, one.link_type, one.visibility, one.data, one.time, one.version
        FROM linkbench.linktable AS one
        WHERE one.id1 = multiget_link.id1
            AND one.link_type = multiget_link.link_type
            AND one.id2 = wanted.id2
        LIMIT 1
    ) AS l;
END;
$$;

COMMENT ON FUNCTION linkbench.multiget_link IS
'MULTIGET_LINK. The links of a node and type to any of these ids, hidden ones too, each once and in
any order.';
