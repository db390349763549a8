-- IC11. SQL sorts and cuts the result, since Cypher would order names by the database's collation.
CREATE FUNCTION ic11_job_referrals(
    start_person_id bigint, country_name text, work_from_year integer
)
RETURNS TABLE (
    person_id bigint, first_name text, last_name text, company_name text, work_from integer
)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map(
        'personId', start_person_id, 'countryName', country_name, 'year', work_from_year
    );
BEGIN
    RETURN QUERY
    SELECT r.person_id, r.first_name, r.last_name, r.company_name, r.work_from
    FROM cypher('@schema@', $$
        MATCH (country:Place)<-[:IS_LOCATED_IN]-(company:Organisation)<-[job:WORK_AT]-(worker:Person),
            (person:Person)
        WHERE country.name = $countryName AND country.type = 'country' AND job.workFrom < $year
            AND person.id = $personId AND id(worker) <> id(person)
            AND (
                EXISTS((person)-[:KNOWS]->(worker))
                OR EXISTS((person)-[:KNOWS]->(:Person)-[:KNOWS]->(worker))
            )
        RETURN worker.id, worker.firstName, worker.lastName, company.name, job.workFrom
    $$, args) AS r (
        person_id bigint, first_name text, last_name text, company_name text, work_from integer
    )
    ORDER BY r.work_from, r.person_id, r.company_name COLLATE "C" DESC
    LIMIT 10;
END;
$body$;
