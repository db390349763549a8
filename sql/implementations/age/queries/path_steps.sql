-- The Cypher of the searches in IC13 and IC14. They work on graph ids, which are in the indexes.
CREATE FUNCTION person_vertex(person_id bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('personId', person_id);
BEGIN
    RETURN r.vertex::bigint
    FROM cypher('@schema@', $$
        MATCH (person:Person)
        WHERE person.id = $personId
        RETURN id(person)
    $$, args) AS r (vertex agtype);
END;
$body$;

CREATE FUNCTION friendships_of(vertices bigint[]) RETURNS TABLE (from_vertex bigint, to_vertex bigint)
LANGUAGE plpgsql STABLE SET enable_hashjoin = off AS $body$
DECLARE
    args agtype := agtype_build_map('vertices', vertices);
BEGIN
    RETURN QUERY
    SELECT r.person, r.friend::bigint
    FROM cypher('@schema@', $$
        UNWIND $vertices AS vertex
        MATCH (person:Person)-[:KNOWS]->(friend:Person)
        WHERE id(person) = vertex
        RETURN vertex, id(friend)
    $$, args) AS r (person bigint, friend agtype);
END;
$body$;
