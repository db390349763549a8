CREATE PROCEDURE snb.ins4_add_forum(
    forum_id bigint,
    forum_title text,
    creation_date timestamptz,
    moderator_person_id bigint,
    tag_ids bigint[]
)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    INSERT INTO snb.forum (id, moderator_id, created_at, title, tag_ids)
    VALUES (
        forum_id,
        coalesce(
            (SELECT p.id FROM snb.person AS p WHERE p.id = moderator_person_id),
            snb.missing('person', moderator_person_id)
        ),
        creation_date,
        forum_title,
        snb.known_tags(tag_ids)
    );
END;
$$;

COMMENT ON PROCEDURE snb.ins4_add_forum IS
'INS4. Adds a forum with its tags. The moderator does not become a member. Raises SQLSTATE 23505
if the id is taken, and 23503 for an unknown person or tag.';
