-- INS2: a person likes a post.
-- $1 the person's id, $2 the post's id, $3 when

INSERT INTO likes (person_id, message_id, created_at)
VALUES ($1, $2, $3);
