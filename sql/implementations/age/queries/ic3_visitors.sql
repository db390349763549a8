-- IC3. Two countries have fewer messages than two hops do, so this starts from the countries. The
-- subtraction keeps the lower bound away from the index on dates, where AGE's >= would lose the
-- rows that equal it.
CREATE FUNCTION ic3_visitors(
    start_person_id bigint, country_x_name text, country_y_name text, start_date timestamptz,
    duration_days integer
)
RETURNS TABLE (
    person_id bigint, first_name text, last_name text, x_count integer, y_count integer,
    total integer
)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map(
        'personId', start_person_id, 'countryX', country_x_name, 'countryY', country_y_name,
        'startDate', to_millis(start_date),
        'endDate', to_millis(start_date) + duration_days * 86400000::bigint
    );
BEGIN
    RETURN QUERY
    SELECT r.person_id, r.first_name, r.last_name, r.x_count, r.y_count, r.total
    FROM cypher('@schema@', $$
        MATCH (country:Place)<-[:IS_LOCATED_IN]-(message:Message)-[:HAS_CREATOR]->(author:Person)
        WHERE (country.name = $countryX OR country.name = $countryY) AND country.type = 'country'
            AND message.creationDate - $startDate >= 0 AND message.creationDate < $endDate
        WITH author,
            sum(CASE WHEN country.name = $countryX THEN 1 ELSE 0 END) AS xCount,
            sum(CASE WHEN country.name = $countryY THEN 1 ELSE 0 END) AS yCount
        WHERE xCount > 0 AND yCount > 0
        MATCH (person:Person), (author)-[:IS_LOCATED_IN]->(:Place)-[:IS_PART_OF]->(home:Place)
        WHERE person.id = $personId AND author.id <> $personId
            AND home.name <> $countryX AND home.name <> $countryY
            AND (
                EXISTS((person)-[:KNOWS]->(author))
                OR EXISTS((person)-[:KNOWS]->(:Person)-[:KNOWS]->(author))
            )
        RETURN author.id, author.firstName, author.lastName, xCount, yCount, xCount + yCount
        ORDER BY xCount + yCount DESC, author.id
        LIMIT 20
    $$, args) AS r (
        person_id bigint, first_name text, last_name text, x_count integer, y_count integer,
        total integer
    );
END;
$body$;
