-- IS1: a person's profile.
-- $1 the person's id

SELECT first_name, last_name, birthday, location_ip, browser_used, city_id, gender, created_at
FROM person
WHERE id = $1;
