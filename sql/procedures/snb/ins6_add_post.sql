CREATE PROCEDURE snb.ins6_add_post(
    post_id bigint,
    image_file text,
    creation_date timestamptz,
    location_ip text,
    browser_used text,
    language text,
    content text,
    length integer,
    author_person_id bigint,
    forum_id bigint,
    country_id bigint,
    tag_ids bigint[]
)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
#variable_conflict use_column
DECLARE
    tags bigint[] := snb.known_tags(tag_ids);
BEGIN
    -- The tally comes first: two posts by one author then queue here, before any other write.
    UPDATE snb.post_tally AS t
    SET posts = t.posts + 1, tagged_posts = t.tagged_posts + (cardinality(tags) > 0)::integer
    WHERE t.person_id = author_person_id;
    IF NOT FOUND THEN
        PERFORM snb.missing('person', author_person_id);
    END IF;

    INSERT INTO snb.message (
        id, created_at, creator_id, country_id, forum_id, root_id, root_creator_id, depth, length,
        content, image_file, language, location_ip, browser_used, tag_ids
    )
    VALUES (
        snb.claim_message_id(post_id),
        creation_date,
        author_person_id,
        coalesce(
            (SELECT c.id FROM snb.place AS c WHERE c.id = country_id AND c.type = 'country'),
            snb.missing('country', country_id)
        ),
        coalesce(
            (SELECT f.id FROM snb.forum AS f WHERE f.id = forum_id),
            snb.missing('forum', forum_id)
        ),
        post_id, author_person_id, 0, length, nullif(content, ''), nullif(image_file, ''),
        nullif(language, ''), location_ip, browser_used, tags
    );

    INSERT INTO snb.membership AS m (person_id, forum_id, post_count)
    VALUES (author_person_id, ins6_add_post.forum_id, 1)
    ON CONFLICT (person_id, forum_id) DO UPDATE SET post_count = m.post_count + 1;
END;
$$;

COMMENT ON PROCEDURE snb.ins6_add_post IS
'INS6. Adds a post with its tags. An empty image_file, language or content is stored as null.
Raises SQLSTATE 23505 if any message has this id, and 23503 for an unknown person, forum, country
or tag.';
