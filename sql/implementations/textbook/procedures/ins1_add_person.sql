-- INS1: adds a person, with languages, emails, interests, studies and jobs. Any list may be empty.
-- Studies and jobs are arrays of pairs: {{organisation id, year}, ...}.

CREATE PROCEDURE ins1_add_person(
    person_id bigint,
    first_name text,
    last_name text,
    gender text,
    birthday date,
    created_at timestamptz,
    location_ip text,
    browser_used text,
    city_id bigint,
    languages text[],
    emails text[],
    tag_ids bigint[],
    studies bigint[],
    jobs bigint[]
)
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO person (
        id, first_name, last_name, gender, birthday, created_at, location_ip, browser_used, city_id
    )
    VALUES (
        person_id, first_name, last_name, gender, birthday, created_at, location_ip, browser_used,
        city_id
    );

    INSERT INTO person_language (person_id, language)
    SELECT DISTINCT person_id, unnest(array_remove(languages, ''));

    INSERT INTO person_email (person_id, email)
    SELECT DISTINCT person_id, unnest(array_remove(emails, ''));

    INSERT INTO person_interest (person_id, tag_id)
    SELECT DISTINCT person_id, unnest(tag_ids);

    INSERT INTO study_at (person_id, university_id, class_year)
    SELECT DISTINCT person_id, studies[i][1], studies[i][2]
    FROM generate_subscripts(studies, 1) AS i;

    INSERT INTO work_at (person_id, company_id, work_from)
    SELECT DISTINCT person_id, jobs[i][1], jobs[i][2]
    FROM generate_subscripts(jobs, 1) AS i;
END;
$$;
