CREATE FUNCTION snb.t4_company_places(person_id bigint)
RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN snb.traverse(
        person_id,
        '{person.workAt, organisation.isLocatedIn}'::text[]
    );
END;
$$;

COMMENT ON FUNCTION snb.t4_company_places IS
'T4. The places of a person''s companies.';
