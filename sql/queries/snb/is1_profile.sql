CREATE FUNCTION snb.is1_profile(person_id bigint)
RETURNS TABLE (
    first_name text,
    last_name text,
    birthday date,
    location_ip text,
    browser_used text,
    city_id bigint,
    gender text,
    creation_date timestamptz
)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT p.first_name, p.last_name, p.birthday, p.location_ip, p.browser_used, p.city_id,
        p.gender, p.created_at
    FROM snb.person AS p
    WHERE p.id = person_id;
END;
$$;

COMMENT ON FUNCTION snb.is1_profile IS 'IS1. A person''s profile; no row if there is no such person.';
