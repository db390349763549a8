-- IC6. SQL sorts and cuts the result, since Cypher would order names by the database's collation.
CREATE FUNCTION ic6_related_tags(start_person_id bigint, given_tag_name text)
RETURNS TABLE (tag_name text, post_count integer)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('personId', start_person_id, 'tagName', given_tag_name);
BEGIN
    RETURN QUERY
    SELECT r.tag_name, r.post_count
    FROM cypher('@schema@', $$
        MATCH (given:Tag)<-[:HAS_TAG]-(post:Message)-[:HAS_CREATOR]->(author:Person), (person:Person)
        WHERE given.name = $tagName AND post.isPost = true
            AND person.id = $personId AND id(author) <> id(person)
            AND (
                EXISTS((person)-[:KNOWS]->(author))
                OR EXISTS((person)-[:KNOWS]->(:Person)-[:KNOWS]->(author))
            )
        WITH DISTINCT id(post) AS postVertex
        MATCH (tagged:Message)-[:HAS_TAG]->(other:Tag)
        WHERE id(tagged) = postVertex AND other.name <> $tagName
        RETURN other.name, count(*)
    $$, args) AS r (tag_name text, post_count integer)
    ORDER BY r.post_count DESC, r.tag_name COLLATE "C"
    LIMIT 10;
END;
$body$;
