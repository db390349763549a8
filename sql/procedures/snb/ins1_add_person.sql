CREATE PROCEDURE snb.ins1_add_person(
    person_id bigint,
    person_first_name text,
    person_last_name text,
    gender text,
    birthday date,
    creation_date timestamptz,
    location_ip text,
    browser_used text,
    city_id bigint,
    languages text[],
    emails text[],
    tag_ids bigint[],
    study_at bigint[],
    work_at bigint[]
)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    IF cardinality(study_at) > 0 AND array_dims(study_at) NOT LIKE '[1:%][1:2]'
        OR cardinality(work_at) > 0 AND array_dims(work_at) NOT LIKE '[1:%][1:2]'
        OR array_ndims(study_at) > 2
        OR array_ndims(work_at) > 2
    THEN
        RAISE invalid_parameter_value
        USING MESSAGE = 'study_at and work_at hold pairs: {{organisation id, year}, ...}';
    END IF;

    INSERT INTO snb.person (
        id, city_id, created_at, birthday, first_name, last_name, gender, location_ip,
        browser_used, languages, emails, interest_ids
    )
    VALUES (
        person_id,
        coalesce(
            (SELECT c.id FROM snb.place AS c WHERE c.id = city_id AND c.type = 'city'),
            snb.missing('city', city_id)
        ),
        creation_date, birthday, person_first_name, person_last_name, gender, location_ip,
        browser_used,
        ARRAY(SELECT DISTINCT l COLLATE "C" FROM unnest(languages) AS l WHERE l <> '' ORDER BY 1),
        ARRAY(SELECT DISTINCT e COLLATE "C" FROM unnest(emails) AS e WHERE e <> '' ORDER BY 1),
        snb.known_tags(tag_ids)
    );

    INSERT INTO snb.post_tally (person_id, posts, tagged_posts) VALUES (person_id, 0, 0);

    INSERT INTO snb.study_at (person_id, organisation_id, class_year)
    SELECT DISTINCT person_id, coalesce(o.id, snb.missing('university', study_at[i][1])),
        study_at[i][2]
    FROM generate_subscripts(study_at, 1) AS i
    LEFT JOIN snb.organisation AS o ON o.id = study_at[i][1] AND o.type = 'university';

    INSERT INTO snb.work_at (person_id, organisation_id, work_from)
    SELECT DISTINCT person_id, coalesce(o.id, snb.missing('company', work_at[i][1])), work_at[i][2]
    FROM generate_subscripts(work_at, 1) AS i
    LEFT JOIN snb.organisation AS o ON o.id = work_at[i][1] AND o.type = 'company';
END;
$$;

COMMENT ON PROCEDURE snb.ins1_add_person IS
'INS1. Adds a person with languages, e-mail addresses, interests, studies and jobs; any list may be
empty. study_at and work_at are {{organisation id, year}, ...}. Raises SQLSTATE 23505 if the id is
taken, and 23503 for an unknown city, tag, university or company.';
