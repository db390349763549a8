CREATE FUNCTION snb.ic7_recent_likers(start_person_id bigint)
RETURNS TABLE (
    person_id bigint,
    person_first_name text,
    person_last_name text,
    like_creation_date timestamptz,
    message_id bigint,
    message_content text,
    minutes_latency integer,
    is_new boolean
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    likers bigint[] := ARRAY[]::bigint[];
    messages bigint[] := ARRAY[]::bigint[];
    times timestamptz[] := ARRAY[]::timestamptz[];
    liked record;
BEGIN
    -- In this order a person's first like is the one to report, so the scan stops at 20 persons.
    FOR liked IN
        SELECT l.person_id, l.message_id, l.created_at
        FROM snb.likes AS l
        WHERE l.message_creator_id = start_person_id
        ORDER BY l.created_at DESC, l.person_id, l.message_id
    LOOP
        CONTINUE WHEN liked.person_id = ANY (likers);
        likers := likers || liked.person_id;
        messages := messages || liked.message_id;
        times := times || liked.created_at;
        EXIT WHEN cardinality(likers) = 20;
    END LOOP;
    RETURN QUERY
    SELECT p.id, p.first_name, p.last_name, l.at, l.message, m.content,
        floor(extract(epoch FROM l.at - m.created_at) / 60)::integer,
        (
            SELECT true
            FROM snb.knows AS k
            WHERE k.person_id = start_person_id AND k.friend_id = l.liker
        ) IS NULL
    FROM unnest(likers, messages, times) AS l (liker, message, at)
    JOIN snb.person AS p ON p.id = l.liker
    CROSS JOIN LATERAL (
        SELECT coalesce(own.content, own.image_file, '') AS content, own.created_at
        FROM snb.message AS own
        WHERE own.id = l.message
        LIMIT 1
    ) AS m
    ORDER BY l.at DESC, l.liker;
END;
$$;

COMMENT ON FUNCTION snb.ic7_recent_likers IS
'IC7. The 20 persons who most recently liked a message of this person, each with their latest
such like (ties: lowest message id), newest first and then by person id. minutes_latency is
rounded down. is_new is true unless the liker is a friend.';
