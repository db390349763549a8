-- IS4: a message's text, or the file name of a photo, and when it was written.
-- $1 the message's id

SELECT coalesce(content, image_file, '') AS content, created_at
FROM message
WHERE id = $1;
