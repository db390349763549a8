"""Takes the kit's own SNB tables back to their state just after the load, with SQL alone."""

from functools import partial

from rowhop_core.database import Connection
from rowhop_core.progress import Steps
from rowhop_loader import bulk
from rowhop_loader.partitions import leaves
from rowhop_loader.snb import tables
from rowhop_loader.snb.freshness import Freshness
from rowhop_loader.snb.tables import sql

# The only tables whose loaded rows an insert updates, and so moves out of order.
_UPDATED = ["membership", "post_tally"]


def freshness(schema: str = tables.SCHEMA) -> Freshness:
    return Freshness(schema, partial(_undo, schema))


def _undo(schema: str, conn: Connection, pool: bulk.ConnectionPool, steps: Steps) -> dict[str, int]:
    with steps.timed("delete"):
        removed = _remove_added_rows(schema, conn, pool)
    with steps.timed("cluster"):
        pool.execute(f'CLUSTER "{leaf.name}"' for leaf in leaves(conn, schema, _UPDATED))
    return removed


def _remove_added_rows(schema: str, conn: Connection, pool: bulk.ConnectionPool) -> dict[str, int]:
    simple = [table for table in tables.GROWING if table not in ("message", "membership")]
    counts = pool.execute(
        [sql("reset", "remove_messages"), *(sql("reset", "remove_rows", t) for t in simple)]
    )
    removed = {table: rows[0][0] for table, rows in zip(["message", *simple], counts, strict=True)}
    counts = pool.execute(
        sql("reset", "remove_memberships", leaf.name)
        for leaf in leaves(conn, schema, ["membership"])
    )
    pool.execute([sql("reset", "remove_tallies")])
    return {**removed, "membership": sum(rows[0][0] for rows in counts)}
