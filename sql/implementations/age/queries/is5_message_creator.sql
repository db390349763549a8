-- IS5.
CREATE FUNCTION is5_message_creator(message_id bigint)
RETURNS TABLE (person_id bigint, first_name text, last_name text)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('messageId', message_id);
BEGIN
    RETURN QUERY
    SELECT r.person_id, r.first_name, r.last_name
    FROM cypher('@schema@', $$
        MATCH (message:Message)-[:HAS_CREATOR]->(author:Person)
        WHERE message.id = $messageId
        RETURN author.id, author.firstName, author.lastName
    $$, args) AS r (person_id bigint, first_name text, last_name text);
END;
$body$;
