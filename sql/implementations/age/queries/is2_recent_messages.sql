-- IS2. Cypher finds the ten messages. For each, SQL climbs to the thread's post (root_post.sql)
-- and asks IS5 for its author.
CREATE FUNCTION is2_recent_messages(person_id bigint)
RETURNS TABLE (
    message_id bigint, content text, creation_date timestamptz, post_id bigint, author_id bigint,
    first_name text, last_name text
)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('personId', person_id);
BEGIN
    RETURN QUERY
    SELECT r.message_id, r.content, from_millis(r.creation_date), post.id, author.person_id,
        author.first_name, author.last_name
    FROM cypher('@schema@', $$
        MATCH (person:Person)<-[:HAS_CREATOR]-(message:Message)
        WHERE person.id = $personId
        WITH message
        ORDER BY message.creationDate DESC, message.id
        LIMIT 10
        RETURN message.id, coalesce(message.content, message.imageFile), message.creationDate
    $$, args) AS r (message_id bigint, content text, creation_date bigint)
    CROSS JOIN LATERAL root_post(r.message_id) AS post (id)
    CROSS JOIN LATERAL is5_message_creator(post.id) AS author
    ORDER BY r.creation_date DESC, r.message_id;
END;
$body$;
