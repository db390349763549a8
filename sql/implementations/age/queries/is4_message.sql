-- IS4.
CREATE FUNCTION is4_message(message_id bigint)
RETURNS TABLE (content text, creation_date timestamptz)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('messageId', message_id);
BEGIN
    RETURN QUERY
    SELECT r.content, from_millis(r.creation_date)
    FROM cypher('@schema@', $$
        MATCH (message:Message)
        WHERE message.id = $messageId
        RETURN coalesce(message.content, message.imageFile), message.creationDate
    $$, args) AS r (content text, creation_date bigint);
END;
$body$;
