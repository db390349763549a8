-- AGE makes a graph's schema itself, and a table in it for each label.
DROP SCHEMA @schema@;
SELECT create_graph('@schema@');

-- A vertex has one label, and a pattern without one searches every table. So posts and comments
-- share the label Message, and differ in the property isPost.
SELECT create_vlabel('@schema@', label::cstring)
FROM unnest(ARRAY['Place', 'Organisation', 'TagClass', 'Tag', 'Person', 'Forum', 'Message']) AS label;

SELECT create_elabel('@schema@', label::cstring)
FROM unnest(ARRAY[
    'IS_PART_OF', 'IS_SUBCLASS_OF', 'HAS_TYPE', 'IS_LOCATED_IN', 'HAS_INTEREST', 'STUDY_AT',
    'WORK_AT', 'KNOWS', 'HAS_MODERATOR', 'HAS_MEMBER', 'CONTAINER_OF', 'HAS_CREATOR', 'REPLY_OF',
    'HAS_TAG', 'LIKES'
]) AS label;

-- AGE indexes both ends of every edge. 4_indexes.sql builds wider indexes, after the rows are in.
DO $$
DECLARE
    index_name text;
BEGIN
    FOR index_name IN
        SELECT i.indexrelid::regclass
        FROM pg_index AS i
        JOIN pg_inherits AS label ON label.inhrelid = i.indrelid
        WHERE label.inhparent = '_ag_label_edge'::regclass
    LOOP
        EXECUTE 'DROP INDEX ' || index_name;
    END LOOP;
END;
$$;

-- Cypher in AGE has no dates, so times and birthdays are milliseconds since 1970.
CREATE FUNCTION to_millis(instant timestamptz) RETURNS bigint
LANGUAGE sql STABLE
RETURN (extract(epoch FROM instant) * 1000)::bigint;

CREATE FUNCTION from_millis(millis bigint) RETURNS timestamptz
LANGUAGE sql STABLE
RETURN to_timestamp(millis / 1000) + millis % 1000 * interval '1 millisecond';
