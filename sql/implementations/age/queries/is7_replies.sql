-- IS7.
CREATE FUNCTION is7_replies(message_id bigint)
RETURNS TABLE (
    comment_id bigint, content text, creation_date timestamptz, author_id bigint, first_name text,
    last_name text, knows_author boolean
)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('messageId', message_id);
BEGIN
    RETURN QUERY
    SELECT r.comment_id, r.content, from_millis(r.creation_date), r.author_id, r.first_name,
        r.last_name, r.knows_author
    FROM cypher('@schema@', $$
        MATCH (author:Person)<-[:HAS_CREATOR]-(message:Message)<-[:REPLY_OF]-(reply:Message)
            -[:HAS_CREATOR]->(replier:Person)
        WHERE message.id = $messageId
        RETURN reply.id, reply.content, reply.creationDate, replier.id, replier.firstName,
            replier.lastName, EXISTS((author)-[:KNOWS]->(replier))
        ORDER BY reply.creationDate DESC, replier.id
    $$, args) AS r (
        comment_id bigint, content text, creation_date bigint, author_id bigint, first_name text,
        last_name text, knows_author boolean
    );
END;
$body$;
