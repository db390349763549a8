CREATE FUNCTION snb.ic10_friend_suggestions(start_person_id bigint, month integer)
RETURNS TABLE (
    person_id bigint,
    person_first_name text,
    person_last_name text,
    common_interest_score integer,
    person_gender text,
    person_city_name text
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    next_month integer := month % 12 + 1;
    friends bigint[];
    interests bigint[];
BEGIN
    SELECT l.friend_ids, p.interest_ids
    INTO friends, interests
    FROM snb.person AS p
    JOIN snb.friend_list AS l ON l.person_id = p.id
    WHERE p.id = start_person_id;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH candidate AS MATERIALIZED (
        SELECT born.id, tally.posts, tally.tagged_posts
        FROM (
            SELECT p.id
            FROM snb.person AS p
            WHERE p.birthday_mmdd BETWEEN month * 100 + 21 AND month * 100 + 31
            UNION ALL
            SELECT p.id
            FROM snb.person AS p
            WHERE p.birthday_mmdd BETWEEN next_month * 100 + 1 AND next_month * 100 + 21
            OFFSET 0  -- One hash of the second hop serves both months.
        ) AS born
        CROSS JOIN LATERAL (
            SELECT t.posts, t.tagged_posts FROM snb.post_tally AS t WHERE t.person_id = born.id
            LIMIT 1
        ) AS tally
        WHERE (born.id IN (SELECT k.friend_id FROM snb.friends_of(friends) AS k)) IS TRUE
            AND born.id NOT IN (SELECT unnest(friends || start_person_id))
    ), scored AS (
        SELECT c.id, 2 * (
                SELECT count(*)
                FROM snb.message AS m
                WHERE c.tagged_posts > 0
                    AND m.creator_id = c.id
                    AND m.depth = 0
                    AND cardinality(m.tag_ids) > 0
                    AND (m.tag_ids && interests) IS TRUE  -- A filter: not for the tag index.
            )::integer - c.posts AS score
        FROM candidate AS c
        -- A score lies between -posts and 2 * tagged_posts - posts. Posts are read only for
        -- those whose best case reaches the tenth-best worst case.
        WHERE (
            2 * c.tagged_posts - c.posts
            < (SELECT -sure.posts FROM candidate AS sure ORDER BY sure.posts OFFSET 9 LIMIT 1)
        ) IS NOT TRUE
        ORDER BY score DESC, c.id
        LIMIT 10
    )
    SELECT p.id, p.first_name, p.last_name, s.score, p.gender, city.name
    FROM scored AS s
    JOIN snb.person AS p ON p.id = s.id
    JOIN snb.place AS city ON city.id = p.city_id
    ORDER BY s.score DESC, s.id;
END;
$$;

COMMENT ON FUNCTION snb.ic10_friend_suggestions IS
'IC10. Up to 10 persons at distance exactly 2, born from the 21st of the month to the 21st of the
next. The score is their posts that have a tag among this person''s interests, less their other
posts. By score and then by id.';
