CREATE FUNCTION snb.ic4_new_topics(
    start_person_id bigint,
    start_date timestamptz,
    duration_days integer
)
RETURNS TABLE (tag_name text, post_count integer)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    end_date timestamptz := start_date + duration_days * interval '24 hours';
BEGIN
    RETURN QUERY
    SELECT (SELECT t.name FROM snb.tag AS t WHERE t.id = used.tag_id) AS name, count(*)::integer
    FROM (
        SELECT unnest(m.tag_ids) AS tag_id, m.created_at
        FROM snb.message AS m
        WHERE m.creator_id = ANY (
                ARRAY(SELECT k.friend_id FROM snb.knows AS k WHERE k.person_id = start_person_id)
            )
            AND m.depth = 0
            AND cardinality(m.tag_ids) > 0
            AND m.created_at < end_date
    ) AS used
    GROUP BY used.tag_id
    HAVING min(used.created_at) >= start_date
    ORDER BY count(*) DESC, name
    LIMIT 10;
END;
$$;

COMMENT ON FUNCTION snb.ic4_new_topics IS
'IC4. Up to 10 tags that are on friends'' posts in [start_date, start_date + duration_days) and
on none of their earlier posts, by the number of those posts and then by name.';
