CREATE FUNCTION linkbench.get_links_list(
    id1 bigint,
    link_type bigint,
    min_time bigint DEFAULT 0,
    max_time bigint DEFAULT 9223372036854775807,
    row_offset integer DEFAULT 0,
    row_limit integer DEFAULT 10000
)
RETURNS SETOF linkbench.linktable
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
-- Most lists have one link, so a plan that sorts looks cheap. Some have millions.
SET enable_sort = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    -- The constant keeps visibility, which the index does not store, from needing the table.
    SELECT l.id1, l.id2, l.link_type, 1::smallint, l.data, l.time, l.version
    FROM linkbench.linktable AS l
    WHERE l.id1 = get_links_list.id1
        AND l.link_type = get_links_list.link_type
        AND l.visibility = 1
        AND l.time BETWEEN min_time AND max_time
    ORDER BY l.time DESC
    OFFSET row_offset
    LIMIT row_limit;
END;
$$;

COMMENT ON FUNCTION linkbench.get_links_list IS
'GET_LINKS_LIST. The visible links of a node and type with min_time <= time <= max_time, newest
first, ties in any order. A history query gives the time of the last row that it has as max_time,
and row_offset 1.';
