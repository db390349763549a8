CREATE FUNCTION snb.t1_members(forum_id bigint)
RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN snb.expand('forum.hasMember', ARRAY[forum_id]);
END;
$$;

COMMENT ON FUNCTION snb.t1_members IS
'T1. The members of a forum.';
