CREATE PROCEDURE snb.add_tag(kind text, id bigint, tag_id bigint)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    tagged record;
BEGIN
    IF kind = 'forum' THEN
        UPDATE snb.forum AS f
        SET tag_ids = snb.known_tags(f.tag_ids || tag_id)
        WHERE f.id = add_tag.id;
        IF NOT FOUND THEN
            PERFORM snb.missing(kind, id);
        END IF;
        RETURN;
    END IF;

    SELECT m.created_at, m.creator_id, m.depth, cardinality(m.tag_ids) = 0 AS first,
        snb.known_tags(m.tag_ids || tag_id) AS tag_ids
    INTO tagged
    FROM snb.message AS m
    WHERE m.id = add_tag.id
    FOR UPDATE;
    IF NOT FOUND THEN
        PERFORM snb.missing(kind, id);
    END IF;
    UPDATE snb.message AS m
    SET tag_ids = tagged.tag_ids
    WHERE m.id = add_tag.id AND m.created_at = tagged.created_at;
    IF tagged.depth > 0 THEN
        RETURN;
    END IF;

    UPDATE snb.post_tally AS t
    SET tagged_posts = t.tagged_posts + 1
    WHERE t.person_id = tagged.creator_id AND tagged.first;
    UPDATE snb.message AS m
    SET parent_tag_ids = tagged.tag_ids,
        parent_class_mask = m.parent_class_mask
            | (SELECT 1::bigint << (t.class_id & 63)::integer FROM snb.tag AS t WHERE t.id = tag_id)
    WHERE m.parent_id = add_tag.id;
END;
$$;

COMMENT ON PROCEDURE snb.add_tag IS
'For LDBC''s connector, which cannot bind a list: adds one tag to a forum or a message that an
insert has just added. kind is forum or message.';
