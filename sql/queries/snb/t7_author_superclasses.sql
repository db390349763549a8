CREATE FUNCTION snb.t7_author_superclasses(comment_id bigint)
RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN snb.traverse(
        comment_id,
        '{message.hasCreator, person.hasInterest, tag.hasType, tagclass.isSubclassOf}'::text[]
    );
END;
$$;

COMMENT ON FUNCTION snb.t7_author_superclasses IS
'T7. The superclasses of the classes of the interests of a comment''s author.';
