-- IC12. SQL descends the tree of tag classes: see subclasses.sql.
CREATE FUNCTION ic12_experts(start_person_id bigint, tag_class_name text)
RETURNS TABLE (
    person_id bigint, first_name text, last_name text, tag_names text[], reply_count integer
)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map(
        'personId', start_person_id, 'classes', subclasses(tag_class_name)
    );
BEGIN
    RETURN QUERY
    SELECT r.person_id, r.first_name, r.last_name, to_texts(r.tag_names), r.reply_count
    FROM cypher('@schema@', $$
        MATCH (person:Person)-[:KNOWS]->(friend:Person)<-[:HAS_CREATOR]-(reply:Message)
            -[:REPLY_OF]->(post:Message)-[:HAS_TAG]->(tag:Tag)-[:HAS_TYPE]->(class:TagClass)
        WHERE person.id = $personId AND post.isPost = true AND class.id IN $classes
        WITH friend.id AS friendId, friend.firstName AS firstName, friend.lastName AS lastName,
            collect(DISTINCT tag.name) AS tagNames, count(DISTINCT id(reply)) AS replies
        RETURN friendId, firstName, lastName, tagNames, replies
        ORDER BY replies DESC, friendId
        LIMIT 20
    $$, args) AS r (
        person_id bigint, first_name text, last_name text, tag_names agtype, reply_count integer
    );
END;
$body$;
