CREATE PROCEDURE snb.ins7_add_comment(
    comment_id bigint,
    creation_date timestamptz,
    location_ip text,
    browser_used text,
    content text,
    length integer,
    author_person_id bigint,
    country_id bigint,
    reply_to_post_id bigint,
    reply_to_comment_id bigint,
    tag_ids bigint[]
)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    to_post boolean := nullif(reply_to_post_id, -1) IS NOT NULL;
    replied_id bigint := coalesce(nullif(reply_to_post_id, -1), reply_to_comment_id);
    parent record;
BEGIN
    IF to_post = (nullif(reply_to_comment_id, -1) IS NOT NULL) THEN
        RAISE invalid_parameter_value
        USING MESSAGE = 'a comment replies to one post or one comment; give -1 for the other';
    END IF;

    SELECT m.creator_id, m.forum_id, m.root_id, m.root_creator_id, m.depth, m.tag_ids
    INTO parent
    FROM snb.message AS m
    WHERE m.id = replied_id AND (m.depth = 0) = to_post
    LIMIT 1;
    IF NOT FOUND THEN
        PERFORM snb.missing(CASE WHEN to_post THEN 'post' ELSE 'comment' END, replied_id);
    END IF;

    INSERT INTO snb.message (
        id, created_at, creator_id, country_id, forum_id, root_id, root_creator_id, depth, length,
        parent_id, parent_creator_id, content, location_ip, browser_used, tag_ids, parent_tag_ids,
        parent_class_mask
    )
    VALUES (
        snb.claim_message_id(comment_id),
        creation_date,
        coalesce(
            (SELECT p.id FROM snb.person AS p WHERE p.id = author_person_id),
            snb.missing('person', author_person_id)
        ),
        coalesce(
            (SELECT c.id FROM snb.place AS c WHERE c.id = country_id AND c.type = 'country'),
            snb.missing('country', country_id)
        ),
        parent.forum_id, parent.root_id, parent.root_creator_id, parent.depth + 1, length,
        replied_id, parent.creator_id, nullif(content, ''), location_ip, browser_used,
        snb.known_tags(tag_ids),
        CASE WHEN to_post THEN parent.tag_ids END,
        CASE WHEN to_post THEN (
            SELECT coalesce(bit_or(1::bigint << (t.class_id & 63)::integer), 0)
            FROM snb.tag AS t
            WHERE t.id = ANY (parent.tag_ids)
        ) END
    );
END;
$$;

COMMENT ON PROCEDURE snb.ins7_add_comment IS
'INS7. Adds a comment with its tags. Of the two parents, one must be -1 or null. Raises SQLSTATE
23505 if any message has this id, and 23503 for an unknown parent, person, country or tag.';
