CREATE FUNCTION snb.ic5_new_groups(start_person_id bigint, min_date timestamptz)
RETURNS TABLE (forum_title text, post_count integer)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    near bigint[] := ARRAY(SELECT h.person_id FROM snb.within_two_hops(start_person_id) AS h);
    forums bigint[];
    counts integer[];
    others bigint[];
BEGIN
    IF cardinality(near) = 0 THEN
        RETURN;
    END IF;
    -- A hub reaches each person many times over, and every step below pays for each entry.
    -- Threshold: repeats are removed once two hops give more entries than there are persons.
    IF cardinality(near) > (
        SELECT c.reltuples FROM pg_catalog.pg_class AS c WHERE c.oid = 'snb.person'::regclass
    ) THEN
        near := ARRAY(SELECT DISTINCT unnest(near));
    END IF;
    -- Members who have posted are few enough to read them all, from a partial index.
    SELECT coalesce(array_agg(top.forum_id), '{}'), array_agg(top.posts)
    INTO forums, counts
    FROM (
        SELECT poster.forum_id, sum(poster.post_count)::integer AS posts
        FROM (
            SELECT m.person_id, m.forum_id, m.post_count
            FROM snb.membership AS m
            WHERE m.joined_at > min_date AND m.post_count > 0
            OFFSET 0  -- Or else each partition would build the hash below for itself.
        ) AS poster
        WHERE (poster.person_id IN (SELECT unnest(near))) IS TRUE
        GROUP BY poster.forum_id
        ORDER BY posts DESC, poster.forum_id
        LIMIT 20
    ) AS top;
    IF cardinality(forums) < 20 THEN
        -- The lowest forum ids without such a post fill the rest. A scan in that order usually
        -- finds them soon; it may cost about what asking each person would, and no more.
        -- Without one such post, joins are too rare for it.
        -- Threshold: the scan in forum order reads 4 memberships for each entry of the two hops.
        others := ARRAY(
            SELECT DISTINCT lowest.forum_id
            FROM (
                SELECT m.forum_id, m.person_id, m.joined_at
                FROM snb.membership AS m
                ORDER BY m.forum_id
                LIMIT CASE WHEN cardinality(forums) > 0 THEN 4 * cardinality(near) ELSE 0 END
            ) AS lowest
            WHERE lowest.joined_at > min_date
                AND lowest.forum_id <> ALL (forums)
                AND (lowest.person_id IN (SELECT unnest(near))) IS TRUE
            ORDER BY lowest.forum_id
            LIMIT 20 - cardinality(forums)
        );
        IF cardinality(forums) + cardinality(others) < 20 THEN
            others := ARRAY(
                SELECT DISTINCT joined.forum_id
                -- In this order, one probe is near the last in the index.
                FROM (SELECT DISTINCT unnest(near) AS id ORDER BY id) AS person
                CROSS JOIN LATERAL (
                    SELECT m.forum_id
                    FROM snb.membership AS m
                    WHERE m.person_id = person.id AND m.joined_at > min_date
                    OFFSET 0
                ) AS joined
                WHERE joined.forum_id <> ALL (forums)
                ORDER BY joined.forum_id
                LIMIT 20 - cardinality(forums)
            );
        END IF;
        forums := forums || others;
    END IF;
    RETURN QUERY
    SELECT (SELECT f.title FROM snb.forum AS f WHERE f.id = chosen.id), coalesce(chosen.posts, 0)
    FROM unnest(forums, counts) AS chosen (id, posts)
    ORDER BY chosen.posts DESC NULLS LAST, chosen.id;
END;
$$;

COMMENT ON FUNCTION snb.ic5_new_groups IS
'IC5. Up to 20 forums that persons within two hops joined strictly after min_date, by the number
of posts that those persons wrote there, which may be 0, and then by forum id.';
