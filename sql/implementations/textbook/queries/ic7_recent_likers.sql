-- IC7: the 20 persons who most recently liked a person's messages, each with their latest like,
-- the whole minutes from the message to that like, and whether they are not a friend.
-- $1 the id of the messages' author

WITH latest AS (
    SELECT DISTINCT ON (l.person_id)
        l.person_id, l.created_at AS liked_at, m.id AS message_id, m.created_at AS written_at,
        coalesce(m.content, m.image_file, '') AS content
    FROM message AS m
    JOIN likes AS l ON l.message_id = m.id
    WHERE m.creator_id = $1
    ORDER BY l.person_id, l.created_at DESC, m.id
)
SELECT liker.id, liker.first_name, liker.last_name,
    latest.liked_at, latest.message_id, latest.content,
    floor(extract(epoch FROM latest.liked_at - latest.written_at) / 60)::integer AS minutes,
    NOT EXISTS (SELECT FROM knows AS k WHERE k.person_id = $1 AND k.friend_id = liker.id) AS is_new
FROM latest
JOIN person AS liker ON liker.id = latest.person_id
ORDER BY latest.liked_at DESC, liker.id
LIMIT 20;
