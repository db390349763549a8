-- INS5: a person joins a forum.
-- $1 the forum's id, $2 the person's id, $3 when

INSERT INTO membership (forum_id, person_id, joined_at)
VALUES ($1, $2, $3);
