-- IS1.
CREATE FUNCTION is1_profile(person_id bigint)
RETURNS TABLE (
    first_name text, last_name text, birthday date, location_ip text, browser_used text,
    city_id bigint, gender text, creation_date timestamptz
)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('personId', person_id);
BEGIN
    RETURN QUERY
    SELECT r.first_name, r.last_name, from_millis(r.birthday)::date, r.location_ip, r.browser_used,
        r.city_id, r.gender, from_millis(r.creation_date)
    FROM cypher('@schema@', $$
        MATCH (person:Person)-[:IS_LOCATED_IN]->(city:Place)
        WHERE person.id = $personId
        RETURN person.firstName, person.lastName, person.birthday, person.locationIP,
            person.browserUsed, city.id, person.gender, person.creationDate
    $$, args) AS r (
        first_name text, last_name text, birthday bigint, location_ip text, browser_used text,
        city_id bigint, gender text, creation_date bigint
    );
END;
$body$;
