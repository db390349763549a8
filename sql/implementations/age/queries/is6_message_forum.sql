-- IS6. SQL climbs to the thread's post: see root_post.sql.
CREATE FUNCTION is6_message_forum(message_id bigint)
RETURNS TABLE (forum_id bigint, title text, moderator_id bigint, first_name text, last_name text)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('postId', root_post(message_id));
BEGIN
    RETURN QUERY
    SELECT r.forum_id, r.title, r.moderator_id, r.first_name, r.last_name
    FROM cypher('@schema@', $$
        MATCH (post:Message)<-[:CONTAINER_OF]-(forum:Forum)-[:HAS_MODERATOR]->(moderator:Person)
        WHERE post.id = $postId
        RETURN forum.id, forum.title, moderator.id, moderator.firstName, moderator.lastName
    $$, args) AS r (
        forum_id bigint, title text, moderator_id bigint, first_name text, last_name text
    );
END;
$body$;
