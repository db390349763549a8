-- IC4. SQL sorts and cuts the result, since Cypher would order names by the database's collation.
CREATE FUNCTION ic4_new_topics(
    start_person_id bigint, start_date timestamptz, duration_days integer
)
RETURNS TABLE (tag_name text, post_count integer)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map(
        'personId', start_person_id, 'startDate', to_millis(start_date),
        'endDate', to_millis(start_date) + duration_days * 86400000::bigint
    );
BEGIN
    RETURN QUERY
    SELECT r.tag_name, r.post_count
    FROM cypher('@schema@', $$
        MATCH (person:Person)-[:KNOWS]->(:Person)<-[:HAS_CREATOR]-(post:Message)-[:HAS_TAG]->(tag:Tag)
        WHERE person.id = $personId AND post.isPost = true AND post.creationDate < $endDate
        WITH tag.name AS name, count(*) AS posts, min(post.creationDate) AS firstUse
        WHERE firstUse >= $startDate
        RETURN name, posts
    $$, args) AS r (tag_name text, post_count integer)
    ORDER BY r.post_count DESC, r.tag_name COLLATE "C"
    LIMIT 10;
END;
$body$;
