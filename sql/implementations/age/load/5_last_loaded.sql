-- Each label numbers its rows from a sequence, so whatever an insert adds has a higher graph id
-- than these. reset.sql relies on that.
CREATE TABLE last_loaded (label text PRIMARY KEY, id graphid NOT NULL);

INSERT INTO last_loaded (label, id)
SELECT l.relname, _graphid(
    _label_id('@schema@', l.relname), nextval(pg_get_serial_sequence(quote_ident(l.relname), 'id'))
)
FROM pg_class AS l
JOIN pg_inherits AS i ON i.inhrelid = l.oid
WHERE i.inhparent IN ('_ag_label_vertex'::regclass, '_ag_label_edge'::regclass);
