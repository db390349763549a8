-- IC2: the 20 newest messages by a person's friends, up to and including an instant.
-- $1 the person's id, $2 the instant

SELECT friend.id, friend.first_name, friend.last_name,
    m.id, coalesce(m.content, m.image_file, '') AS content, m.created_at
FROM knows AS k
JOIN person AS friend ON friend.id = k.friend_id
JOIN message AS m ON m.creator_id = friend.id
WHERE k.person_id = $1
    AND m.created_at <= $2
ORDER BY m.created_at DESC, m.id
LIMIT 20;
