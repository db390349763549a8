-- INS6: adds a post with its tags. An absent image file, language or content arrives as ''.
-- $1 the post's id, $2 its image file, $3 when, $4 the IP address, $5 the browser, $6 the language,
-- $7 the content, $8 its length, $9 the author's id, $10 the forum's id, $11 the country's id,
-- $12 the tags' ids

WITH new_post AS (
    INSERT INTO message (
        id, image_file, created_at, location_ip, browser_used, language, content, length,
        creator_id, forum_id, country_id
    )
    VALUES ($1, nullif($2, ''), $3, $4, $5, nullif($6, ''), nullif($7, ''), $8, $9, $10, $11)
)
INSERT INTO message_tag (message_id, tag_id)
SELECT DISTINCT $1, unnest($12);
