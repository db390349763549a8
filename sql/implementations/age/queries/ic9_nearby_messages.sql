-- IC9. SQL chooses between two Cypher queries with the same answer. Where many people are within
-- two hops, the newest messages of the whole network soon include 20 of theirs. Where few are, it
-- is quicker to read all that they wrote.
CREATE FUNCTION ic9_nearby_messages(start_person_id bigint, max_date timestamptz)
RETURNS TABLE (
    person_id bigint, first_name text, last_name text, message_id bigint, content text,
    creation_date timestamptz
)
LANGUAGE plpgsql STABLE SET enable_hashjoin = off AS $body$
DECLARE
    args agtype := agtype_build_map('personId', start_person_id, 'maxDate', to_millis(max_date));
    two_hop_paths bigint;
BEGIN
    SELECT count(*) INTO two_hop_paths
    FROM cypher('@schema@', $$
        MATCH (person:Person)-[:KNOWS]->(:Person)-[:KNOWS]->(:Person)
        WHERE person.id = $personId
        RETURN 1
        LIMIT 100
    $$, args) AS r (one agtype);

    IF two_hop_paths = 100 THEN
        RETURN QUERY
        SELECT r.person_id, r.first_name, r.last_name, r.message_id, r.content,
            from_millis(r.creation_date)
        FROM cypher('@schema@', $$
            MATCH (message:Message)-[:HAS_CREATOR]->(author:Person), (person:Person)
            WHERE message.creationDate < $maxDate
                AND person.id = $personId AND id(author) <> id(person)
                AND (
                    EXISTS((person)-[:KNOWS]->(author))
                    OR EXISTS((person)-[:KNOWS]->(:Person)-[:KNOWS]->(author))
                )
            RETURN author.id, author.firstName, author.lastName, message.id,
                coalesce(message.content, message.imageFile), message.creationDate
            ORDER BY message.creationDate DESC, message.id
            LIMIT 20
        $$, args) AS r (
            person_id bigint, first_name text, last_name text, message_id bigint, content text,
            creation_date bigint
        );
    ELSE
        args := agtype_build_map(
            'circle', within_two_hops(start_person_id), 'maxDate', to_millis(max_date)
        );
        RETURN QUERY
        SELECT r.person_id, r.first_name, r.last_name, r.message_id, r.content,
            from_millis(r.creation_date)
        FROM cypher('@schema@', $$
            UNWIND $circle AS vertex
            MATCH (author:Person)<-[:HAS_CREATOR]-(message:Message)
            WHERE id(author) = vertex AND message.creationDate < $maxDate
            RETURN author.id, author.firstName, author.lastName, message.id,
                coalesce(message.content, message.imageFile), message.creationDate
            ORDER BY message.creationDate DESC, message.id
            LIMIT 20
        $$, args) AS r (
            person_id bigint, first_name text, last_name text, message_id bigint, content text,
            creation_date bigint
        );
    END IF;
END;
$body$;
