-- IC1: the 20 nearest persons with a given first name, up to three friendships away, with their
-- profiles. A university or company is an array of its name, the year and its place's name.
-- $1 the start person's id, $2 the first name

-- UNION keeps a person once for each distance, and the distance ends the recursion.
WITH RECURSIVE reached (id, distance) AS (
    SELECT $1, 0
    UNION
    SELECT k.friend_id, r.distance + 1
    FROM reached AS r
    JOIN knows AS k ON k.person_id = r.id
    WHERE r.distance < 3
),
nearest AS (
    SELECT id, min(distance) AS distance
    FROM reached
    WHERE id <> $1
    GROUP BY id
)
SELECT p.id, p.last_name, n.distance, p.birthday, p.created_at, p.gender, p.browser_used,
    p.location_ip,
    ARRAY(SELECT e.email FROM person_email AS e WHERE e.person_id = p.id) AS emails,
    ARRAY(SELECT l.language FROM person_language AS l WHERE l.person_id = p.id) AS languages,
    city.name AS city,
    ARRAY(
        SELECT ARRAY[university.name, s.class_year::text, place.name]
        FROM study_at AS s
        JOIN organisation AS university ON university.id = s.university_id
        JOIN place ON place.id = university.place_id
        WHERE s.person_id = p.id
    ) AS universities,
    ARRAY(
        SELECT ARRAY[company.name, w.work_from::text, place.name]
        FROM work_at AS w
        JOIN organisation AS company ON company.id = w.company_id
        JOIN place ON place.id = company.place_id
        WHERE w.person_id = p.id
    ) AS companies
FROM nearest AS n
JOIN person AS p ON p.id = n.id
JOIN place AS city ON city.id = p.city_id
WHERE p.first_name = $2
ORDER BY n.distance, p.last_name COLLATE "C", p.id
LIMIT 20;
