CREATE FUNCTION snb.known_tags(tag_ids bigint[])
RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    known bigint[];
BEGIN
    IF coalesce(cardinality(tag_ids), 0) = 0 THEN
        RETURN ARRAY[]::bigint[];
    END IF;
    known := ARRAY(SELECT t.id FROM snb.tag AS t WHERE t.id = ANY (tag_ids) ORDER BY t.id);
    IF NOT known @> tag_ids THEN
        PERFORM snb.missing('tag', given.id)
        FROM unnest(tag_ids) AS given (id)
        WHERE (given.id = ANY (known)) IS NOT TRUE;
    END IF;
    RETURN known;
END;
$$;

COMMENT ON FUNCTION snb.known_tags IS
'Tag ids as they are stored: sorted, each once. Raises SQLSTATE 23503 for an unknown one.';
