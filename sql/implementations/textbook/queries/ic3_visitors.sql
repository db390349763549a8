-- IC3: friends and friends of friends who wrote messages in both of two countries during a period
-- and live in neither. The 20 with the most such messages.
-- $1 the start person's id, $2 and $3 the countries' names, $4 the period's start, $5 its days

WITH nearby (id) AS (
    SELECT friend_id FROM knows WHERE person_id = $1
    UNION
    SELECT second.friend_id
    FROM knows AS first
    JOIN knows AS second ON second.person_id = first.friend_id
    WHERE first.person_id = $1 AND second.friend_id <> $1
),
visits AS (
    SELECT m.creator_id,
        count(*) FILTER (WHERE country.name = $2) AS x_count,
        count(*) FILTER (WHERE country.name = $3) AS y_count
    FROM nearby
    JOIN message AS m ON m.creator_id = nearby.id
    JOIN place AS country ON country.id = m.country_id
    WHERE country.name IN ($2, $3)
        AND m.created_at >= $4
        AND m.created_at < $4 + $5 * interval '24 hours'
    GROUP BY m.creator_id
)
SELECT p.id, p.first_name, p.last_name, v.x_count, v.y_count, v.x_count + v.y_count AS total
FROM visits AS v
JOIN person AS p ON p.id = v.creator_id
JOIN place AS city ON city.id = p.city_id
JOIN place AS home ON home.id = city.parent_id
WHERE v.x_count > 0
    AND v.y_count > 0
    AND home.name NOT IN ($2, $3)
ORDER BY total DESC, p.id
LIMIT 20;
