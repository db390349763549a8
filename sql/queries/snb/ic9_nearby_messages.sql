CREATE FUNCTION snb.ic9_nearby_messages(start_person_id bigint, max_date timestamptz)
RETURNS TABLE (
    person_id bigint,
    person_first_name text,
    person_last_name text,
    message_id bigint,
    message_content text,
    message_creation_date timestamptz
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    near bigint[] := ARRAY(SELECT h.person_id FROM snb.within_two_hops(start_person_id) AS h);
    ids bigint[];
    times timestamptz[];
BEGIN
    -- Two hops usually cover so many authors that the newest messages of all soon give 20.
    -- That scan may cost about what asking each author would, and no more.
    -- Threshold: the scan by date reads 20 messages for each entry of the two hops.
    SELECT array_agg(hit.id), array_agg(hit.created_at)
    INTO ids, times
    FROM (
        SELECT recent.id, recent.created_at
        FROM (
            SELECT m.id, m.created_at, m.creator_id
            FROM snb.message AS m
            WHERE m.created_at < max_date
            ORDER BY m.created_at DESC, m.id
            LIMIT 20 * cardinality(near)::bigint
        ) AS recent
        WHERE (recent.creator_id IN (SELECT unnest(near))) IS TRUE
        ORDER BY recent.created_at DESC, recent.id
        LIMIT 20
    ) AS hit;
    IF cardinality(ids) IS DISTINCT FROM 20 THEN
        near := ARRAY(SELECT DISTINCT unnest(near));
        SELECT array_agg(n.id), array_agg(n.created_at)
        INTO ids, times
        FROM snb.newest_messages(near, max_date - interval '1 microsecond') AS n;
    END IF;
    RETURN QUERY
    SELECT m.author_id, m.first_name, m.last_name, n.id, m.content, n.created_at
    FROM unnest(ids, times) AS n (id, created_at)
    CROSS JOIN LATERAL snb.authored_message(n.id, n.created_at) AS m
    ORDER BY n.created_at DESC, n.id;
END;
$$;

COMMENT ON FUNCTION snb.ic9_nearby_messages IS
'IC9. The 20 newest messages by persons within two hops, strictly before max_date. Ties: lowest
id first. A photo''s content is its file name.';
