"""Keeps track of who wrote to an implementation's tables, and verifies a reset by checksums."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import psycopg

from rowhop_core.database import Connection, quoted
from rowhop_core.errors import ServerError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import bulk, fingerprint, manifest, upkeep
from rowhop_loader.manifest import Fingerprint, Manifest

# Vacuum leaves split index pages split, which would spare the next run those splits.
_INDEX_GROWTH_ALLOWED = 1.05


@dataclass(frozen=True)
class Freshness:
    """Each `conn` holds the kit's lock on the schema."""

    schema: str
    undo: Callable[[Connection, bulk.ConnectionPool, Steps], dict[str, int]]
    """Removes the rows that were added since the load, and counts them for each table."""
    flags: str = ""
    """What follows a command in a remedy, to make it one for this schema."""
    failure: str = (
        "Rows that came with the load were changed or deleted in {tables}, and a reset can only "
        "remove added rows."
    )
    """Why a reset may not restore the tables."""

    def reset(self, conn: Connection, dsn: str, steps: Steps) -> dict[str, int]:
        """Remove and count the rows added since the load, by anybody."""
        schema, loaded = self.schema, self._manifest(conn)
        # If this is interrupted, the next command that needs fresh data starts it again.
        self.before_writing(conn)
        with bulk.open_pool(dsn, schema) as pool:
            removed = self.undo(conn, pool, steps)
            with steps.timed("vacuum"):
                upkeep.vacuum(conn, pool, schema, list(loaded.fingerprint))
            with steps.timed("index"):
                pool.execute(
                    f"REINDEX INDEX {quoted(name)}"
                    for name, size in upkeep.index_bytes(conn, schema).items()
                    if size > loaded.index_bytes.get(name, size) * _INDEX_GROWTH_ALLOWED
                )
            with steps.timed("checksum"):
                checksums = fingerprint.take(pool, schema, list(loaded.fingerprint))
        damaged = fingerprint.differing(loaded.fingerprint, checksums)
        self._note(conn, kit_wrote=False, damaged=damaged)
        if damaged:
            raise self._beyond_reset(damaged)
        return removed

    def ensure_fresh(self, conn: Connection, dsn: str, progress: Progress) -> Manifest:
        """Undo the kit's own writes; refuse data that anybody else has written to."""
        loaded = self._manifest(conn)
        if not loaded.kit_wrote or loaded.left_by_kit:
            checksums = self._checksums(dsn, loaded, progress)
            if changed := fingerprint.differing(
                loaded.left_by_kit or loaded.fingerprint, checksums
            ):
                if loaded.damaged:
                    raise self._beyond_reset(loaded.damaged)
                raise ServerError(
                    f"Another client has written to {', '.join(changed)} since the load, so "
                    "answers and latencies would not be those of this data set. "
                    f"`rowhop snb reset{self.flags}` removes every row added since."
                )
        if loaded.kit_wrote:
            progress.note("An earlier rowhop command wrote to the data. Resetting it first.")
            if not loaded.left_by_kit:
                progress.note("That command was cut short, so any rows that others added go too.")
            self.reset(conn, dsn, Steps(progress))
        return self._manifest(conn)

    def vacuum(self, conn: Connection, dsn: str) -> None:
        with bulk.open_pool(dsn, self.schema) as pool:
            upkeep.vacuum(conn, pool, self.schema, list(self._manifest(conn).fingerprint))

    def before_writing(self, conn: Connection) -> None:
        """Record that the writes which follow are the kit's own, for `ensure_fresh` to undo."""
        self._note(conn, kit_wrote=True, damaged=self._manifest(conn).damaged)

    def after_writing(
        self, conn: Connection, dsn: str, progress: Progress, *, hurry: bool = False
    ) -> None:
        """Record how the kit left the data, so that another client's later writes stand out.

        The next command resets even without this, so nothing here may cost the caller its results.
        """
        limits = {"lock_timeout": "2s", "statement_timeout": "5s" if hurry else "0"}
        with suppress(psycopg.OperationalError, ServerError, KeyboardInterrupt):
            loaded = self._manifest(conn)
            left = self._checksums(dsn, loaded, progress, **limits)
            manifest.save(conn, self.schema, replace(loaded, left_by_kit=left))

    def _manifest(self, conn: Connection) -> Manifest:
        return manifest.require(conn, self.schema, f"rowhop snb load{self.flags}")

    def _note(self, conn: Connection, *, kit_wrote: bool, damaged: list[str]) -> None:
        noted = replace(self._manifest(conn), kit_wrote=kit_wrote, damaged=damaged)
        manifest.save(conn, self.schema, replace(noted, left_by_kit=None))

    def _checksums(
        self, dsn: str, loaded: Manifest, progress: Progress, **limits: str
    ) -> Fingerprint:
        timed = Steps(progress).timed("checksum")
        with timed, bulk.open_pool(dsn, self.schema, None, **limits) as pool:
            return fingerprint.take(pool, self.schema, list(loaded.fingerprint))

    def _beyond_reset(self, damaged: list[str]) -> ServerError:
        cause = self.failure.replace("{tables}", ", ".join(damaged))
        return ServerError(f"{cause} Load again with `rowhop snb load --replace{self.flags}`.")
