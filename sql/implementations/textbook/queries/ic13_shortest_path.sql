-- IC13: the number of friendships on a shortest path between two persons, or -1 if there is none.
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
)
SELECT coalesce(min(distance), -1) AS length
FROM level
WHERE $2 = ANY (persons);
