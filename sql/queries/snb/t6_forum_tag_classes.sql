CREATE FUNCTION snb.t6_forum_tag_classes(post_id bigint)
RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN snb.traverse(
        post_id,
        '{message.^containerOf, forum.hasTag, tag.hasType}'::text[]
    );
END;
$$;

COMMENT ON FUNCTION snb.t6_forum_tag_classes IS
'T6. The classes of the tags of a post''s forum.';
