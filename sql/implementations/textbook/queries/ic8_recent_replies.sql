-- IC8: the 20 newest direct replies to a person's messages, with their authors.
-- $1 the person's id

SELECT author.id, author.first_name, author.last_name,
    reply.created_at, reply.id, coalesce(reply.content, '') AS content
FROM message AS m
JOIN message AS reply ON reply.parent_id = m.id
JOIN person AS author ON author.id = reply.creator_id
WHERE m.creator_id = $1
ORDER BY reply.created_at DESC, reply.id
LIMIT 20;
