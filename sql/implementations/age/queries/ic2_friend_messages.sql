-- IC2. The bound on the date is inclusive, unlike IC9's.
CREATE FUNCTION ic2_friend_messages(start_person_id bigint, max_date timestamptz)
RETURNS TABLE (
    person_id bigint, first_name text, last_name text, message_id bigint, content text,
    creation_date timestamptz
)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('personId', start_person_id, 'maxDate', to_millis(max_date));
BEGIN
    RETURN QUERY
    SELECT r.person_id, r.first_name, r.last_name, r.message_id, r.content,
        from_millis(r.creation_date)
    FROM cypher('@schema@', $$
        MATCH (person:Person)-[:KNOWS]->(friend:Person)<-[:HAS_CREATOR]-(message:Message)
        WHERE person.id = $personId AND message.creationDate <= $maxDate
        WITH id(friend) AS friendVertex, message.id AS messageId, message.creationDate AS createdAt
        ORDER BY createdAt DESC, messageId
        LIMIT 20
        MATCH (author:Person), (latest:Message)
        WHERE id(author) = friendVertex AND latest.id = messageId
        RETURN author.id, author.firstName, author.lastName, messageId,
            coalesce(latest.content, latest.imageFile), createdAt
        ORDER BY createdAt DESC, messageId
    $$, args) AS r (
        person_id bigint, first_name text, last_name text, message_id bigint, content text,
        creation_date bigint
    );
END;
$body$;
