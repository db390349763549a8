-- IS5: a message's author.
-- $1 the message's id

SELECT author.id, author.first_name, author.last_name
FROM message AS m
JOIN person AS author ON author.id = m.creator_id
WHERE m.id = $1;
