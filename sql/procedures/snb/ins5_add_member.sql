CREATE PROCEDURE snb.ins5_add_member(forum_id bigint, person_id bigint, join_date timestamptz)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
#variable_conflict use_column
BEGIN
    IF join_date IS NULL THEN
        RAISE not_null_violation USING MESSAGE = 'join_date is null';
    END IF;
    -- Somebody who posted here before joining already has a row, with the count of those posts.
    INSERT INTO snb.membership AS m (person_id, forum_id, joined_at, post_count)
    VALUES (
        coalesce(
            (SELECT p.id FROM snb.person AS p WHERE p.id = ins5_add_member.person_id),
            snb.missing('person', ins5_add_member.person_id)
        ),
        coalesce(
            (SELECT f.id FROM snb.forum AS f WHERE f.id = ins5_add_member.forum_id),
            snb.missing('forum', ins5_add_member.forum_id)
        ),
        join_date,
        0
    )
    ON CONFLICT (person_id, forum_id) DO UPDATE
    SET joined_at = excluded.joined_at
    WHERE m.joined_at IS NULL;
    IF NOT FOUND THEN
        RAISE unique_violation
        USING MESSAGE = format('person %s is already a member of forum %s', person_id, forum_id);
    END IF;
END;
$$;

COMMENT ON PROCEDURE snb.ins5_add_member IS
'INS5. Makes a person a member of a forum. Raises SQLSTATE 23505 if they already are, and 23503
for an unknown person or forum.';
