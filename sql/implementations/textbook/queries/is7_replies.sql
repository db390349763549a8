-- IS7: all direct replies to a message, the newest first, each with its author and whether that
-- person is a friend of the message's author.
-- $1 the message's id

SELECT reply.id, coalesce(reply.content, '') AS content, reply.created_at,
    author.id, author.first_name, author.last_name,
    EXISTS (
        SELECT FROM knows AS k WHERE k.person_id = m.creator_id AND k.friend_id = author.id
    ) AS is_friend
FROM message AS m
JOIN message AS reply ON reply.parent_id = m.id
JOIN person AS author ON author.id = reply.creator_id
WHERE m.id = $1
ORDER BY reply.created_at DESC, author.id, reply.id;
