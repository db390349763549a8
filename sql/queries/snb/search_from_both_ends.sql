CREATE FUNCTION snb.search_from_both_ends(person1_id bigint, person2_id bigint)
RETURNS TABLE (depth1 integer, frontier1 bigint[], depth2 integer, frontier2 bigint[])
LANGUAGE sql STABLE AS $$
    -- Threshold: each step moves the smaller frontier out by one level.
    -- Friendship is mutual, so a new level
    -- can only repeat persons of the last two, and nothing older need be remembered.
    -- Ends when the frontiers touch, or when one runs out of persons to visit.
    WITH RECURSIVE search (depth1, frontier1, behind1, depth2, frontier2, behind2) AS (
        SELECT 0, ARRAY[person1_id], '{}'::bigint[], 0, ARRAY[person2_id], '{}'::bigint[]
        UNION ALL
        SELECT
            s.depth1 + side.first::integer,
            CASE WHEN side.first THEN level.ids ELSE s.frontier1 END,
            CASE WHEN side.first THEN s.frontier1 ELSE s.behind1 END,
            s.depth2 + (NOT side.first)::integer,
            CASE WHEN side.first THEN s.frontier2 ELSE level.ids END,
            CASE WHEN side.first THEN s.behind2 ELSE s.frontier2 END
        FROM search AS s
        CROSS JOIN LATERAL (
            SELECT cardinality(s.frontier1) <= cardinality(s.frontier2) AS first
        ) AS side
        CROSS JOIN LATERAL (
            SELECT ARRAY(
                SELECT k.friend_id
                FROM snb.friends_of(CASE WHEN side.first THEN s.frontier1 ELSE s.frontier2 END) AS k
                EXCEPT
                SELECT unnest(
                    CASE WHEN side.first THEN s.frontier1 || s.behind1
                    ELSE s.frontier2 || s.behind2 END
                )
            ) AS ids
            OFFSET 0  -- Computed once, although it is used twice.
        ) AS level
        WHERE cardinality(s.frontier1) > 0
            AND cardinality(s.frontier2) > 0
            AND (SELECT true FROM snb.friendships_between(s.frontier1, s.frontier2) LIMIT 1) IS NULL
    )
    SELECT s.depth1, s.frontier1, s.depth2, s.frontier2 FROM search AS s
$$;

COMMENT ON FUNCTION snb.search_from_both_ends IS
'Breadth-first search from two different persons at once, one row for each step: the persons at
distance depth1 from the first and at depth2 from the second. In the last row, either a frontier
is empty and there is no path, or a friendship joins the two and the distance is
depth1 + depth2 + 1.';
