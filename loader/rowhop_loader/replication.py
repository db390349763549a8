"""Lets a schema's rows be updated and deleted in a database that publishes all its tables."""

from rowhop_core.database import Connection

_STATEMENTS = """
SELECT format('ALTER TABLE %%s REPLICA IDENTITY %%s', c.oid::regclass, coalesce((
    SELECT 'USING INDEX ' || quote_ident(min(named.relname))
    FROM pg_index AS i
    JOIN pg_class AS named ON named.oid = i.indexrelid
    WHERE i.indrelid = c.oid AND i.indisunique AND i.indimmediate AND i.indisvalid
        AND i.indpred IS NULL AND i.indexprs IS NULL
        AND NOT EXISTS (
            SELECT FROM pg_attribute AS a
            WHERE a.attrelid = c.oid AND NOT a.attnotnull
                AND a.attnum = ANY ((i.indkey::smallint[])[0:i.indnkeyatts - 1])
        )
), 'FULL'))
FROM pg_class AS c
WHERE c.relnamespace = to_regnamespace(%s) AND c.relkind = 'r' AND c.relreplident IN ('d', 'i')
    AND NOT EXISTS (
        SELECT FROM pg_index AS i
        WHERE i.indrelid = c.oid
            AND CASE c.relreplident WHEN 'd' THEN i.indisprimary ELSE i.indisreplident END
    )
"""
_PUBLISHED_AND_NAMED = """
    AND EXISTS (SELECT FROM pg_publication WHERE puballtables)
    AND coalesce(pg_partition_root(c.oid), c.oid) IN (
        SELECT oid FROM pg_class WHERE relnamespace = c.relnamespace AND relname = ANY (%s)
    )
"""


def identify_rows(conn: Connection, schema: str) -> None:
    """Give each table without a primary key a replica identity: a unique index, or its rows."""
    _run_each(conn, _STATEMENTS, schema)


def mend(conn: Connection, schema: str, tables: list[str]) -> None:
    """The same for these tables, if they are published: an identity goes with its index."""
    _run_each(conn, _STATEMENTS + _PUBLISHED_AND_NAMED, schema, tables)


def _run_each(conn: Connection, query: str, *values: object) -> None:
    for (statement,) in conn.execute(query, values).fetchall():
        conn.execute(statement)
