-- IC9: the 20 newest messages by friends and friends of friends, strictly before an instant.
-- $1 the start person's id, $2 the instant

WITH nearby (id) AS (
    SELECT friend_id FROM knows WHERE person_id = $1
    UNION
    SELECT second.friend_id
    FROM knows AS first
    JOIN knows AS second ON second.person_id = first.friend_id
    WHERE first.person_id = $1 AND second.friend_id <> $1
)
SELECT author.id, author.first_name, author.last_name,
    m.id, coalesce(m.content, m.image_file, '') AS content, m.created_at
FROM nearby
JOIN person AS author ON author.id = nearby.id
JOIN message AS m ON m.creator_id = author.id
WHERE m.created_at < $2
ORDER BY m.created_at DESC, m.id
LIMIT 20;
