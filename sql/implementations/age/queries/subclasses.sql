-- The ids of a tag class and of all its descendants. Cypher reads the tree and SQL descends it,
-- in place of -[:IS_SUBCLASS_OF*0..]->. UNION ends the recursion.
CREATE FUNCTION subclasses(class_name text) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $body$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE class AS (
            SELECT r.id, r.name, r.parent
            FROM cypher('@schema@', $$
                MATCH (class:TagClass)
                OPTIONAL MATCH (class)-[:IS_SUBCLASS_OF]->(parent:TagClass)
                RETURN class.id, class.name, parent.id
            $$) AS r (id bigint, name text, parent bigint)
        ), descendant AS (
            SELECT c.id FROM class AS c WHERE c.name = class_name
            UNION
            SELECT c.id FROM descendant AS d JOIN class AS c ON c.parent = d.id
        )
        SELECT d.id FROM descendant AS d
    );
END;
$body$;
