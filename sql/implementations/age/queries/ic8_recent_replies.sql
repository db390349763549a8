-- IC8. Direct replies only, the person's own included.
CREATE FUNCTION ic8_recent_replies(start_person_id bigint)
RETURNS TABLE (
    person_id bigint, first_name text, last_name text, creation_date timestamptz, comment_id bigint,
    content text
)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('personId', start_person_id);
BEGIN
    RETURN QUERY
    SELECT r.person_id, r.first_name, r.last_name, from_millis(r.creation_date), r.comment_id,
        r.content
    FROM cypher('@schema@', $$
        MATCH (person:Person)<-[:HAS_CREATOR]-(:Message)<-[:REPLY_OF]-(reply:Message)
        WHERE person.id = $personId
        WITH reply
        ORDER BY reply.creationDate DESC, reply.id
        LIMIT 20
        MATCH (reply)-[:HAS_CREATOR]->(author:Person)
        RETURN author.id, author.firstName, author.lastName, reply.creationDate, reply.id,
            reply.content
        ORDER BY reply.creationDate DESC, reply.id
    $$, args) AS r (
        person_id bigint, first_name text, last_name text, creation_date bigint, comment_id bigint,
        content text
    );
END;
$body$;
