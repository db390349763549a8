-- IS3: all of a person's friends, the newest friendship first.
-- $1 the person's id

SELECT friend.id, friend.first_name, friend.last_name, k.created_at
FROM knows AS k
JOIN person AS friend ON friend.id = k.friend_id
WHERE k.person_id = $1
ORDER BY k.created_at DESC, friend.id;
