-- INS1. SQL drops repeats from the lists. Each list has a Cypher query of its own, since an empty
-- one would end the query for those after it.
CREATE PROCEDURE ins1_add_person(
    person_id bigint, first_name text, last_name text, gender text, birthday date,
    creation_date timestamptz, location_ip text, browser_used text, city_id bigint,
    languages text[], emails text[], tag_ids bigint[], study_at bigint[], work_at bigint[]
)
LANGUAGE plpgsql AS $body$
DECLARE
    studies bigint[] := ARRAY(
        SELECT DISTINCT ARRAY[study_at[i][1], study_at[i][2]] FROM generate_subscripts(study_at, 1) AS i
    );
    jobs bigint[] := ARRAY(
        SELECT DISTINCT ARRAY[work_at[i][1], work_at[i][2]] FROM generate_subscripts(work_at, 1) AS i
    );
    tags bigint[] := ARRAY(SELECT DISTINCT unnest(tag_ids));
    linked bigint;
    args agtype := agtype_build_map(
        'id', person_id, 'firstName', first_name, 'lastName', last_name, 'gender', gender,
        'birthday', to_millis(birthday), 'birthMonth', extract(month FROM birthday)::integer,
        'birthDayOfMonth', extract(day FROM birthday)::integer,
        'creationDate', to_millis(creation_date), 'locationIP', location_ip,
        'browserUsed', browser_used, 'cityId', city_id,
        'speaks', ARRAY(SELECT DISTINCT l FROM unnest(languages) AS l WHERE l <> ''),
        'email', ARRAY(SELECT DISTINCT e FROM unnest(emails) AS e WHERE e <> ''), 'tagIds', tags,
        'studies', studies, 'jobs', jobs
    );
BEGIN
    PERFORM FROM cypher('@schema@', $$
        MATCH (city:Place)
        WHERE city.id = $cityId
        CREATE (:Person {
            id: $id, firstName: $firstName, lastName: $lastName, gender: $gender,
            birthday: $birthday, birthMonth: $birthMonth, birthDayOfMonth: $birthDayOfMonth,
            creationDate: $creationDate, locationIP: $locationIP, browserUsed: $browserUsed,
            email: $email, speaks: $speaks
        })-[:IS_LOCATED_IN]->(city)
        RETURN 1
    $$, args) AS r (created agtype);
    IF NOT FOUND THEN
        RAISE foreign_key_violation USING MESSAGE = format('there is no city %s', city_id);
    END IF;

    IF cardinality(tags) > 0 THEN
        SELECT count(*) INTO linked
        FROM cypher('@schema@', $$
            UNWIND $tagIds AS tagId
            MATCH (person:Person), (tag:Tag)
            WHERE person.id = $id AND tag.id = tagId
            CREATE (person)-[:HAS_INTEREST]->(tag)
            RETURN 1
        $$, args) AS r (created agtype);
        IF linked < cardinality(tags) THEN
            RAISE foreign_key_violation USING MESSAGE = format('one of the tags %s is missing', tags);
        END IF;
    END IF;

    IF cardinality(studies) > 0 THEN
        SELECT count(*) INTO linked
        FROM cypher('@schema@', $$
            UNWIND $studies AS study
            MATCH (person:Person), (university:Organisation)
            WHERE person.id = $id AND university.id = study[0]
            CREATE (person)-[:STUDY_AT {classYear: study[1]}]->(university)
            RETURN 1
        $$, args) AS r (created agtype);
        IF linked < cardinality(studies) / 2 THEN
            RAISE foreign_key_violation USING MESSAGE = format(
                'a university of %s is missing', studies
            );
        END IF;
    END IF;

    IF cardinality(jobs) > 0 THEN
        SELECT count(*) INTO linked
        FROM cypher('@schema@', $$
            UNWIND $jobs AS job
            MATCH (person:Person), (company:Organisation)
            WHERE person.id = $id AND company.id = job[0]
            CREATE (person)-[:WORK_AT {workFrom: job[1]}]->(company)
            RETURN 1
        $$, args) AS r (created agtype);
        IF linked < cardinality(jobs) / 2 THEN
            RAISE foreign_key_violation USING MESSAGE = format('a company of %s is missing', jobs);
        END IF;
    END IF;
END;
$body$;
