CREATE FUNCTION snb.is7_replies(message_id bigint)
RETURNS TABLE (
    comment_id bigint,
    comment_content text,
    comment_creation_date timestamptz,
    reply_author_id bigint,
    reply_author_first_name text,
    reply_author_last_name text,
    is_reply_author_knows_original_message_author boolean
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT m.id, coalesce(m.content, ''), m.created_at, p.id, p.first_name, p.last_name,
        (
            SELECT true
            FROM snb.knows AS k
            WHERE k.person_id = m.parent_creator_id AND k.friend_id = m.creator_id
        ) IS NOT NULL
    FROM snb.message AS m
    JOIN snb.person AS p ON p.id = m.creator_id
    WHERE m.parent_id = message_id
    ORDER BY m.created_at DESC, m.creator_id, m.id;
END;
$$;

COMMENT ON FUNCTION snb.is7_replies IS
'IS7. The direct replies to a message, newest first and then by author id and reply id, each with
whether its author is a friend of the message''s author.';
