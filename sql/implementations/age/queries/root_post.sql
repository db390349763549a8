-- The id of the post that starts a message's thread. SQL repeats one Cypher hop, in place of
-- -[:REPLY_OF*0..]->, for which AGE copies the whole graph into memory again after every write.
-- The loop ends because a comment can only reply to a message that was there before it.
CREATE FUNCTION root_post(message_id bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype;
    parent_id bigint;
BEGIN
    LOOP
        args := agtype_build_map('messageId', message_id);
        SELECT r.id INTO parent_id
        FROM cypher('@schema@', $$
            MATCH (message:Message)-[:REPLY_OF]->(parent:Message)
            WHERE message.id = $messageId
            RETURN parent.id
        $$, args) AS r (id bigint);
        IF NOT FOUND THEN
            RETURN message_id;
        END IF;
        message_id := parent_id;
    END LOOP;
END;
$body$;
