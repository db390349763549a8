-- Turn Cypher's lists into the arrays that the operations return.
CREATE FUNCTION to_texts(list agtype) RETURNS text[]
LANGUAGE sql IMMUTABLE
RETURN ARRAY(SELECT jsonb_array_elements_text(list::jsonb));

CREATE FUNCTION to_triples(list agtype) RETURNS text[]
LANGUAGE sql IMMUTABLE
RETURN ARRAY(
    SELECT ARRAY[item ->> 0, item ->> 1, item ->> 2] FROM jsonb_array_elements(list::jsonb) AS item
);
