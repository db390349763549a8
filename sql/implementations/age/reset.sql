-- Deletes the vertices and edges that the inserts added: see load/5_last_loaded.sql.
DO $$
DECLARE
    loaded last_loaded;
BEGIN
    FOR loaded IN SELECT label, id FROM last_loaded LOOP
        EXECUTE format('DELETE FROM %I WHERE id > $1', loaded.label) USING loaded.id;
    END LOOP;
END;
$$;
