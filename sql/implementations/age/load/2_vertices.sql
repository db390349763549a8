-- SQL writes straight into the labels' tables, since Cypher would create one vertex at a time.
-- Each table gives its rows their graph ids.
INSERT INTO "Place" (properties)
SELECT agtype_build_map('id', id, 'name', name, 'url', url, 'type', type)
FROM input_place;

INSERT INTO "Organisation" (properties)
SELECT agtype_build_map('id', id, 'name', name, 'url', url, 'type', type)
FROM input_organisation;

INSERT INTO "TagClass" (properties)
SELECT agtype_build_map('id', id, 'name', name, 'url', url)
FROM input_tag_class;

INSERT INTO "Tag" (properties)
SELECT agtype_build_map('id', id, 'name', name, 'url', url)
FROM input_tag;

-- Cypher in AGE cannot take a date apart, so IC10 needs the month and day of birth as properties.
INSERT INTO "Person" (properties)
SELECT agtype_build_map(
    'id', p.id, 'firstName', p.first_name, 'lastName', p.last_name, 'gender', p.gender,
    'birthday', to_millis(p.birthday), 'birthMonth', extract(month FROM p.birthday)::integer,
    'birthDayOfMonth', extract(day FROM p.birthday)::integer,
    'creationDate', to_millis(p.created_at), 'locationIP', p.location_ip,
    'browserUsed', p.browser_used, 'email', coalesce(e.emails, '{}'),
    'speaks', coalesce(l.languages, '{}')
)
FROM input_person AS p
LEFT JOIN (
    SELECT person_id, array_agg(email) AS emails FROM input_email GROUP BY person_id
) AS e ON e.person_id = p.id
LEFT JOIN (
    SELECT person_id, array_agg(language) AS languages FROM input_language GROUP BY person_id
) AS l ON l.person_id = p.id;

INSERT INTO "Forum" (properties)
SELECT agtype_build_map('id', id, 'title', title, 'creationDate', to_millis(created_at))
FROM input_forum;

-- In order of author, so that one person's messages, and their edges, share pages.
INSERT INTO "Message" (properties)
SELECT agtype_build_map_nonull(
    'id', id, 'isPost', is_post, 'creationDate', to_millis(created_at), 'locationIP', location_ip,
    'browserUsed', browser_used, 'content', content, 'length', length, 'imageFile', image_file,
    'language', language
)
FROM (
    SELECT id, true AS is_post, created_at, location_ip, browser_used, content, length, image_file,
        language, creator_id
    FROM input_post
    UNION ALL
    SELECT id, false, created_at, location_ip, browser_used, content, length, NULL, NULL, creator_id
    FROM input_comment
    ORDER BY creator_id, is_post, created_at
) AS message;
