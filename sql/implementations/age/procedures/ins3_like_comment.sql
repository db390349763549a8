-- INS3.
CREATE PROCEDURE ins3_like_comment(person_id bigint, comment_id bigint, creation_date timestamptz)
LANGUAGE plpgsql AS $body$
DECLARE
    args agtype := agtype_build_map(
        'personId', person_id, 'commentId', comment_id, 'creationDate', to_millis(creation_date)
    );
BEGIN
    PERFORM FROM cypher('@schema@', $$
        MATCH (person:Person), (comment:Message)
        WHERE person.id = $personId AND comment.id = $commentId AND comment.isPost = false
        CREATE (person)-[:LIKES {creationDate: $creationDate}]->(comment)
        RETURN 1
    $$, args) AS r (created agtype);
    IF NOT FOUND THEN
        RAISE foreign_key_violation USING MESSAGE = format(
            'there is no person %s or no comment %s', person_id, comment_id
        );
    END IF;
END;
$body$;
