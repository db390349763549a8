CREATE FUNCTION snb.is6_message_forum(message_id bigint)
RETURNS TABLE (
    forum_id bigint,
    forum_title text,
    moderator_id bigint,
    moderator_first_name text,
    moderator_last_name text
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT f.id, f.title, p.id, p.first_name, p.last_name
    FROM snb.forum AS f
    JOIN snb.person AS p ON p.id = f.moderator_id
    WHERE f.id = (SELECT m.forum_id FROM snb.message AS m WHERE m.id = message_id LIMIT 1);
END;
$$;

COMMENT ON FUNCTION snb.is6_message_forum IS
'IS6. The forum of the post that starts a message''s thread, and that forum''s moderator.';
