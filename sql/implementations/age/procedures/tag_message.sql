-- Gives a new post or comment its tags. SQL drops repeats.
CREATE PROCEDURE tag_message(message_id bigint, tag_ids bigint[])
LANGUAGE plpgsql AS $body$
DECLARE
    tags bigint[] := ARRAY(SELECT DISTINCT unnest(tag_ids));
    args agtype := agtype_build_map('id', message_id, 'tagIds', tags);
    linked bigint;
BEGIN
    SELECT count(*) INTO linked
    FROM cypher('@schema@', $$
        UNWIND $tagIds AS tagId
        MATCH (message:Message), (tag:Tag)
        WHERE message.id = $id AND tag.id = tagId
        CREATE (message)-[:HAS_TAG]->(tag)
        RETURN 1
    $$, args) AS r (created agtype);
    IF linked < cardinality(tags) THEN
        RAISE foreign_key_violation USING MESSAGE = format('one of the tags %s is missing', tags);
    END IF;
END;
$body$;
