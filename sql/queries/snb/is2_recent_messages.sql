CREATE FUNCTION snb.is2_recent_messages(person_id bigint)
RETURNS TABLE (
    message_id bigint,
    message_content text,
    message_creation_date timestamptz,
    original_post_id bigint,
    original_post_author_id bigint,
    original_post_author_first_name text,
    original_post_author_last_name text
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT own.id, own.content, own.created_at, own.root_id, p.id, p.first_name, p.last_name
    FROM (
        SELECT m.id, coalesce(m.content, m.image_file, '') AS content, m.created_at, m.root_id,
            m.root_creator_id
        FROM snb.message AS m
        WHERE m.creator_id = person_id
        ORDER BY m.created_at DESC, m.id
        LIMIT 10
    ) AS own
    JOIN snb.person AS p ON p.id = own.root_creator_id
    ORDER BY own.created_at DESC, own.id;
END;
$$;

COMMENT ON FUNCTION snb.is2_recent_messages IS
'IS2. A person''s 10 newest messages (ties: lowest id first), each with the post that starts its
thread and that post''s author. A photo''s content is its file name.';
