-- INS8. A friendship is an edge in each direction.
CREATE PROCEDURE ins8_add_friendship(
    person1_id bigint, person2_id bigint, creation_date timestamptz
)
LANGUAGE plpgsql AS $body$
DECLARE
    args agtype := agtype_build_map(
        'person1Id', person1_id, 'person2Id', person2_id, 'creationDate', to_millis(creation_date)
    );
BEGIN
    PERFORM FROM cypher('@schema@', $$
        MATCH (one:Person), (other:Person)
        WHERE one.id = $person1Id AND other.id = $person2Id
        CREATE (one)-[:KNOWS {creationDate: $creationDate}]->(other),
            (other)-[:KNOWS {creationDate: $creationDate}]->(one)
        RETURN 1
    $$, args) AS r (created agtype);
    IF NOT FOUND THEN
        RAISE foreign_key_violation USING MESSAGE = format(
            'there is no person %s or no person %s', person1_id, person2_id
        );
    END IF;
END;
$body$;
