CREATE FUNCTION linkbench.delete_link(
    id1 bigint,
    link_type bigint,
    id2 bigint,
    expunge boolean DEFAULT false
)
RETURNS boolean
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    was smallint;
BEGIN
    IF expunge THEN
        DELETE FROM linkbench.linktable AS l
        WHERE (l.id1, l.link_type, l.id2) = (delete_link.id1, delete_link.link_type, delete_link.id2)
        RETURNING l.visibility INTO was;
    ELSE
        UPDATE linkbench.linktable AS l
        SET visibility = 0
        WHERE (l.id1, l.link_type, l.id2) = (delete_link.id1, delete_link.link_type, delete_link.id2)
            AND l.visibility <> 0
        RETURNING 1::smallint INTO was;
        IF NOT FOUND THEN
            RETURN EXISTS (
                SELECT
                FROM linkbench.linktable AS l
                WHERE (l.id1, l.link_type, l.id2)
                    = (delete_link.id1, delete_link.link_type, delete_link.id2)
            );
        END IF;
    END IF;
    IF was = 1 THEN
        PERFORM linkbench.change_count(id1, link_type, -1);
    END IF;
    RETURN was IS NOT NULL;
END;
$$;

COMMENT ON FUNCTION linkbench.delete_link IS
'DELETE_LINK. Hides a link, leaving its data, time and version; or with expunge, removes its row.
The count drops only if the link was visible. Returns whether there was a row, hidden or not.';
