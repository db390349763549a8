-- INS8: two persons become friends.
-- $1 and $2 the persons' ids, $3 when

INSERT INTO knows (person_id, friend_id, created_at)
VALUES ($1, $2, $3), ($2, $1, $3);
