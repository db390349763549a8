CREATE FUNCTION snb.ic11_job_referrals(
    start_person_id bigint,
    country_name text,
    work_from_year integer
)
RETURNS TABLE (
    person_id bigint,
    person_first_name text,
    person_last_name text,
    organization_name text,
    organization_work_from_year integer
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
    SELECT p.id, p.first_name, p.last_name, top.name, top.work_from
    FROM (
        SELECT job.person_id, job.name, job.work_from
        FROM (
            SELECT w.person_id, o.name, w.work_from
            FROM snb.place AS country
            JOIN snb.organisation AS o ON o.place_id = country.id
            JOIN snb.work_at AS w ON w.organisation_id = o.id
            WHERE country.name = country_name
                AND country.type = 'country'
                AND w.work_from < work_from_year
                AND w.person_id <> start_person_id
            ORDER BY w.work_from, w.person_id, o.name DESC
            OFFSET 0  -- Distance is tested after the sort, and only until 10 are found.
        ) AS job
        WHERE (
            SELECT true
            FROM snb.friends_of(ARRAY[job.person_id]) AS k
            WHERE (k.friend_id IN (SELECT unnest(friends || start_person_id))) IS TRUE
            LIMIT 1
        )
        ORDER BY job.work_from, job.person_id, job.name DESC
        LIMIT 10
    ) AS top
    JOIN snb.person AS p ON p.id = top.person_id
    ORDER BY top.work_from, top.person_id, top.name DESC;
END;
$$;

COMMENT ON FUNCTION snb.ic11_job_referrals IS
'IC11. Up to 10 jobs that persons within two hops began before work_from_year at a company in this
country, by year, person id and then company name descending.';
