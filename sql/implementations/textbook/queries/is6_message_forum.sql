-- IS6: the forum that holds a message's thread, and its moderator.
-- $1 the message's id

-- The message and those above it. The recursion ends at the post, which alone has a forum.
WITH RECURSIVE ancestor (parent_id, forum_id) AS (
    SELECT parent_id, forum_id FROM message WHERE id = $1
    UNION ALL
    SELECT parent.parent_id, parent.forum_id
    FROM ancestor
    JOIN message AS parent ON parent.id = ancestor.parent_id
)
SELECT forum.id, forum.title, moderator.id, moderator.first_name, moderator.last_name
FROM ancestor
JOIN forum ON forum.id = ancestor.forum_id
JOIN person AS moderator ON moderator.id = forum.moderator_id;
