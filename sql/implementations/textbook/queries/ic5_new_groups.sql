-- IC5: forums that friends and friends of friends joined after an instant. The 20 in which those
-- new members wrote the most posts, at any time. A forum in which they wrote none counts too.
-- $1 the start person's id, $2 the instant

WITH nearby (id) AS (
    SELECT friend_id FROM knows WHERE person_id = $1
    UNION
    SELECT second.friend_id
    FROM knows AS first
    JOIN knows AS second ON second.person_id = first.friend_id
    WHERE first.person_id = $1 AND second.friend_id <> $1
)
SELECT forum.title, count(post.id) AS post_count
FROM nearby
JOIN membership AS member ON member.person_id = nearby.id
JOIN forum ON forum.id = member.forum_id
LEFT JOIN message AS post ON post.forum_id = member.forum_id AND post.creator_id = member.person_id
WHERE member.joined_at > $2
GROUP BY forum.id
ORDER BY post_count DESC, forum.id
LIMIT 20;
