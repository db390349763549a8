-- INS7. SQL picks the parent that is not -1.
CREATE PROCEDURE ins7_add_comment(
    comment_id bigint, creation_date timestamptz, location_ip text, browser_used text, content text,
    length integer, author_id bigint, country_id bigint, reply_to_post_id bigint,
    reply_to_comment_id bigint, tag_ids bigint[]
)
LANGUAGE plpgsql AS $body$
DECLARE
    parent_id bigint := coalesce(nullif(reply_to_post_id, -1), reply_to_comment_id);
    args agtype := agtype_build_map(
        'id', comment_id, 'creationDate', to_millis(creation_date), 'locationIP', location_ip,
        'browserUsed', browser_used, 'content', nullif(content, ''), 'length', length,
        'authorId', author_id, 'countryId', country_id, 'parentId', parent_id
    );
BEGIN
    PERFORM FROM cypher('@schema@', $$
        MATCH (author:Person), (parent:Message), (country:Place)
        WHERE author.id = $authorId AND parent.id = $parentId AND country.id = $countryId
        CREATE (parent)<-[:REPLY_OF]-(comment:Message {
            id: $id, isPost: false, creationDate: $creationDate, locationIP: $locationIP,
            browserUsed: $browserUsed, content: $content, length: $length
        })-[:HAS_CREATOR]->(author), (comment)-[:IS_LOCATED_IN]->(country)
        RETURN 1
    $$, args) AS r (created agtype);
    IF NOT FOUND THEN
        RAISE foreign_key_violation USING MESSAGE = format(
            'there is no person %s, no message %s or no country %s', author_id, parent_id, country_id
        );
    END IF;
    IF cardinality(tag_ids) > 0 THEN
        CALL tag_message(comment_id, tag_ids);
    END IF;
END;
$body$;
