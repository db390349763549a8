-- IC14. SQL searches from both ends as in IC13, joins the steps into paths and adds up their
-- weights. Cypher makes each step (path_steps.sql) and weighs the replies. AGE's own
-- all_shortest_paths() first copies the whole graph into memory, and again after every write.
CREATE FUNCTION shortest_paths(source bigint, target bigint) RETURNS TABLE (path bigint[])
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    near bigint[] := array_remove(ARRAY[source], NULL);
    far bigint[] := array_remove(ARRAY[target], NULL);
    near_seen bigint[] := near;
    far_seen bigint[] := far;
    met bigint[];
    -- Every step that the search has made: reached[i] is one hop beyond origins[i].
    origins bigint[];
    reached bigint[];
BEGIN
    LOOP
        IF cardinality(near) = 0 OR cardinality(far) = 0 THEN
            RETURN;
        END IF;
        met := ARRAY(SELECT unnest(near) INTERSECT SELECT unnest(far));
        EXIT WHEN cardinality(met) > 0;
        IF cardinality(near) > cardinality(far) THEN
            SELECT far, near, far_seen, near_seen INTO near, far, near_seen, far_seen;
        END IF;
        SELECT origins || array_agg(f.from_vertex), reached || array_agg(f.to_vertex),
            coalesce(array_agg(DISTINCT f.to_vertex), '{}')
        INTO origins, reached, near
        FROM friendships_of(near) AS f
        WHERE f.to_vertex NOT IN (SELECT unnest(near_seen));
        near_seen := near_seen || near;
    END LOOP;

    -- From where the searches met, each step back is a hop nearer to an end, so this stops there.
    RETURN QUERY
    WITH RECURSIVE half (vertex, beyond, middle) AS (
        SELECT m.vertex, '{}'::bigint[], m.vertex FROM unnest(met) AS m (vertex)
        UNION ALL
        SELECT step.origin, h.vertex || h.beyond, h.middle
        FROM half AS h
        JOIN unnest(origins, reached) AS step (origin, vertex) ON step.vertex = h.vertex
    )
    SELECT source || there.beyond || ARRAY(
        SELECT b.vertex
        FROM unnest(target || back.beyond) WITH ORDINALITY AS b (vertex, position)
        ORDER BY b.position DESC
        OFFSET 1
    )
    FROM half AS there
    JOIN half AS back ON back.middle = there.middle
    WHERE there.vertex = source AND back.vertex = target;
END;
$body$;

-- The weight of each of these persons' replies to each author.
CREATE FUNCTION reply_weights(vertices bigint[])
RETURNS TABLE (from_vertex bigint, to_vertex bigint, weight double precision)
LANGUAGE plpgsql STABLE SET enable_hashjoin = off AS $body$
DECLARE
    args agtype := agtype_build_map('vertices', vertices);
BEGIN
    RETURN QUERY
    SELECT r.replier, r.author::bigint, r.weight
    FROM cypher('@schema@', $$
        UNWIND $vertices AS vertex
        MATCH (replier:Person)<-[:HAS_CREATOR]-(:Message)-[:REPLY_OF]->(parent:Message)
            -[:HAS_CREATOR]->(author:Person)
        WHERE id(replier) = vertex
        RETURN vertex, id(author), sum(CASE WHEN parent.isPost = true THEN 1.0 ELSE 0.5 END)
    $$, args) AS r (replier bigint, author agtype, weight double precision);
END;
$body$;

CREATE FUNCTION person_id_of(vertex bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map('vertex', vertex);
BEGIN
    RETURN r.id
    FROM cypher('@schema@', $$
        MATCH (person:Person)
        WHERE id(person) = $vertex
        RETURN person.id
    $$, args) AS r (id bigint);
END;
$body$;

CREATE FUNCTION ic14_weighted_paths(person1_id bigint, person2_id bigint)
RETURNS TABLE (person_ids_in_path bigint[], path_weight double precision)
LANGUAGE plpgsql STABLE AS $body$
BEGIN
    RETURN QUERY
    WITH stop AS (
        SELECT p.path, s.position, s.vertex, p.path[s.position + 1] AS next_vertex
        FROM shortest_paths(person_vertex(person1_id), person_vertex(person2_id)) AS p
        CROSS JOIN unnest(p.path) WITH ORDINALITY AS s (vertex, position)
    ), replies AS (
        SELECT w.from_vertex AS replier, w.to_vertex AS author, w.weight
        FROM reply_weights(ARRAY(SELECT DISTINCT s.vertex FROM stop AS s)) AS w
    )
    SELECT array_agg(person_id_of(s.vertex) ORDER BY s.position),
        sum(coalesce(there.weight, 0) + coalesce(back.weight, 0)) AS weight
    FROM stop AS s
    LEFT JOIN replies AS there ON there.replier = s.vertex AND there.author = s.next_vertex
    LEFT JOIN replies AS back ON back.replier = s.next_vertex AND back.author = s.vertex
    GROUP BY s.path
    ORDER BY weight DESC;
END;
$body$;
