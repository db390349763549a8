CREATE FUNCTION snb.newest_messages(author_ids bigint[], until timestamptz)
RETURNS TABLE (id bigint, created_at timestamptz)
LANGUAGE sql STABLE AS $$
    -- One probe finds each author's newest message. Only the authors of the best 20 of those
    -- can place at all, and nothing older than the 20th can.
    WITH leaders AS MATERIALIZED (
        SELECT author.id AS author_id, newest.created_at
        FROM unnest(author_ids) AS author (id)
        CROSS JOIN LATERAL (
            SELECT m.id, m.created_at
            FROM snb.message AS m
            WHERE m.creator_id = author.id AND m.created_at <= until
            ORDER BY m.created_at DESC, m.id
            LIMIT 1
        ) AS newest
        ORDER BY newest.created_at DESC, newest.id
        LIMIT 20
    )
    SELECT own.id, own.created_at
    FROM leaders AS l
    CROSS JOIN LATERAL (
        SELECT m.id, m.created_at
        FROM snb.message AS m
        WHERE m.creator_id = l.author_id
            AND m.created_at <= until
            AND m.created_at >= (
                SELECT CASE WHEN count(*) = 20 THEN min(c.created_at) ELSE '-infinity' END
                FROM leaders AS c
            )
        ORDER BY m.created_at DESC, m.id
        LIMIT 20
    ) AS own
    ORDER BY own.created_at DESC, own.id
    LIMIT 20
$$;

COMMENT ON FUNCTION snb.newest_messages IS
'The 20 newest messages by some distinct authors, up to and including an instant. Ties: lowest id.';
