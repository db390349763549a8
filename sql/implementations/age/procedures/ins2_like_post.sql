-- INS2.
CREATE PROCEDURE ins2_like_post(person_id bigint, post_id bigint, creation_date timestamptz)
LANGUAGE plpgsql AS $body$
DECLARE
    args agtype := agtype_build_map(
        'personId', person_id, 'postId', post_id, 'creationDate', to_millis(creation_date)
    );
BEGIN
    PERFORM FROM cypher('@schema@', $$
        MATCH (person:Person), (post:Message)
        WHERE person.id = $personId AND post.id = $postId AND post.isPost = true
        CREATE (person)-[:LIKES {creationDate: $creationDate}]->(post)
        RETURN 1
    $$, args) AS r (created agtype);
    IF NOT FOUND THEN
        RAISE foreign_key_violation USING MESSAGE = format(
            'there is no person %s or no post %s', person_id, post_id
        );
    END IF;
END;
$body$;
