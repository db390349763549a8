CREATE FUNCTION linkbench.change_count(id1 bigint, link_type bigint, change integer)
RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    INSERT INTO linkbench.counttable AS c (id, link_type, count, time, version)
    VALUES (
        id1,
        change_count.link_type,
        change,
        floor(extract(epoch FROM clock_timestamp()) * 1000),
        0
    )
    ON CONFLICT (id, link_type) DO UPDATE
    SET count = c.count + change, time = excluded.time, version = c.version + 1;
END;
$$;

COMMENT ON FUNCTION linkbench.change_count IS
'A helper of the link writes, which call it with the link''s row locked. That order, link and then
count, is what keeps them from deadlocking.';
