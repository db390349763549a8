-- IC4: tags that a person's friends used on posts during a period and on none before it.
-- The 10 on the most posts.
-- $1 the person's id, $2 the period's start, $3 its days

SELECT tag.name, count(*) AS post_count
FROM knows AS k
JOIN message AS post ON post.creator_id = k.friend_id AND post.parent_id IS NULL
JOIN message_tag AS mt ON mt.message_id = post.id
JOIN tag ON tag.id = mt.tag_id
WHERE k.person_id = $1
    AND post.created_at < $2 + $3 * interval '24 hours'
GROUP BY tag.id
HAVING min(post.created_at) >= $2
ORDER BY post_count DESC, tag.name COLLATE "C"
LIMIT 10;
