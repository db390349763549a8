-- The connector takes a path as its edges, and so cannot take one of a single person.
SELECT ARRAY(
        SELECT ARRAY[path.ids[step], path.ids[step + 1]]
        FROM generate_series(1, cardinality(path.ids) - 1) AS step
    ),
    path.weight
FROM snb.ic14_weighted_paths(:person1Id, :person2Id) WITH ORDINALITY AS path (ids, weight, place)
WHERE cardinality(path.ids) > 1
ORDER BY path.place
