-- INS3: a person likes a comment.
-- $1 the person's id, $2 the comment's id, $3 when

INSERT INTO likes (person_id, message_id, created_at)
VALUES ($1, $2, $3);
