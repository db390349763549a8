-- IS2: a person's 10 newest messages, each with the post that began its thread and that post's
-- author. A post begins its own thread.
-- $1 the person's id

WITH RECURSIVE recent AS (
    SELECT id, coalesce(content, image_file, '') AS content, created_at, parent_id, creator_id
    FROM message
    WHERE creator_id = $1
    ORDER BY created_at DESC, id
    LIMIT 10
),
-- Each recent message and those above it. The recursion ends at the post, which has no parent.
ancestor (recent_id, id, parent_id, creator_id) AS (
    SELECT id, id, parent_id, creator_id FROM recent
    UNION ALL
    SELECT a.recent_id, parent.id, parent.parent_id, parent.creator_id
    FROM ancestor AS a
    JOIN message AS parent ON parent.id = a.parent_id
)
SELECT recent.id, recent.content, recent.created_at,
    post.id, author.id, author.first_name, author.last_name
FROM recent
JOIN ancestor AS post ON post.recent_id = recent.id AND post.parent_id IS NULL
JOIN person AS author ON author.id = post.creator_id
ORDER BY recent.created_at DESC, recent.id;
