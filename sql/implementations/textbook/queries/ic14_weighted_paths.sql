-- IC14: every shortest path of friendships between two persons, the heaviest first. Each direct
-- reply between neighbours on a path adds to its weight: 1 if to a post, 0.5 if to a comment.
-- $1 and $2 the persons' ids

-- A breadth-first search, with one row for all the persons at each distance from $1. Their friends
-- are on the previous level, the same one or the next, so no person is visited twice. It ends at
-- the level that holds $2, or at an empty one.
WITH RECURSIVE level (distance, persons, previous) AS (
    SELECT 0, ARRAY[id], ARRAY[]::bigint[] FROM person WHERE id = $1
    UNION ALL
    SELECT distance + 1,
        ARRAY(
            SELECT friend_id FROM knows WHERE person_id IN (SELECT unnest(persons))
            EXCEPT
            SELECT unnest(previous || persons)
        ),
        persons
    FROM level
    WHERE cardinality(persons) > 0 AND $2 <> ALL (persons)
),
-- The shortest paths, built backwards: each step leads to the level before, and ends at level 0.
path (distance, persons) AS (
    SELECT distance, ARRAY[$2] FROM level WHERE $2 = ANY (persons)
    UNION ALL
    SELECT path.distance - 1, nearer.id || path.persons
    FROM path
    JOIN level ON level.distance = path.distance - 1
    CROSS JOIN LATERAL (
        SELECT friend_id FROM knows WHERE person_id = path.persons[1]
        INTERSECT
        SELECT unnest(level.persons)
    ) AS nearer (id)
),
shortest AS (
    SELECT persons FROM path WHERE distance = 0
),
-- What the replies of each person on a path are worth, by the author that they reply to.
replies AS (
    SELECT reply.creator_id AS from_id, parent.creator_id AS to_id,
        sum(CASE WHEN parent.parent_id IS NULL THEN 1.0 ELSE 0.5 END) AS weight
    FROM message AS reply
    JOIN message AS parent ON parent.id = reply.parent_id
    WHERE reply.creator_id IN (SELECT unnest(persons) FROM shortest)
    GROUP BY reply.creator_id, parent.creator_id
)
SELECT s.persons,
    (coalesce(sum(forth.weight), 0) + coalesce(sum(back.weight), 0))::double precision AS weight
FROM shortest AS s
-- Each person with the next one on the path, which is null for the last.
CROSS JOIN unnest(s.persons, s.persons[2:]) AS step (here, next)
LEFT JOIN replies AS forth ON forth.from_id = step.here AND forth.to_id = step.next
LEFT JOIN replies AS back ON back.from_id = step.next AND back.to_id = step.here
GROUP BY s.persons
ORDER BY weight DESC, s.persons;
