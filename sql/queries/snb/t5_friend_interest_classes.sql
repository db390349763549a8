CREATE FUNCTION snb.t5_friend_interest_classes(person_id bigint)
RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN snb.traverse(
        person_id,
        '{person.knows, person.hasInterest, tag.hasType}'::text[]
    );
END;
$$;

COMMENT ON FUNCTION snb.t5_friend_interest_classes IS
'T5. The classes of the tags that a person''s friends are interested in.';
