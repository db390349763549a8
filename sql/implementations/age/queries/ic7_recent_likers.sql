-- IC7. First the 20 latest likers; then, of the messages that each liked at that instant, the one
-- with the lowest id.
CREATE FUNCTION ic7_recent_likers(start_person_id bigint)
RETURNS TABLE (
    person_id bigint, first_name text, last_name text, like_date timestamptz, message_id bigint,
    content text, minutes_latency integer, is_new boolean
)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('personId', start_person_id);
BEGIN
    RETURN QUERY
    SELECT r.person_id, r.first_name, r.last_name, from_millis(r.like_date), r.message_id,
        r.content, r.minutes_latency, r.is_new
    FROM cypher('@schema@', $$
        MATCH (author:Person)<-[:HAS_CREATOR]-(:Message)<-[anyLike:LIKES]-(anyLiker:Person)
        WHERE author.id = $personId
        WITH anyLiker.id AS likerId, max(anyLike.creationDate) AS likedAt
        ORDER BY likedAt DESC, likerId
        LIMIT 20
        MATCH (liker:Person)-[lastLike:LIKES]->(liked:Message)-[:HAS_CREATOR]->(person:Person)
        WHERE liker.id = likerId AND lastLike.creationDate = likedAt AND person.id = $personId
        WITH person, liker, likedAt, min(liked.id) AS messageId
        MATCH (message:Message)
        WHERE message.id = messageId
        RETURN liker.id, liker.firstName, liker.lastName, likedAt, messageId,
            coalesce(message.content, message.imageFile),
            toInteger(floor((likedAt - message.creationDate) / 60000.0)),
            NOT EXISTS((person)-[:KNOWS]->(liker))
        ORDER BY likedAt DESC, liker.id
    $$, args) AS r (
        person_id bigint, first_name text, last_name text, like_date bigint, message_id bigint,
        content text, minutes_latency integer, is_new boolean
    );
END;
$body$;
