CREATE FUNCTION snb.ic6_related_tags(start_person_id bigint, given_tag_name text)
RETURNS TABLE (tag_name text, post_count integer)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    given bigint := (SELECT t.id FROM snb.tag AS t WHERE t.name = given_tag_name LIMIT 1);
    friends bigint[] := (
        SELECT l.friend_ids FROM snb.friend_list AS l WHERE l.person_id = start_person_id
    );
BEGIN
    IF given IS NULL OR friends IS NULL THEN
        RETURN;
    END IF;
    RETURN QUERY
    SELECT (SELECT t.name FROM snb.tag AS t WHERE t.id = top.tag_id) AS name, top.posts
    FROM (
        SELECT used.tag_id, count(*)::integer AS posts
        FROM (
            SELECT unnest(post.tag_ids) AS tag_id
            FROM (
                SELECT m.creator_id, m.tag_ids, count(*) OVER () AS posts
                FROM snb.message AS m
                WHERE m.tag_ids @> ARRAY[given]
                    AND m.depth = 0
                    AND m.tag_ids <> '{}'  -- As the partial index has it.
                OFFSET 0  -- Or else each partition would build the hash below for itself.
            ) AS post
            -- Threshold: it reads a list for each friend or for each post, whichever are fewer.
            WHERE CASE WHEN cardinality(friends) <= post.posts THEN post.creator_id IN (
                SELECT h.person_id FROM snb.within_two_hops(start_person_id) AS h
            ) WHEN post.creator_id IN (SELECT unnest(friends)) THEN true
            ELSE post.creator_id <> start_person_id AND (
                SELECT true
                FROM snb.friends_of(ARRAY[post.creator_id]) AS k
                WHERE (k.friend_id IN (SELECT unnest(friends))) IS TRUE
                LIMIT 1
            ) END
        ) AS used
        WHERE used.tag_id <> given
        GROUP BY used.tag_id
        -- Names are looked up only for the tags that can still place.
        ORDER BY posts DESC
        FETCH FIRST 10 ROWS WITH TIES
    ) AS top
    ORDER BY top.posts DESC, name
    LIMIT 10;
END;
$$;

COMMENT ON FUNCTION snb.ic6_related_tags IS
'IC6. Up to 10 other tags on the posts that carry the given tag and are by persons within two
hops, by the number of those posts and then by name.';
