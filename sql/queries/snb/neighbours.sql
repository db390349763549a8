CREATE FUNCTION snb.neighbours(step text, ids bigint[])
RETURNS TABLE (id bigint, ends bigint[])
LANGUAGE plpgsql STABLE AS $$
BEGIN
    FOREACH id IN ARRAY ids LOOP
        ends := snb.expand(step, ARRAY[id]);
        RETURN NEXT;
    END LOOP;
END;
$$;

COMMENT ON FUNCTION snb.neighbours IS 'As snb.expand, with a row for each of the ids.';
