CREATE PROCEDURE snb.ins2_like_post(person_id bigint, post_id bigint, creation_date timestamptz)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    INSERT INTO snb.likes (message_creator_id, message_id, person_id, created_at)
    VALUES (
        coalesce(
            (
                SELECT m.creator_id
                FROM snb.message AS m
                WHERE m.id = post_id AND m.parent_id IS NULL
                LIMIT 1
            ),
            snb.missing('post', post_id)
        ),
        post_id,
        coalesce(
            (SELECT p.id FROM snb.person AS p WHERE p.id = person_id),
            snb.missing('person', person_id)
        ),
        creation_date
    );
END;
$$;

COMMENT ON PROCEDURE snb.ins2_like_post IS
'INS2. Adds a like of a post. Raises SQLSTATE 23505 if the person already likes it, and 23503 for
an unknown person or post.';
