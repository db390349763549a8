-- An edge holds the graph ids of its ends. These tables find them from Datagen's ids.
CREATE UNLOGGED TABLE place_key AS
SELECT (properties -> 'id'::text)::bigint AS id, id AS vertex FROM "Place";
CREATE UNLOGGED TABLE organisation_key AS
SELECT (properties -> 'id'::text)::bigint AS id, id AS vertex FROM "Organisation";
CREATE UNLOGGED TABLE tag_class_key AS
SELECT (properties -> 'id'::text)::bigint AS id, id AS vertex FROM "TagClass";
CREATE UNLOGGED TABLE tag_key AS
SELECT (properties -> 'id'::text)::bigint AS id, id AS vertex FROM "Tag";
CREATE UNLOGGED TABLE person_key AS
SELECT (properties -> 'id'::text)::bigint AS id, id AS vertex FROM "Person";
CREATE UNLOGGED TABLE forum_key AS
SELECT (properties -> 'id'::text)::bigint AS id, id AS vertex FROM "Forum";
CREATE UNLOGGED TABLE message_key AS
SELECT (properties -> 'id'::text)::bigint AS id, id AS vertex FROM "Message";
ANALYZE place_key, organisation_key, tag_class_key, tag_key, person_key, forum_key, message_key;

INSERT INTO "IS_PART_OF" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM input_place AS i
JOIN place_key AS s ON s.id = i.id
JOIN place_key AS e ON e.id = i.parent_id
ORDER BY s.vertex;

INSERT INTO "IS_SUBCLASS_OF" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM input_tag_class AS i
JOIN tag_class_key AS s ON s.id = i.id
JOIN tag_class_key AS e ON e.id = i.parent_id
ORDER BY s.vertex;

INSERT INTO "HAS_TYPE" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM input_tag AS i
JOIN tag_key AS s ON s.id = i.id
JOIN tag_class_key AS e ON e.id = i.class_id
ORDER BY s.vertex;

INSERT INTO "IS_LOCATED_IN" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM input_organisation AS i
JOIN organisation_key AS s ON s.id = i.id
JOIN place_key AS e ON e.id = i.place_id
ORDER BY s.vertex;

INSERT INTO "IS_LOCATED_IN" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM input_person AS i
JOIN person_key AS s ON s.id = i.id
JOIN place_key AS e ON e.id = i.city_id
ORDER BY s.vertex;

INSERT INTO "IS_LOCATED_IN" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM (
    SELECT id, country_id FROM input_post
    UNION ALL
    SELECT id, country_id FROM input_comment
) AS i
JOIN message_key AS s ON s.id = i.id
JOIN place_key AS e ON e.id = i.country_id
ORDER BY s.vertex;

INSERT INTO "HAS_INTEREST" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM input_interest AS i
JOIN person_key AS s ON s.id = i.person_id
JOIN tag_key AS e ON e.id = i.tag_id
ORDER BY s.vertex;

INSERT INTO "STUDY_AT" (start_id, end_id, properties)
SELECT s.vertex, e.vertex, agtype_build_map('classYear', i.year)
FROM input_study AS i
JOIN person_key AS s ON s.id = i.person_id
JOIN organisation_key AS e ON e.id = i.organisation_id
ORDER BY s.vertex;

INSERT INTO "WORK_AT" (start_id, end_id, properties)
SELECT s.vertex, e.vertex, agtype_build_map('workFrom', i.year)
FROM input_work AS i
JOIN person_key AS s ON s.id = i.person_id
JOIN organisation_key AS e ON e.id = i.organisation_id
ORDER BY s.vertex;

-- Each friendship twice: AGE turns a pattern without a direction into a join on an OR.
INSERT INTO "KNOWS" (start_id, end_id, properties)
SELECT s.vertex, e.vertex, agtype_build_map('creationDate', to_millis(i.created_at))
FROM (
    SELECT person_id, friend_id, created_at FROM input_knows
    UNION ALL
    SELECT friend_id, person_id, created_at FROM input_knows
) AS i
JOIN person_key AS s ON s.id = i.person_id
JOIN person_key AS e ON e.id = i.friend_id
ORDER BY s.vertex;

INSERT INTO "HAS_MODERATOR" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM input_forum AS i
JOIN forum_key AS s ON s.id = i.id
JOIN person_key AS e ON e.id = i.moderator_id
ORDER BY s.vertex;

INSERT INTO "HAS_MEMBER" (start_id, end_id, properties)
SELECT s.vertex, e.vertex, agtype_build_map('joinDate', to_millis(i.joined_at))
FROM input_membership AS i
JOIN forum_key AS s ON s.id = i.forum_id
JOIN person_key AS e ON e.id = i.person_id
ORDER BY s.vertex;

INSERT INTO "CONTAINER_OF" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM input_post AS i
JOIN forum_key AS s ON s.id = i.forum_id
JOIN message_key AS e ON e.id = i.id
ORDER BY s.vertex;

INSERT INTO "HAS_CREATOR" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM (
    SELECT id, creator_id FROM input_post
    UNION ALL
    SELECT id, creator_id FROM input_comment
) AS i
JOIN message_key AS s ON s.id = i.id
JOIN person_key AS e ON e.id = i.creator_id
ORDER BY s.vertex;

INSERT INTO "REPLY_OF" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM (SELECT id, coalesce(post_id, comment_id) AS parent_id FROM input_comment) AS i
JOIN message_key AS s ON s.id = i.id
JOIN message_key AS e ON e.id = i.parent_id
ORDER BY s.vertex;

INSERT INTO "HAS_TAG" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM input_forum_tag AS i
JOIN forum_key AS s ON s.id = i.forum_id
JOIN tag_key AS e ON e.id = i.tag_id
ORDER BY s.vertex;

INSERT INTO "HAS_TAG" (start_id, end_id)
SELECT s.vertex, e.vertex
FROM (
    SELECT post_id AS message_id, tag_id FROM input_post_tag
    UNION ALL
    SELECT comment_id, tag_id FROM input_comment_tag
) AS i
JOIN message_key AS s ON s.id = i.message_id
JOIN tag_key AS e ON e.id = i.tag_id
ORDER BY s.vertex;

INSERT INTO "LIKES" (start_id, end_id, properties)
SELECT s.vertex, e.vertex, agtype_build_map('creationDate', to_millis(i.created_at))
FROM (
    SELECT person_id, post_id AS message_id, created_at FROM input_post_like
    UNION ALL
    SELECT person_id, comment_id, created_at FROM input_comment_like
) AS i
JOIN person_key AS s ON s.id = i.person_id
JOIN message_key AS e ON e.id = i.message_id
ORDER BY s.vertex;

DROP TABLE place_key, organisation_key, tag_class_key, tag_key, person_key, forum_key, message_key;
