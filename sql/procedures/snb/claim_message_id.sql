CREATE FUNCTION snb.claim_message_id(message_id bigint)
RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    -- The key decides between concurrent inserts; the probe covers the messages of the load.
    INSERT INTO snb.added_message (id)
    SELECT message_id
    WHERE NOT EXISTS (SELECT FROM snb.message AS m WHERE m.id = message_id);
    IF NOT FOUND THEN
        RAISE unique_violation USING MESSAGE = format('message %s already exists', message_id);
    END IF;
    RETURN message_id;
END;
$$;

COMMENT ON FUNCTION snb.claim_message_id IS
'Reserves the id of a new post or comment. Raises SQLSTATE 23505 if it is taken.';
