CREATE FUNCTION snb.t2_forum(post_id bigint)
RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN snb.expand('message.^containerOf', ARRAY[post_id]);
END;
$$;

COMMENT ON FUNCTION snb.t2_forum IS
'T2. The forum of a post.';
