-- INS4. SQL drops repeated tags.
CREATE PROCEDURE ins4_add_forum(
    forum_id bigint, title text, creation_date timestamptz, moderator_id bigint, tag_ids bigint[]
)
LANGUAGE plpgsql AS $body$
DECLARE
    tags bigint[] := ARRAY(SELECT DISTINCT unnest(tag_ids));
    linked bigint;
    args agtype := agtype_build_map(
        'id', forum_id, 'title', title, 'creationDate', to_millis(creation_date),
        'moderatorId', moderator_id, 'tagIds', tags
    );
BEGIN
    PERFORM FROM cypher('@schema@', $$
        MATCH (moderator:Person)
        WHERE moderator.id = $moderatorId
        CREATE (:Forum {id: $id, title: $title, creationDate: $creationDate})
            -[:HAS_MODERATOR]->(moderator)
        RETURN 1
    $$, args) AS r (created agtype);
    IF NOT FOUND THEN
        RAISE foreign_key_violation USING MESSAGE = format('there is no person %s', moderator_id);
    END IF;

    IF cardinality(tags) > 0 THEN
        SELECT count(*) INTO linked
        FROM cypher('@schema@', $$
            UNWIND $tagIds AS tagId
            MATCH (forum:Forum), (tag:Tag)
            WHERE forum.id = $id AND tag.id = tagId
            CREATE (forum)-[:HAS_TAG]->(tag)
            RETURN 1
        $$, args) AS r (created agtype);
        IF linked < cardinality(tags) THEN
            RAISE foreign_key_violation USING MESSAGE = format('one of the tags %s is missing', tags);
        END IF;
    END IF;
END;
$body$;
