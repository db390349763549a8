"""The server's own counts of the rows written to tables, by anybody.

A table whose counts are what they were has not changed, which shows without reading it. The reverse
does not hold: a write that was rolled back is counted too.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import psycopg

from rowhop_core.database import Connection, scalar
from rowhop_loader.bulk import ConnectionPool
from rowhop_loader.manifest import WriteCounts

# A session hands its counts in when it ends, and at most ten seconds after it has gone idle.
_UNSETTLED = """
SELECT 1 FROM pg_stat_activity
WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> ALL (%s)
    AND (state = 'idle' AND state_change < now() - interval '15 s') IS NOT TRUE
"""
_COUNTS = """
SELECT t.name,
    md5(concat_ws(
        ' ', d.oid, pg_postmaster_start_time(), pg_stat_get_db_stat_reset_time(d.oid),
        pg_stat_get_bgwriter_stat_reset_time(),
        array_agg((c.oid, c.relfilenode) ORDER BY c.oid),
        ARRAY(SELECT (attnum, atttypid) FROM pg_attribute WHERE attrelid = root.id ORDER BY attnum)
    )),
    sum(pg_stat_get_tuples_inserted(c.oid))::bigint, sum(pg_stat_get_tuples_updated(c.oid))::bigint,
    sum(pg_stat_get_tuples_deleted(c.oid))::bigint
FROM unnest(%(tables)s::text[]) AS t (name)
CROSS JOIN LATERAL to_regclass(format('%%I.%%I', %(schema)s::text, t.name)) AS root (id)
LEFT JOIN LATERAL pg_partition_tree(root.id) AS tree ON true
JOIN pg_class AS c ON c.oid = coalesce(tree.relid, root.id) AND c.relkind <> 'p'
JOIN pg_database AS d ON d.datname = current_database()
WHERE current_setting('track_counts')::boolean
GROUP BY t.name, root.id, d.oid
HAVING bool_and(c.relkind = 'r' AND c.relam = (SELECT oid FROM pg_am WHERE amname = 'heap'))
"""


class Writes(NamedTuple):
    inserted: int = 0
    updated: int = 0
    deleted: int = 0


def take(
    conn: Connection, pool: ConnectionPool, schema: str, tables: Collection[str]
) -> WriteCounts:
    """Leaves out a table whose counts cannot be relied on, and all while another session is busy.

    Call it before reading the tables, so that a write in between shows next time.
    """
    flush = "SELECT pg_backend_pid(), pg_stat_force_next_flush()"
    with suppress(psycopg.ProgrammingError, psycopg.NotSupportedError):
        ours = [scalar(one, flush) for one in (conn, *pool.connections)]
        if not scalar(conn, _UNSETTLED, ours):
            rows = conn.execute(_COUNTS, {"schema": schema, "tables": list(tables)})
            return {row[0]: row[1:] for row in rows}
    return {}


def after(counts: WriteCounts, writes: dict[str, Writes]) -> WriteCounts:
    """What the counts would be after those writes."""
    return {
        table: (basis, inserted + more.inserted, updated + more.updated, deleted + more.deleted)
        for table, (basis, inserted, updated, deleted) in counts.items()
        for more in [writes.get(table, Writes())]
    }
