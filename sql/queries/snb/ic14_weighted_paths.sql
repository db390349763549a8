CREATE FUNCTION snb.ic14_weighted_paths(person1_id bigint, person2_id bigint)
RETURNS TABLE (person_ids_in_path bigint[], path_weight double precision)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    IF person1_id = person2_id THEN
        RETURN QUERY
        SELECT ARRAY[p.id], 0::double precision FROM snb.person AS p WHERE p.id = person1_id;
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE search AS MATERIALIZED (
        SELECT s.depth1, s.frontier1, s.depth2, s.frontier2
        FROM snb.search_from_both_ends(person1_id, person2_id) AS s
    ), last AS MATERIALIZED (
        SELECT s.depth1, s.frontier1, s.frontier2, s.depth1 + s.depth2 + 1 AS length
        FROM search AS s
        ORDER BY length DESC
        LIMIT 1
    ), hop (position, direction, from_ids, to_ids) AS (
        -- The friendships on shortest paths, a row for each position along them: first those
        -- where the searches met, then outwards through each search's own levels.
        -- Ends at the two persons, beyond whom there is no level.
        SELECT last.depth1, 0, met.from_ids, met.to_ids
        FROM last
        CROSS JOIN LATERAL (
            SELECT array_agg(f.left_id) AS from_ids, array_agg(f.right_id) AS to_ids
            FROM snb.friendships_between(last.frontier1, last.frontier2) AS f
        ) AS met
        WHERE met.from_ids IS NOT NULL
        UNION ALL
        SELECT h.position + outwards.direction, outwards.direction, next.from_ids, next.to_ids
        FROM hop AS h
        CROSS JOIN LATERAL (
            (
                SELECT -1, s.frontier1, ARRAY(SELECT DISTINCT unnest(h.from_ids))
                FROM search AS s
                WHERE h.direction <= 0 AND s.depth1 = h.position - 1
                LIMIT 1
            )
            UNION ALL
            (
                SELECT 1, ARRAY(SELECT DISTINCT unnest(h.to_ids)), s.frontier2
                FROM search AS s
                WHERE h.direction >= 0 AND s.depth2 = (SELECT last.length FROM last) - h.position - 2
                LIMIT 1
            )
        ) AS outwards (direction, left_ids, right_ids)
        CROSS JOIN LATERAL (
            SELECT array_agg(f.left_id) AS from_ids, array_agg(f.right_id) AS to_ids
            FROM snb.friendships_between(outwards.left_ids, outwards.right_ids) AS f
        ) AS next
    ), edge AS MATERIALIZED (
        SELECT e.from_id, e.to_id, (
            SELECT coalesce(sum(CASE WHEN m.depth = 1 THEN 1.0 ELSE 0.5 END::double precision), 0)
            FROM (VALUES (e.from_id, e.to_id), (e.to_id, e.from_id)) AS way (author, addressee)
            JOIN snb.message AS m
                ON m.creator_id = way.author AND m.parent_creator_id = way.addressee
        ) AS weight
        FROM hop AS h
        CROSS JOIN LATERAL unnest(h.from_ids, h.to_ids) AS e (from_id, to_id)
    ), path (ids, tip, weight) AS (
        -- Ends because every edge leads one level further from the first person.
        SELECT ARRAY[person1_id], person1_id, 0::double precision
        UNION ALL
        SELECT path.ids || e.to_id, e.to_id, path.weight + e.weight
        FROM path
        JOIN edge AS e ON e.from_id = path.tip
    )
    SELECT path.ids, path.weight
    FROM path
    WHERE path.tip = person2_id
    ORDER BY path.weight DESC, path.ids;
END;
$$;

COMMENT ON FUNCTION snb.ic14_weighted_paths IS
'IC14. Every shortest path, however long, heaviest first. Between neighbours on it, each direct
reply to a post weighs 1 and each to a comment 0.5. From a person to themself: one path, weight 0.';
