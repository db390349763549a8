CREATE FUNCTION linkbench.store_link(
    id1 bigint,
    link_type bigint,
    id2 bigint,
    data bytea,
    "time" bigint,
    version integer,
    visibility integer,
    likely_new boolean
)
RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    was smallint;
    try_insert boolean := likely_new;
BEGIN
    IF (visibility IN (0, 1)) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'visibility is 1, or 0 for a hidden link';
    END IF;
    -- Under READ COMMITTED the row can come or go between two statements. Each turn of the loop
    -- means that another transaction did that and committed. Stricter levels raise 40001 instead.
    LOOP
        IF try_insert THEN
            INSERT INTO linkbench.linktable (id1, id2, link_type, visibility, data, time, version)
            VALUES (id1, id2, link_type, visibility, data, "time", version)
            ON CONFLICT DO NOTHING;
            EXIT WHEN FOUND;
        END IF;
        -- Most updates leave the visibility alone, and then need no look at the old row.
        UPDATE linkbench.linktable AS l
        SET data = store_link.data, time = store_link.time, version = store_link.version
        WHERE (l.id1, l.link_type, l.id2) = (store_link.id1, store_link.link_type, store_link.id2)
            -- Not a plain equality, which would offer the planner the index of visible links.
            AND l.visibility + 0 = store_link.visibility
        RETURNING l.visibility INTO was;
        EXIT WHEN FOUND;
        UPDATE linkbench.linktable AS l
        SET visibility = store_link.visibility,
            data = store_link.data,
            time = store_link.time,
            version = store_link.version
        WHERE (l.id1, l.link_type, l.id2) = (store_link.id1, store_link.link_type, store_link.id2)
            AND l.visibility <> store_link.visibility
        RETURNING (1 - l.visibility)::smallint INTO was;
        EXIT WHEN FOUND;
        try_insert := true;
    END LOOP;
    IF visibility <> coalesce(was, 0) THEN
        PERFORM linkbench.change_count(id1, link_type, visibility - coalesce(was, 0));
    END IF;
    RETURN was IS NOT NULL;
END;
$$;

COMMENT ON FUNCTION linkbench.store_link IS
'The upsert behind add_link and update_link. likely_new only chooses what to try first.';
