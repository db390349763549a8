-- Fills the tables from the input_* views, which hold the parsed Datagen files during the load.

INSERT INTO place (id, name, url, type, parent_id)
SELECT id, name, url, type, parent_id FROM input_place;

INSERT INTO organisation (id, type, name, url, place_id)
SELECT id, type, name, url, place_id FROM input_organisation;

INSERT INTO tag_class (id, name, url, parent_id)
SELECT id, name, url, parent_id FROM input_tag_class;

INSERT INTO tag (id, name, url, class_id)
SELECT id, name, url, class_id FROM input_tag;

INSERT INTO person (
    id, first_name, last_name, gender, birthday, created_at, location_ip, browser_used, city_id,
    bulk_loaded
)
SELECT id, first_name, last_name, gender, birthday, created_at, location_ip, browser_used, city_id,
    true
FROM input_person;

INSERT INTO person_email (person_id, email)
SELECT person_id, email FROM input_email;

INSERT INTO person_language (person_id, language)
SELECT person_id, language FROM input_language;

INSERT INTO person_interest (person_id, tag_id)
SELECT person_id, tag_id FROM input_interest;

INSERT INTO study_at (person_id, university_id, class_year)
SELECT person_id, organisation_id, year FROM input_study;

INSERT INTO work_at (person_id, company_id, work_from)
SELECT person_id, organisation_id, year FROM input_work;

-- The input lists each friendship once.
INSERT INTO knows (person_id, friend_id, created_at, bulk_loaded)
SELECT person_id, friend_id, created_at, true FROM input_knows
UNION ALL
SELECT friend_id, person_id, created_at, true FROM input_knows;

INSERT INTO forum (id, title, created_at, moderator_id, bulk_loaded)
SELECT id, title, created_at, moderator_id, true FROM input_forum;

INSERT INTO forum_tag (forum_id, tag_id)
SELECT forum_id, tag_id FROM input_forum_tag;

INSERT INTO membership (forum_id, person_id, joined_at, bulk_loaded)
SELECT forum_id, person_id, joined_at, true FROM input_membership;

INSERT INTO message (
    id, created_at, creator_id, country_id, forum_id, location_ip, browser_used,
    language, image_file, content, length, bulk_loaded
)
SELECT id, created_at, creator_id, country_id, forum_id, location_ip, browser_used,
    language, image_file, content, length, true
FROM input_post;

INSERT INTO message (
    id, created_at, creator_id, country_id, parent_id, location_ip, browser_used,
    content, length, bulk_loaded
)
SELECT id, created_at, creator_id, country_id, coalesce(post_id, comment_id),
    location_ip, browser_used, content, length, true
FROM input_comment;

INSERT INTO message_tag (message_id, tag_id)
SELECT post_id, tag_id FROM input_post_tag
UNION ALL
SELECT comment_id, tag_id FROM input_comment_tag;

INSERT INTO likes (message_id, person_id, created_at, bulk_loaded)
SELECT post_id, person_id, created_at, true FROM input_post_like
UNION ALL
SELECT comment_id, person_id, created_at, true FROM input_comment_like;
