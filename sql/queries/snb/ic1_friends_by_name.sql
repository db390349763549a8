CREATE FUNCTION snb.ic1_friends_by_name(start_person_id bigint, first_name text)
RETURNS TABLE (
    friend_id bigint,
    friend_last_name text,
    distance_from_person integer,
    friend_birthday date,
    friend_creation_date timestamptz,
    friend_gender text,
    friend_browser_used text,
    friend_location_ip text,
    friend_emails text[],
    friend_languages text[],
    friend_city_name text,
    friend_universities text[],
    friend_companies text[]
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    friends bigint[] := (
        SELECT l.friend_ids FROM snb.friend_list AS l WHERE l.person_id = start_person_id
    );
BEGIN
    IF friends IS NULL THEN
        RETURN;
    END IF;
    RETURN QUERY
    -- A name has far fewer bearers than three hops reach, so start from the name.
    WITH ranked AS (
        SELECT named.id, named.last_name, named.distance
        FROM (
            SELECT p.id, p.last_name,
                CASE WHEN p.id IN (SELECT unnest(friends)) THEN 1
                -- Threshold: it reads the lists of the friends or the bearers, whichever are fewer.
                WHEN CASE WHEN cardinality(friends) <= count(*) OVER () THEN p.id IN (
                    SELECT k.friend_id FROM snb.friends_of(friends) AS k
                ) ELSE (
                    SELECT true
                    FROM snb.friends_of(ARRAY[p.id]) AS k
                    WHERE (k.friend_id IN (SELECT unnest(friends))) IS TRUE
                    LIMIT 1
                ) END THEN 2
                ELSE 3 END AS distance
            FROM snb.person AS p
            WHERE p.first_name = ic1_friends_by_name.first_name AND p.id <> start_person_id
            ORDER BY distance, p.last_name, p.id
            OFFSET 0  -- The third hop is tested after the sort, and only until 20 are found.
        ) AS named
        WHERE named.distance < 3 OR (
            SELECT true
            FROM snb.friends_of(ARRAY[named.id]) AS third
            WHERE (third.friend_id IN (SELECT k.friend_id FROM snb.friends_of(friends) AS k)) IS TRUE
            LIMIT 1
        )
        ORDER BY named.distance, named.last_name, named.id
        LIMIT 20
    )
    SELECT p.id, p.last_name, r.distance, p.birthday, p.created_at, p.gender, p.browser_used,
        p.location_ip, p.emails, p.languages, city.name,
        ARRAY(
            SELECT ARRAY[o.name, s.class_year::text, place.name]
            FROM snb.study_at AS s
            JOIN snb.organisation AS o ON o.id = s.organisation_id
            JOIN snb.place AS place ON place.id = o.place_id
            WHERE s.person_id = p.id
            ORDER BY s.organisation_id, s.class_year
        ),
        ARRAY(
            SELECT ARRAY[o.name, w.work_from::text, place.name]
            FROM snb.work_at AS w
            JOIN snb.organisation AS o ON o.id = w.organisation_id
            JOIN snb.place AS place ON place.id = o.place_id
            WHERE w.person_id = p.id
            ORDER BY w.organisation_id, w.work_from
        )
    FROM ranked AS r
    JOIN snb.person AS p ON p.id = r.id
    JOIN snb.place AS city ON city.id = p.city_id
    ORDER BY r.distance, r.last_name, r.id;
END;
$$;

COMMENT ON FUNCTION snb.ic1_friends_by_name IS
'IC1. Up to 20 other persons with this first name within three hops, by distance, last name and
id. Universities and companies are n x 3 arrays of {name, year, place}, empty if there are none.';
