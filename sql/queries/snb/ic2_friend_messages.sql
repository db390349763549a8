CREATE FUNCTION snb.ic2_friend_messages(start_person_id bigint, max_date timestamptz)
RETURNS TABLE (
    person_id bigint,
    person_first_name text,
    person_last_name text,
    message_id bigint,
    message_content text,
    message_creation_date timestamptz
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    friends bigint[] := (
        SELECT l.friend_ids FROM snb.friend_list AS l WHERE l.person_id = start_person_id
    );
BEGIN
    RETURN QUERY
    SELECT m.author_id, m.first_name, m.last_name, n.id, m.content, n.created_at
    FROM snb.newest_messages(friends, max_date) AS n
    CROSS JOIN LATERAL snb.authored_message(n.id, n.created_at) AS m
    ORDER BY n.created_at DESC, n.id;
END;
$$;

COMMENT ON FUNCTION snb.ic2_friend_messages IS
'IC2. The 20 newest messages by friends, up to and including max_date. Ties: lowest id first.
A photo''s content is its file name.';
