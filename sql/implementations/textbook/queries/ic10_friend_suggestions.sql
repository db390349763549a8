-- IC10: persons exactly two friendships away, born from the 21st of a month to the 21st of the
-- next. The 10 with the best score: each of their posts adds 1 if it has a tag that interests the
-- start person, and takes 1 away if not.
-- $1 the start person's id, $2 the month, from 1 to 12

WITH two_away (id) AS (
    SELECT second.friend_id
    FROM knows AS first
    JOIN knows AS second ON second.person_id = first.friend_id
    WHERE first.person_id = $1 AND second.friend_id <> $1
    EXCEPT
    SELECT friend_id FROM knows WHERE person_id = $1
)
SELECT p.id, p.first_name, p.last_name,
    (
        SELECT coalesce(sum(
            CASE WHEN EXISTS (
                SELECT
                FROM message_tag AS mt
                JOIN person_interest AS interest ON interest.tag_id = mt.tag_id
                WHERE mt.message_id = post.id AND interest.person_id = $1
            ) THEN 1 ELSE -1 END
        ), 0)
        FROM message AS post
        WHERE post.creator_id = p.id AND post.parent_id IS NULL
    ) AS score,
    p.gender, city.name AS city
FROM two_away
JOIN person AS p ON p.id = two_away.id
JOIN place AS city ON city.id = p.city_id
WHERE (extract(month FROM p.birthday) = $2 AND extract(day FROM p.birthday) >= 21)
    OR (extract(month FROM p.birthday) = $2 % 12 + 1 AND extract(day FROM p.birthday) <= 21)
ORDER BY score DESC, p.id
LIMIT 10;
