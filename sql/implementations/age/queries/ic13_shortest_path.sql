-- IC13. SQL searches from both ends, with a Cypher query for each level: see path_steps.sql. AGE's
-- own shortest_path() first copies the whole graph into memory, and again after every write.
CREATE FUNCTION ic13_shortest_path(person1_id bigint, person2_id bigint)
RETURNS TABLE (shortest_path_length integer)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    near bigint[] := array_remove(ARRAY[person_vertex(person1_id)], NULL);
    far bigint[] := array_remove(ARRAY[person_vertex(person2_id)], NULL);
    near_seen bigint[] := near;
    far_seen bigint[] := far;
    hops integer := 0;
BEGIN
    WHILE cardinality(near) > 0 AND cardinality(far) > 0 LOOP
        IF EXISTS (SELECT unnest(near) INTERSECT SELECT unnest(far)) THEN
            RETURN QUERY SELECT hops;
            RETURN;
        END IF;
        IF cardinality(near) > cardinality(far) THEN
            SELECT far, near, far_seen, near_seen INTO near, far, near_seen, far_seen;
        END IF;
        near := ARRAY(
            SELECT f.to_vertex FROM friendships_of(near) AS f EXCEPT SELECT unnest(near_seen)
        );
        near_seen := near_seen || near;
        hops := hops + 1;
    END LOOP;
    RETURN QUERY SELECT -1;
END;
$body$;
