-- For written.sql: a vertex's properties, and under each label of edge that leaves it, a list of
-- those edges' properties with the id of their far end. It reads AGE's tables in plain SQL.
CREATE FUNCTION stored(label text, vertex_id bigint) RETURNS SETOF jsonb
LANGUAGE sql STABLE AS $$
    SELECT v.properties::jsonb || coalesce((
        SELECT jsonb_object_agg(by_label.name, by_label.edges)
        FROM (
            SELECT l.relname AS name, jsonb_agg(
                e.properties::jsonb || jsonb_build_object('id', far.properties::jsonb -> 'id')
            ) AS edges
            FROM _ag_label_edge AS e
            JOIN _ag_label_vertex AS far ON far.id = e.end_id
            JOIN pg_class AS l ON l.oid = e.tableoid
            WHERE e.start_id = v.id
            GROUP BY l.relname
        ) AS by_label
    ), '{}')
    FROM _ag_label_vertex AS v
    WHERE v.tableoid = quote_ident(label)::regclass
        AND agtype_access_operator(v.properties, '"id"') = vertex_id::agtype
$$;

-- The edges of one label to these ids, as stored() lists them. With a property's name, the ids
-- come in pairs with that property's value.
CREATE FUNCTION edges(label text, ids bigint[], property text DEFAULT NULL) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_strip_nulls(jsonb_build_object(label, jsonb_agg(
        CASE WHEN property IS NULL THEN jsonb_build_object('id', ids[i])
        ELSE jsonb_build_object('id', ids[i][1], property, ids[i][2]) END
    )))
    FROM generate_subscripts(ids, 1) AS i
$$;
