CREATE FUNCTION snb.t3_friends_of_friends(person_id bigint)
RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN snb.traverse(
        person_id,
        '{person.knows, person.knows}'::text[]
    );
END;
$$;

COMMENT ON FUNCTION snb.t3_friends_of_friends IS
'T3. The friends of a person''s friends, that person among them.';
