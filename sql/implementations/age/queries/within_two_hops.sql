-- The graph ids of everybody one or two hops from a person.
CREATE FUNCTION within_two_hops(person_id bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('personId', person_id);
BEGIN
    RETURN ARRAY(
        SELECT r.vertex::bigint
        FROM cypher('@schema@', $$
            MATCH (person:Person)-[:KNOWS]->(friend:Person)
            WHERE person.id = $personId
            RETURN id(friend)
            UNION
            MATCH (person:Person)-[:KNOWS]->(:Person)-[:KNOWS]->(other:Person)
            WHERE person.id = $personId AND id(other) <> id(person)
            RETURN id(other)
        $$, args) AS r (vertex agtype)
    );
END;
$body$;
