CREATE FUNCTION snb.traverse(source_id bigint, steps text[])
RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    frontier bigint[] := ARRAY[source_id];
    step text;
BEGIN
    FOREACH step IN ARRAY steps LOOP
        frontier := snb.expand(step, frontier);
    END LOOP;
    RETURN frontier;
END;
$$;

COMMENT ON FUNCTION snb.traverse IS
'The ids that walks along these steps of snb.expand end on, each once and in any order. A walk may
come back to where it has been, so a person is among the friends of their friends.';
