-- IC11: the 10 earliest jobs that friends and friends of friends began before a year, at companies
-- in a given country.
-- $1 the start person's id, $2 the country's name, $3 the year

WITH nearby (id) AS (
    SELECT friend_id FROM knows WHERE person_id = $1
    UNION
    SELECT second.friend_id
    FROM knows AS first
    JOIN knows AS second ON second.person_id = first.friend_id
    WHERE first.person_id = $1 AND second.friend_id <> $1
)
SELECT p.id, p.first_name, p.last_name, company.name AS company, job.work_from
FROM nearby
JOIN person AS p ON p.id = nearby.id
JOIN work_at AS job ON job.person_id = p.id
JOIN organisation AS company ON company.id = job.company_id
JOIN place AS country ON country.id = company.place_id
WHERE country.name = $2
    AND job.work_from < $3
ORDER BY job.work_from, p.id, company.name COLLATE "C" DESC
LIMIT 10;
