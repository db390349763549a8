-- INS7: adds a comment with its tags.
-- $1 the comment's id, $2 when, $3 the IP address, $4 the browser, $5 the content, $6 its length,
-- $7 the author's id, $8 the country's id, $9 the id of the post that it replies to, or -1,
-- $10 the id of the comment that it replies to, or -1, $11 the tags' ids

WITH new_comment AS (
    INSERT INTO message (
        id, created_at, location_ip, browser_used, content, length, creator_id, country_id,
        parent_id
    )
    VALUES ($1, $2, $3, $4, nullif($5, ''), $6, $7, $8, coalesce(nullif($9, -1), $10))
)
INSERT INTO message_tag (message_id, tag_id)
SELECT DISTINCT $1, unnest($11);
