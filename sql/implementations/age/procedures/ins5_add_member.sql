-- INS5.
CREATE PROCEDURE ins5_add_member(forum_id bigint, person_id bigint, join_date timestamptz)
LANGUAGE plpgsql AS $body$
DECLARE
    args agtype := agtype_build_map(
        'forumId', forum_id, 'personId', person_id, 'joinDate', to_millis(join_date)
    );
BEGIN
    PERFORM FROM cypher('@schema@', $$
        MATCH (forum:Forum), (person:Person)
        WHERE forum.id = $forumId AND person.id = $personId
        CREATE (forum)-[:HAS_MEMBER {joinDate: $joinDate}]->(person)
        RETURN 1
    $$, args) AS r (created agtype);
    IF NOT FOUND THEN
        RAISE foreign_key_violation USING MESSAGE = format(
            'there is no forum %s or no person %s', forum_id, person_id
        );
    END IF;
END;
$body$;
