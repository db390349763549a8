CREATE FUNCTION snb.is4_message(message_id bigint)
RETURNS TABLE (message_content text, message_creation_date timestamptz)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT coalesce(m.content, m.image_file, ''), m.created_at
    FROM snb.message AS m
    WHERE m.id = message_id
    LIMIT 1;  -- Ids are unique, so the remaining partitions need no probe.
END;
$$;

COMMENT ON FUNCTION snb.is4_message IS
'IS4. The text and date of a post or comment. A photo''s content is its file name.';
