CREATE FUNCTION snb.ic3_visitors(
    start_person_id bigint,
    country_x_name text,
    country_y_name text,
    start_date timestamptz,
    duration_days integer
)
RETURNS TABLE (
    person_id bigint,
    person_first_name text,
    person_last_name text,
    x_count integer,
    y_count integer,
    count integer
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    -- Hours, because a day is 23 or 25 of them in some time zones.
    end_date timestamptz := start_date + duration_days * interval '24 hours';
    friends bigint[];
    x bigint;
    y bigint;
BEGIN
    SELECT
        (SELECT l.friend_ids FROM snb.friend_list AS l WHERE l.person_id = start_person_id),
        (SELECT min(c.id) FROM snb.place AS c WHERE c.name = country_x_name AND c.type = 'country'),
        (SELECT min(c.id) FROM snb.place AS c WHERE c.name = country_y_name AND c.type = 'country')
    INTO friends, x, y;
    IF friends IS NULL THEN
        RETURN;
    END IF;
    RETURN QUERY
    -- Few persons write from both countries, so each one's distance is tested last.
    SELECT v.creator_id, p.first_name, p.last_name, v.in_x, v.in_y, v.in_x + v.in_y
    FROM (
        SELECT m.creator_id,
            (count(*) FILTER (WHERE m.country_id = x))::integer AS in_x,
            (count(*) FILTER (WHERE m.country_id = y))::integer AS in_y
        FROM snb.message AS m
        WHERE m.country_id = ANY (ARRAY[x, y])
            AND m.created_at >= start_date
            AND m.created_at < end_date
        GROUP BY m.creator_id
        HAVING bool_or(m.country_id = x) AND bool_or(m.country_id = y)
    ) AS v
    CROSS JOIN LATERAL (
        SELECT visitor.first_name, visitor.last_name
        FROM snb.person AS visitor
        JOIN snb.place AS city ON city.id = visitor.city_id
        WHERE visitor.id = v.creator_id
            AND visitor.id <> start_person_id
            AND (city.parent_id IN (x, y)) IS NOT TRUE
        LIMIT 1
    ) AS p
    CROSS JOIN LATERAL (
        SELECT
        FROM snb.friends_of(ARRAY[v.creator_id]) AS k
        WHERE (k.friend_id IN (SELECT unnest(friends || start_person_id))) IS TRUE
        LIMIT 1
    ) AS near
    ORDER BY v.in_x + v.in_y DESC, v.creator_id
    LIMIT 20;
END;
$$;

COMMENT ON FUNCTION snb.ic3_visitors IS
'IC3. Up to 20 persons within two hops who live in neither country and wrote from both in
[start_date, start_date + duration_days), by their total of such messages and then by id.';
