CREATE FUNCTION snb.is5_message_creator(message_id bigint)
RETURNS TABLE (person_id bigint, first_name text, last_name text)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT p.id, p.first_name, p.last_name
    FROM snb.person AS p
    WHERE p.id = (SELECT m.creator_id FROM snb.message AS m WHERE m.id = message_id LIMIT 1);
END;
$$;

COMMENT ON FUNCTION snb.is5_message_creator IS 'IS5. The author of a post or comment.';
