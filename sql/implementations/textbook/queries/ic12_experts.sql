-- IC12: the 20 friends with the most direct replies to posts that have a tag of a given class or
-- of any class below it, with the names of those tags.
-- $1 the person's id, $2 the class's name

-- The recursion ends at the leaves of the tree of classes.
WITH RECURSIVE subclass (id) AS (
    SELECT id FROM tag_class WHERE name = $2
    UNION
    SELECT child.id
    FROM subclass
    JOIN tag_class AS child ON child.parent_id = subclass.id
)
SELECT friend.id, friend.first_name, friend.last_name,
    array_agg(DISTINCT tag.name) AS tag_names, count(DISTINCT reply.id) AS reply_count
FROM knows AS k
JOIN person AS friend ON friend.id = k.friend_id
JOIN message AS reply ON reply.creator_id = friend.id
JOIN message AS post ON post.id = reply.parent_id AND post.parent_id IS NULL
JOIN message_tag AS mt ON mt.message_id = post.id
JOIN tag ON tag.id = mt.tag_id
WHERE k.person_id = $1
    AND tag.class_id IN (SELECT id FROM subclass)
GROUP BY friend.id
ORDER BY reply_count DESC, friend.id
LIMIT 20;
