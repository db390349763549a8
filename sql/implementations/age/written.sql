-- For the crash test: one query for each insert, with that insert's arguments. It returns no row
-- if the insert is absent, and otherwise whether all of it is there. See procedures/stored.sql.

-- INS1
SELECT person @> (
    jsonb_build_object(
        'firstName', $2::text, 'lastName', $3::text, 'gender', $4::text,
        'birthday', to_millis($5), 'creationDate', to_millis($6), 'locationIP', $7::text,
        'browserUsed', $8::text,
        'speaks', array_remove($10::text[], ''), 'email', array_remove($11::text[], '')
    )
    || edges('IS_LOCATED_IN', ARRAY[$9]) || edges('HAS_INTEREST', $12::bigint[])
    || edges('STUDY_AT', $13::bigint[], 'classYear')
    || edges('WORK_AT', $14::bigint[], 'workFrom')
)
FROM stored('Person', $1) AS person;

-- INS2
SELECT person @> edges('LIKES', ARRAY[[$2, to_millis($3)]], 'creationDate')
FROM stored('Person', $1) AS person
WHERE person @> edges('LIKES', ARRAY[$2]);

-- INS3
SELECT person @> edges('LIKES', ARRAY[[$2, to_millis($3)]], 'creationDate')
FROM stored('Person', $1) AS person
WHERE person @> edges('LIKES', ARRAY[$2]);

-- INS4
SELECT forum @> (
    jsonb_build_object('title', $2::text, 'creationDate', to_millis($3))
    || edges('HAS_MODERATOR', ARRAY[$4]) || edges('HAS_TAG', $5::bigint[])
)
FROM stored('Forum', $1) AS forum;

-- INS5
SELECT forum @> edges('HAS_MEMBER', ARRAY[[$2, to_millis($3)]], 'joinDate')
FROM stored('Forum', $1) AS forum
WHERE forum @> edges('HAS_MEMBER', ARRAY[$2]);

-- INS6
SELECT post @> (
    jsonb_strip_nulls(jsonb_build_object(
        'isPost', true, 'imageFile', nullif($2::text, ''), 'creationDate', to_millis($3),
        'locationIP', $4::text, 'browserUsed', $5::text, 'language', nullif($6::text, ''),
        'content', nullif($7::text, ''), 'length', $8
    ))
    || edges('HAS_CREATOR', ARRAY[$9]) || edges('IS_LOCATED_IN', ARRAY[$11])
    || edges('HAS_TAG', $12::bigint[])
) AND EXISTS (
    SELECT FROM stored('Forum', $10) AS forum WHERE forum @> edges('CONTAINER_OF', ARRAY[$1])
)
FROM stored('Message', $1) AS post;

-- INS7
SELECT reply @> (
    jsonb_strip_nulls(jsonb_build_object(
        'isPost', false, 'creationDate', to_millis($2), 'locationIP', $3::text,
        'browserUsed', $4::text, 'content', nullif($5::text, ''), 'length', $6
    ))
    || edges('HAS_CREATOR', ARRAY[$7]) || edges('IS_LOCATED_IN', ARRAY[$8])
    || edges('REPLY_OF', ARRAY[coalesce(nullif($9, -1), $10)]) || edges('HAS_TAG', $11::bigint[])
)
FROM stored('Message', $1) AS reply;

-- INS8
SELECT one @> edges('KNOWS', ARRAY[[$2, to_millis($3)]], 'creationDate')
    AND other @> edges('KNOWS', ARRAY[[$1, to_millis($3)]], 'creationDate')
FROM stored('Person', $1) AS one, stored('Person', $2) AS other
WHERE one @> edges('KNOWS', ARRAY[$2]) OR other @> edges('KNOWS', ARRAY[$1]);
