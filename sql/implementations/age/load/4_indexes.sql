-- Every edge label is indexed in both directions. With the other end and the edge's id in the
-- index, a hop that reads no property of the edge never visits its table.
DO $$
DECLARE
    label regclass;
BEGIN
    FOR label IN SELECT inhrelid FROM pg_inherits WHERE inhparent = '_ag_label_edge'::regclass LOOP
        EXECUTE format(
            'CREATE %s INDEX ON %s (start_id, end_id) INCLUDE (id)',
            -- A person can study or work at one organisation more than once.
            CASE WHEN label NOT IN ('"STUDY_AT"'::regclass, '"WORK_AT"'::regclass) THEN 'UNIQUE' END,
            label
        );
        EXECUTE format('CREATE INDEX ON %s (end_id, start_id) INCLUDE (id)', label);
    END LOOP;
END;
$$;

-- This expression is what AGE makes of `n.id` in a WHERE clause.
CREATE UNIQUE INDEX place_by_id ON "Place" (agtype_access_operator(properties, '"id"'));
CREATE UNIQUE INDEX organisation_by_id ON "Organisation" (agtype_access_operator(properties, '"id"'));
CREATE UNIQUE INDEX tag_by_id ON "Tag" (agtype_access_operator(properties, '"id"'));
CREATE UNIQUE INDEX person_by_id ON "Person" (agtype_access_operator(properties, '"id"'));
CREATE UNIQUE INDEX forum_by_id ON "Forum" (agtype_access_operator(properties, '"id"'));
CREATE UNIQUE INDEX message_by_id ON "Message" (agtype_access_operator(properties, '"id"'));

CREATE INDEX place_by_name ON "Place" (agtype_access_operator(properties, '"name"'));
CREATE INDEX tag_class_by_name ON "TagClass" (agtype_access_operator(properties, '"name"'));
CREATE INDEX tag_by_name ON "Tag" (agtype_access_operator(properties, '"name"'));
CREATE INDEX person_by_first_name ON "Person" (agtype_access_operator(properties, '"firstName"'));
CREATE INDEX message_by_date ON "Message" (agtype_access_operator(properties, '"creationDate"'));
CREATE INDEX membership_by_date
ON "HAS_MEMBER" (end_id, agtype_access_operator(properties, '"joinDate"'));
