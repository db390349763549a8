CREATE FUNCTION snb.is3_friends(start_person_id bigint)
RETURNS TABLE (
    person_id bigint,
    first_name text,
    last_name text,
    friendship_creation_date timestamptz
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT k.friend_id, k.friend_first_name, k.friend_last_name, k.created_at
    FROM snb.knows AS k
    WHERE k.person_id = start_person_id
    ORDER BY k.created_at DESC, k.friend_id;
END;
$$;

COMMENT ON FUNCTION snb.is3_friends IS
'IS3. All of a person''s friends, newest friendship first and then by id.';
