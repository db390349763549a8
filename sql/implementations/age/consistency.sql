-- What the reads rely on and AGE does not ensure. Each query returns the name of a check and the
-- number of rows that break it.

SELECT 'edges_have_both_ends', count(*)
FROM _ag_label_edge AS e
WHERE NOT EXISTS (SELECT FROM _ag_label_vertex AS v WHERE v.id = e.start_id)
    OR NOT EXISTS (SELECT FROM _ag_label_vertex AS v WHERE v.id = e.end_id);

SELECT 'friendships_both_ways', count(*)
FROM "KNOWS" AS k
WHERE NOT EXISTS (
    SELECT
    FROM "KNOWS" AS back
    WHERE back.start_id = k.end_id AND back.end_id = k.start_id AND back.properties = k.properties
);

SELECT 'messages_have_one_author', count(*)
FROM "Message" AS m
WHERE (SELECT count(*) FROM "HAS_CREATOR" AS e WHERE e.start_id = m.id) <> 1;

SELECT 'messages_have_one_forum_or_parent', count(*)
FROM "Message" AS m
WHERE (SELECT count(*) FROM "CONTAINER_OF" AS e WHERE e.end_id = m.id)
    + (SELECT count(*) FROM "REPLY_OF" AS e WHERE e.start_id = m.id) <> 1;
