-- INS6. SQL turns empty text into null, for which Cypher stores no property.
CREATE PROCEDURE ins6_add_post(
    post_id bigint, image_file text, creation_date timestamptz, location_ip text, browser_used text,
    language text, content text, length integer, author_id bigint, forum_id bigint,
    country_id bigint, tag_ids bigint[]
)
LANGUAGE plpgsql AS $body$
DECLARE
    args agtype := agtype_build_map(
        'id', post_id, 'imageFile', nullif(image_file, ''),
        'creationDate', to_millis(creation_date), 'locationIP', location_ip,
        'browserUsed', browser_used, 'language', nullif(language, ''),
        'content', nullif(content, ''), 'length', length, 'authorId', author_id,
        'countryId', country_id, 'forumId', forum_id
    );
BEGIN
    PERFORM FROM cypher('@schema@', $$
        MATCH (author:Person), (forum:Forum), (country:Place)
        WHERE author.id = $authorId AND forum.id = $forumId AND country.id = $countryId
        CREATE (forum)-[:CONTAINER_OF]->(post:Message {
            id: $id, isPost: true, creationDate: $creationDate, locationIP: $locationIP,
            browserUsed: $browserUsed, content: $content, length: $length, imageFile: $imageFile,
            language: $language
        })-[:HAS_CREATOR]->(author), (post)-[:IS_LOCATED_IN]->(country)
        RETURN 1
    $$, args) AS r (created agtype);
    IF NOT FOUND THEN
        RAISE foreign_key_violation USING MESSAGE = format(
            'there is no person %s, no forum %s or no country %s', author_id, forum_id, country_id
        );
    END IF;
    IF cardinality(tag_ids) > 0 THEN
        CALL tag_message(post_id, tag_ids);
    END IF;
END;
$body$;
