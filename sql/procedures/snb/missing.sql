CREATE FUNCTION snb.missing(kind text, id bigint)
RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    RAISE foreign_key_violation USING MESSAGE = format('there is no %s with id %s', kind, id);
END;
$$;

COMMENT ON FUNCTION snb.missing IS
'Raises SQLSTATE 23503. Inserts write coalesce((SELECT id ...), snb.missing(...)) for a parent.';
