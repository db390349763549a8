-- IC6: the 10 tags that most often share a post with a given tag, among the posts by friends and
-- friends of friends.
-- $1 the start person's id, $2 the given tag's name

WITH nearby (id) AS (
    SELECT friend_id FROM knows WHERE person_id = $1
    UNION
    SELECT second.friend_id
    FROM knows AS first
    JOIN knows AS second ON second.person_id = first.friend_id
    WHERE first.person_id = $1 AND second.friend_id <> $1
)
SELECT other.name, count(*) AS post_count
FROM nearby
JOIN message AS post ON post.creator_id = nearby.id AND post.parent_id IS NULL
JOIN message_tag AS has_given ON has_given.message_id = post.id
JOIN tag AS given ON given.id = has_given.tag_id
JOIN message_tag AS has_other ON has_other.message_id = post.id
JOIN tag AS other ON other.id = has_other.tag_id
WHERE given.name = $2
    AND other.id <> given.id
GROUP BY other.id
ORDER BY post_count DESC, other.name COLLATE "C"
LIMIT 10;
