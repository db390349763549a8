-- What the reads rely on and the constraints cannot ensure. Each query returns the name of a check
-- and the number of rows that break it.

-- Every friendship has its mirror image, of the same date.
SELECT 'friendships_both_ways', count(*)
FROM knows AS k
WHERE NOT EXISTS (
    SELECT
    FROM knows AS back
    WHERE (back.person_id, back.friend_id, back.created_at)
        = (k.friend_id, k.person_id, k.created_at)
);

-- Every message descends from a post. Replies that form a circle satisfy the foreign key, but the
-- recursion never reaches them.
WITH RECURSIVE in_thread (id) AS (
    SELECT id FROM message WHERE parent_id IS NULL
    UNION ALL
    SELECT reply.id
    FROM in_thread
    JOIN message AS reply ON reply.parent_id = in_thread.id
)
SELECT 'threads', (SELECT count(*) FROM message) - count(*)
FROM in_thread;

-- A foreign key ensures that a place or organisation exists, but not that it is of the right type.
SELECT 'persons_live_in_cities', count(*)
FROM person
JOIN place ON place.id = person.city_id
WHERE place.type <> 'city';

SELECT 'messages_come_from_countries', count(*)
FROM message
JOIN place ON place.id = message.country_id
WHERE place.type <> 'country';

SELECT 'studies_are_at_universities', count(*)
FROM study_at
JOIN organisation ON organisation.id = study_at.university_id
WHERE organisation.type <> 'university';

SELECT 'jobs_are_at_companies', count(*)
FROM work_at
JOIN organisation ON organisation.id = work_at.company_id
WHERE organisation.type <> 'company';
