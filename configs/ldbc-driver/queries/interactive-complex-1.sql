-- The connector takes NULL for an empty list of affiliations.
SELECT friend_id, friend_last_name, distance_from_person, friend_birthday, friend_creation_date,
    friend_gender, friend_browser_used, friend_location_ip, friend_emails, friend_languages,
    friend_city_name, nullif(friend_universities, '{}'), nullif(friend_companies, '{}')
FROM snb.ic1_friends_by_name(:personId, :firstName)
