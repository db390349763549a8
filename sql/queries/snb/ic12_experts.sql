CREATE FUNCTION snb.ic12_experts(start_person_id bigint, tag_class_name text)
RETURNS TABLE (
    person_id bigint,
    person_first_name text,
    person_last_name text,
    tag_names text[],
    reply_count integer
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    classes bigint[];
    class_mask bigint;
BEGIN
    -- Ends because UNION drops a class that was already seen.
    WITH RECURSIVE closure (id) AS (
        SELECT c.id FROM snb.tag_class AS c WHERE c.name = tag_class_name
        UNION
        SELECT c.id FROM closure JOIN snb.tag_class AS c ON c.parent_id = closure.id
    )
    SELECT array_agg(closure.id), bit_or(1::bigint << (closure.id & 63)::integer)
    INTO classes, class_mask
    FROM closure;
    RETURN QUERY
    WITH matched AS (
        SELECT reply.creator_id, reply.number, reply.tag_id
        FROM (
            SELECT m.creator_id, row_number() OVER () AS number, unnest(m.parent_tag_ids) AS tag_id
            FROM snb.message AS m
            WHERE m.creator_id = ANY (
                    ARRAY(SELECT k.friend_id FROM snb.knows AS k WHERE k.person_id = start_person_id)
                )
                AND m.depth = 1
                -- The mask rules out most replies; classes can share a bit, so tags decide.
                AND m.parent_class_mask & class_mask <> 0
        ) AS reply
        WHERE (reply.tag_id IN (SELECT t.id FROM snb.tag AS t WHERE t.class_id = ANY (classes)))
            IS TRUE
    ), top AS (
        SELECT m.creator_id, count(DISTINCT m.number)::integer AS replies,
            array_agg(m.tag_id) AS tag_ids
        FROM matched AS m
        GROUP BY m.creator_id
        ORDER BY replies DESC, m.creator_id
        LIMIT 20
    )
    SELECT p.id, p.first_name, p.last_name,
        ARRAY(SELECT t.name FROM snb.tag AS t WHERE t.id = ANY (top.tag_ids) ORDER BY t.id),
        top.replies
    FROM top
    JOIN snb.person AS p ON p.id = top.creator_id
    ORDER BY top.replies DESC, top.creator_id;
END;
$$;

COMMENT ON FUNCTION snb.ic12_experts IS
'IC12. Up to 20 friends who replied directly to posts with a tag of this class or of one below it,
by the number of such replies and then by id, each with the names of the tags that matched.';
