-- IC1. A name has far fewer bearers than three hops reach, so this starts from the name. SQL sorts
-- and cuts the result, since Cypher would order names by the database's collation.
CREATE FUNCTION ic1_friends_by_name(start_person_id bigint, first_name text)
RETURNS TABLE (
    friend_id bigint, last_name text, distance integer, birthday date, creation_date timestamptz,
    gender text, browser_used text, location_ip text, emails text[], languages text[],
    city_name text, universities text[], companies text[]
)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('personId', start_person_id, 'firstName', first_name);
BEGIN
    RETURN QUERY
    SELECT r.friend_id, r.last_name, r.distance, from_millis(r.birthday)::date,
        from_millis(r.creation_date), r.gender, r.browser_used, r.location_ip, to_texts(r.emails),
        to_texts(r.languages), r.city_name, to_triples(r.universities), to_triples(r.companies)
    FROM cypher('@schema@', $$
        MATCH (person:Person), (friend:Person)
        WHERE person.id = $personId AND friend.firstName = $firstName AND friend.id <> $personId
        WITH DISTINCT friend, CASE
            WHEN EXISTS((person)-[:KNOWS]->(friend)) THEN 1
            WHEN EXISTS((person)-[:KNOWS]->(:Person)-[:KNOWS]->(friend)) THEN 2
            WHEN EXISTS((person)-[:KNOWS]->(:Person)-[:KNOWS]->(:Person)-[:KNOWS]->(friend)) THEN 3
        END AS distance
        WHERE distance IS NOT NULL
        OPTIONAL MATCH (friend)-[study:STUDY_AT]->(university:Organisation)
            -[:IS_LOCATED_IN]->(town:Place)
        WITH friend, distance, collect(
            CASE WHEN university.name IS NOT NULL THEN [university.name, study.classYear, town.name] END
        ) AS universities
        OPTIONAL MATCH (friend)-[job:WORK_AT]->(company:Organisation)-[:IS_LOCATED_IN]->(country:Place)
        WITH friend, distance, universities, collect(
            CASE WHEN company.name IS NOT NULL THEN [company.name, job.workFrom, country.name] END
        ) AS companies
        MATCH (friend)-[:IS_LOCATED_IN]->(city:Place)
        RETURN friend.id, friend.lastName, distance, friend.birthday, friend.creationDate,
            friend.gender, friend.browserUsed, friend.locationIP, friend.email, friend.speaks,
            city.name, universities, companies
    $$, args) AS r (
        friend_id bigint, last_name text, distance integer, birthday bigint, creation_date bigint,
        gender text, browser_used text, location_ip text, emails agtype, languages agtype,
        city_name text, universities agtype, companies agtype
    )
    ORDER BY r.distance, r.last_name COLLATE "C", r.friend_id
    LIMIT 20;
END;
$body$;
