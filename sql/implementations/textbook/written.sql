-- For the crash test: one query for each insert, with that insert's arguments. It returns no row
-- if the insert is absent, and otherwise whether all of it is there.

-- INS1
SELECT (first_name, last_name, gender, birthday, created_at, location_ip, browser_used, city_id)
        = ($2, $3, $4, $5, $6, $7, $8, $9)
    AND array_remove($10::text[], '')
        <@ ARRAY(SELECT language FROM person_language WHERE person_id = $1)
    AND array_remove($11::text[], '')
        <@ ARRAY(SELECT email FROM person_email WHERE person_id = $1)
    AND $12::bigint[] <@ ARRAY(SELECT tag_id FROM person_interest WHERE person_id = $1)
    AND NOT EXISTS (
        SELECT pairs[i][1], pairs[i][2]
        FROM CAST($13 AS bigint[]) AS pairs, generate_subscripts(pairs, 1) AS i
        EXCEPT
        SELECT university_id, class_year FROM study_at WHERE person_id = $1
    )
    AND NOT EXISTS (
        SELECT pairs[i][1], pairs[i][2]
        FROM CAST($14 AS bigint[]) AS pairs, generate_subscripts(pairs, 1) AS i
        EXCEPT
        SELECT company_id, work_from FROM work_at WHERE person_id = $1
    )
FROM person
WHERE id = $1;

-- INS2
SELECT created_at = $3 FROM likes WHERE person_id = $1 AND message_id = $2;

-- INS3
SELECT created_at = $3 FROM likes WHERE person_id = $1 AND message_id = $2;

-- INS4
SELECT (title, created_at, moderator_id) = ($2, $3, $4)
    AND $5::bigint[] <@ ARRAY(SELECT tag_id FROM forum_tag WHERE forum_id = $1)
FROM forum
WHERE id = $1;

-- INS5
SELECT joined_at = $3 FROM membership WHERE forum_id = $1 AND person_id = $2;

-- INS6
SELECT (
        image_file, created_at, location_ip, browser_used, language, content, length,
        creator_id, forum_id, country_id
    ) IS NOT DISTINCT FROM (
        nullif($2, ''), $3, $4, $5, nullif($6, ''), nullif($7, ''), $8, $9, $10, $11
    )
    AND $12::bigint[] <@ ARRAY(SELECT tag_id FROM message_tag WHERE message_id = $1)
FROM message
WHERE id = $1;

-- INS7
SELECT (created_at, location_ip, browser_used, content, length, creator_id, country_id, parent_id)
        IS NOT DISTINCT FROM ($2, $3, $4, nullif($5, ''), $6, $7, $8, coalesce(nullif($9, -1), $10))
    AND $11::bigint[] <@ ARRAY(SELECT tag_id FROM message_tag WHERE message_id = $1)
FROM message
WHERE id = $1;

-- INS8
SELECT count(*) FILTER (WHERE created_at = $3) = 2
FROM knows
WHERE (person_id, friend_id) IN (($1, $2), ($2, $1))
HAVING count(*) > 0;
