"""Takes the kit's own SNB tables back to their state just after the load, with SQL alone."""

from functools import partial

from rowhop_core.database import Connection
from rowhop_core.progress import Steps
from rowhop_loader import bulk, manifest, upkeep
from rowhop_loader.partitions import leaves
from rowhop_loader.snb import tables
from rowhop_loader.snb.freshness import Freshness, Undone
from rowhop_loader.snb.tables import sql
from rowhop_loader.write_counts import Writes

# An author who is no member of the forum has a row that is not `bulk_loaded` either.
_ADDED = dict.fromkeys(tables.GROWING, "NOT bulk_loaded") | {
    "membership": "NOT bulk_loaded AND joined_at IS NOT NULL"
}
_RECLUSTERED = [*tables.OF_EACH_PERSON, "membership"]
"""The only tables whose loaded rows an insert updates, and so moves out of order."""
_DISORDER_ALLOWED = 0.01
"""The share of the memberships that updates may move before the table is clustered again."""


def freshness(schema: str = tables.SCHEMA) -> Freshness:
    return Freshness(schema, partial(_undo, schema), added_rows=_ADDED)


def order_warnings(conn: Connection, schema: str) -> list[str]:
    return _warnings_of(upkeep.unmarked_for_cluster(conn, schema, _RECLUSTERED))


def _warnings_of(unmarked: list[str]) -> list[str]:
    if not unmarked:
        return []
    return [
        f"No index is marked for CLUSTER on {', '.join(unmarked)}, so a reset leaves updated rows "
        "out of order. Dropping an index drops its mark; ALTER TABLE … CLUSTER ON sets it."
    ]


def _undo(
    schema: str, conn: Connection, pool: bulk.ConnectionPool, steps: Steps, thorough: bool
) -> Undone:
    with steps.timed("delete"):
        undone = _remove_added_rows(schema, conn, pool)
    memberships = manifest.require(conn, schema).rows["memberships"]
    disordered = thorough or undone.writes["membership"].updated > _DISORDER_ALLOWED * memberships
    with steps.timed("cluster"):
        unmarked = upkeep.unmarked_for_cluster(conn, schema, _RECLUSTERED)
        due = leaves(conn, schema, _RECLUSTERED if disordered else tables.OF_EACH_PERSON)
        statements = (f'CLUSTER "{leaf.name}"' for leaf in due if leaf.name not in unmarked)
        for warning in [*upkeep.cluster(pool, statements), *_warnings_of(unmarked)]:
            steps.progress.note(warning)
    return undone


def _remove_added_rows(schema: str, conn: Connection, pool: bulk.ConnectionPool) -> Undone:
    simple = [table for table in tables.GROWING if table not in ("message", "membership")]
    [(messages, posts, recounted)], *counts = pool.execute(
        [sql("reset", "remove_messages"), *(sql("reset", "remove_rows", t) for t in simple)]
    )
    removed = {"message": messages} | {t: n for t, [(n,)] in zip(simple, counts, strict=True)}
    counts = pool.execute(
        sql("reset", "remove_memberships", leaf.name)
        for leaf in leaves(conn, schema, ["membership"])
    )
    pool.execute([sql("reset", "remove_tallies")])
    kept, deleted, joins = (sum(row[column] for [row] in counts) for column in range(3))
    writes = {table: Writes(inserted=count, deleted=count) for table, count in removed.items()}
    # Each post and each join either inserted its row or updated it.
    writes["membership"] = Writes(deleted, posts + joins - deleted + recounted + kept, deleted)
    return Undone({**removed, "membership": joins}, writes)
