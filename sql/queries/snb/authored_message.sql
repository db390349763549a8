CREATE FUNCTION snb.authored_message(message_id bigint, message_created_at timestamptz)
RETURNS TABLE (author_id bigint, first_name text, last_name text, content text)
LANGUAGE sql STABLE AS $$
    SELECT p.id, p.first_name, p.last_name, coalesce(m.content, m.image_file, '')
    FROM snb.message AS m
    JOIN snb.person AS p ON p.id = m.creator_id
    WHERE m.id = message_id AND m.created_at = message_created_at
    LIMIT 1
$$;

COMMENT ON FUNCTION snb.authored_message IS
'The text and author of one message. Its date leads straight to its partition.';
