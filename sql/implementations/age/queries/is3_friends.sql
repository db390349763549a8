-- IS3.
CREATE FUNCTION is3_friends(start_person_id bigint)
RETURNS TABLE (person_id bigint, first_name text, last_name text, friendship_date timestamptz)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('personId', start_person_id);
BEGIN
    RETURN QUERY
    SELECT r.person_id, r.first_name, r.last_name, from_millis(r.friendship_date)
    FROM cypher('@schema@', $$
        MATCH (person:Person)-[friendship:KNOWS]->(friend:Person)
        WHERE person.id = $personId
        RETURN friend.id, friend.firstName, friend.lastName, friendship.creationDate
        ORDER BY friendship.creationDate DESC, friend.id
    $$, args) AS r (person_id bigint, first_name text, last_name text, friendship_date bigint);
END;
$body$;
