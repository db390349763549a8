-- INS4: adds a forum with its tags. The moderator does not become a member.
-- $1 the forum's id, $2 its title, $3 when, $4 the moderator's id, $5 the tags' ids

WITH new_forum AS (
    INSERT INTO forum (id, title, created_at, moderator_id)
    VALUES ($1, $2, $3, $4)
)
INSERT INTO forum_tag (forum_id, tag_id)
SELECT DISTINCT $1, unnest($5);
