"""Takes the SNB tables back to their state just after the load, with SQL alone."""

from contextlib import suppress
from dataclasses import replace

import psycopg

from rowhop_core.database import Connection
from rowhop_core.errors import ServerError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import bulk, fingerprint, manifest, upkeep
from rowhop_loader.manifest import Fingerprint, Manifest
from rowhop_loader.partitions import leaves
from rowhop_loader.snb import tables
from rowhop_loader.snb.tables import SCHEMA, sql

# Vacuum leaves split index pages split, which would spare the next run those splits.
_INDEX_GROWTH_ALLOWED = 1.05
# The only tables whose loaded rows an insert updates, and so moves out of order.
_UPDATED = ["membership", "post_tally"]


def reset(conn: Connection, dsn: str, steps: Steps) -> dict[str, int]:
    """Remove and count the rows added since the load, by anybody. `conn` holds the kit's lock."""
    loaded = manifest.require(conn, SCHEMA)
    # If this is interrupted, the next command that needs fresh data starts it again.
    before_writing(conn)
    with bulk.open_pool(dsn, SCHEMA) as pool:
        with steps.timed("delete"):
            removed = _remove_added_rows(conn, pool)
        with steps.timed("cluster"):
            pool.execute(f'CLUSTER "{leaf.name}"' for leaf in leaves(conn, SCHEMA, _UPDATED))
        with steps.timed("vacuum"):
            upkeep.vacuum(conn, pool, SCHEMA, tables.ALL)
        with steps.timed("index"):
            pool.execute(
                f'REINDEX INDEX "{name}"'
                for name, size in upkeep.index_bytes(conn, SCHEMA).items()
                if size > loaded.index_bytes.get(name, size) * _INDEX_GROWTH_ALLOWED
            )
        with steps.timed("checksum"):
            checksums = fingerprint.take(pool, SCHEMA, tables.ALL)
    damaged = fingerprint.differing(loaded.fingerprint, checksums)
    manifest.save(conn, SCHEMA, replace(loaded, kit_wrote=False, left_by_kit=None, damaged=damaged))
    if damaged:
        raise _beyond_reset(damaged)
    return removed


def _beyond_reset(damaged: list[str]) -> ServerError:
    return ServerError(
        f"Rows that came with the load were changed or deleted in {', '.join(damaged)}, and a "
        "reset can only remove added rows. Load again with `rowhop snb load --replace`."
    )


def _remove_added_rows(conn: Connection, pool: bulk.ConnectionPool) -> dict[str, int]:
    simple = [table for table in tables.GROWING if table not in ("message", "membership")]
    counts = pool.execute(
        [sql("reset", "remove_messages"), *(sql("reset", "remove_rows", t) for t in simple)]
    )
    removed = {table: rows[0][0] for table, rows in zip(["message", *simple], counts, strict=True)}
    counts = pool.execute(
        sql("reset", "remove_memberships", leaf.name)
        for leaf in leaves(conn, SCHEMA, ["membership"])
    )
    pool.execute([sql("reset", "remove_tallies")])
    return {**removed, "membership": sum(rows[0][0] for rows in counts)}


def ensure_fresh(conn: Connection, dsn: str, progress: Progress) -> Manifest:
    """Undo the kit's own writes; refuse data that anybody else has written to."""
    loaded = manifest.require(conn, SCHEMA)
    if not loaded.kit_wrote or loaded.left_by_kit:
        checksums = _fingerprint(dsn, progress)
        if changed := fingerprint.differing(loaded.left_by_kit or loaded.fingerprint, checksums):
            if loaded.damaged:
                raise _beyond_reset(loaded.damaged)
            raise ServerError(
                f"Another client has written to {', '.join(changed)} since the load, so answers "
                "and latencies would not be those of this data set. `rowhop snb reset` removes "
                "every row added since."
            )
    if loaded.kit_wrote:
        progress.note("An earlier rowhop command wrote to the data. Resetting it first.")
        if not loaded.left_by_kit:
            progress.note("That command was cut short, so any rows that others added go too.")
        reset(conn, dsn, Steps(progress))
    return manifest.require(conn, SCHEMA)


def before_writing(conn: Connection) -> None:
    """Record that the writes which follow are the kit's own, for `ensure_fresh` to undo."""
    loaded = manifest.require(conn, SCHEMA)
    manifest.save(conn, SCHEMA, replace(loaded, kit_wrote=True, left_by_kit=None))


def after_writing(conn: Connection, dsn: str, progress: Progress, *, hurry: bool = False) -> None:
    """Record how the kit left the data, so that another client's later writes stand out.

    The next command resets even without this, so nothing here may cost the caller its results.
    """
    limits = {"lock_timeout": "2s", "statement_timeout": "5s" if hurry else "0"}
    with suppress(psycopg.OperationalError, ServerError, KeyboardInterrupt):
        left = _fingerprint(dsn, progress, **limits)
        manifest.save(conn, SCHEMA, replace(manifest.require(conn, SCHEMA), left_by_kit=left))


def _fingerprint(dsn: str, progress: Progress, **limits: str) -> Fingerprint:
    with Steps(progress).timed("checksum"), bulk.open_pool(dsn, SCHEMA, None, **limits) as pool:
        return fingerprint.take(pool, SCHEMA, tables.ALL)
