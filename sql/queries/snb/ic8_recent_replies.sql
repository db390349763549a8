CREATE FUNCTION snb.ic8_recent_replies(start_person_id bigint)
RETURNS TABLE (
    person_id bigint,
    person_first_name text,
    person_last_name text,
    comment_creation_date timestamptz,
    comment_id bigint,
    comment_content text
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT p.id, p.first_name, p.last_name, reply.created_at, reply.id, coalesce(reply.content, '')
    FROM (
        SELECT m.id, m.created_at, m.creator_id, m.content
        FROM snb.message AS m
        WHERE m.parent_creator_id = start_person_id
        ORDER BY m.created_at DESC, m.id
        LIMIT 20
    ) AS reply
    JOIN snb.person AS p ON p.id = reply.creator_id
    ORDER BY reply.created_at DESC, reply.id;
END;
$$;

COMMENT ON FUNCTION snb.ic8_recent_replies IS
'IC8. The 20 newest direct replies to this person''s messages, their own included. Ties: lowest id.';
