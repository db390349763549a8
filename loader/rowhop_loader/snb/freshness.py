"""Keeps track of who wrote to an implementation's tables, and verifies a reset.

A table is read in full only if the server has counted other writes to it than the kit knows of.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import psycopg

from rowhop_core.database import Connection, quoted
from rowhop_core.errors import ServerError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import bulk, fingerprint, manifest, upkeep, write_counts
from rowhop_loader.manifest import Fingerprint, Manifest, WriteCounts
from rowhop_loader.write_counts import Writes

# Vacuum leaves split index pages split, which would spare the next run those splits.
_GROWTH_ALLOWED = 1.05
_EMPTY_INDEX_BYTES = 8192
"""One of added rows always grows, and rebuilding it would read its whole table."""


@dataclass(frozen=True)
class Undone:
    removed: dict[str, int]
    """For each table, the rows that had been added since the load."""
    writes: dict[str, Writes] = field(default_factory=dict)
    """All that adding them by the kit's own routines, and removing them, takes."""


@dataclass(frozen=True)
class Freshness:
    """Each `conn` holds the kit's lock on the schema."""

    schema: str
    undo: Callable[[Connection, bulk.ConnectionPool, Steps, bool], Undone]
    """Removes the rows that were added since the load. Its last argument is `thorough`."""
    flags: str = ""
    """What follows a command in a remedy, to make it one for this schema."""
    failure: str = (
        "Rows that came with the load were changed or deleted in {tables}, and a reset can only "
        "remove added rows."
    )
    """Why a reset may not restore the tables."""
    added_rows: Mapping[str, str] = field(default_factory=dict)
    """If an index finds the rows that `undo` would remove: by table, the condition on them."""

    def reset(
        self, conn: Connection, dsn: str, steps: Steps, *, thorough: bool = True
    ) -> dict[str, int]:
        """Remove and count the rows added since the load, by anybody.

        A thorough reset reads every row and index. Another's cost follows what was written.
        """
        schema, loaded = self.schema, self._manifest(conn)
        # If this is interrupted, the next command that needs fresh data starts it again.
        self.before_writing(conn)
        with bulk.open_pool(dsn, schema) as pool:
            undone = self.undo(conn, pool, steps, thorough)
            with steps.timed("vacuum"):
                upkeep.vacuum(conn, pool, schema, list(loaded.fingerprint), thorough=thorough)
            with steps.timed("index"):
                pool.execute(
                    f"REINDEX INDEX {quoted(name)}"
                    for name, size in upkeep.index_bytes(conn, schema).items()
                    if size > (at_load := loaded.index_bytes.get(name, size)) * _GROWTH_ALLOWED
                    and (thorough or at_load > _EMPTY_INDEX_BYTES)
                )
            expected = {} if thorough else write_counts.after(loaded.write_counts, undone.writes)
            with steps.timed("checksum"):
                damaged, counts = self._verify(conn, pool, loaded, expected)
        self._note(conn, kit_wrote=False, damaged=damaged, counts=counts)
        if damaged:
            raise self._beyond_reset(damaged)
        return undone.removed

    def ensure_fresh(self, conn: Connection, dsn: str, progress: Progress) -> Manifest:
        """Undo the kit's own writes; refuse data that anybody else has written to."""
        loaded = self._manifest(conn)
        with Steps(progress).timed("checksum"):
            changed = self._changed_by_others(conn, dsn, loaded)
        if changed and loaded.damaged:
            raise self._beyond_reset(loaded.damaged)
        if changed:
            raise ServerError(
                f"Another client has written to {', '.join(changed)} since the load, so "
                "answers and latencies would not be those of this data set. "
                f"`rowhop snb reset{self.flags}` removes every row added since."
            )
        if loaded.kit_wrote:
            progress.note("An earlier rowhop command wrote to the data. Resetting it first.")
            if not (loaded.left_by_kit or loaded.added_by_kit):
                progress.note("That command was cut short, so any rows that others added go too.")
            self.reset(conn, dsn, Steps(progress), thorough=False)
        return self._manifest(conn)

    def vacuum(self, conn: Connection, dsn: str) -> None:
        with bulk.open_pool(dsn, self.schema) as pool:
            upkeep.vacuum(conn, pool, self.schema, list(self._manifest(conn).fingerprint))

    def before_writing(self, conn: Connection, *, by_kits_routines: bool = False) -> None:
        """Record that the writes which follow are the kit's own, for `ensure_fresh` to undo.

        Other SQL may write as many rows as the kit's, but other values, so no count vouches for it.
        """
        loaded = self._manifest(conn)
        counts = loaded.write_counts if by_kits_routines else {}
        self._note(conn, kit_wrote=True, damaged=loaded.damaged, counts=counts)

    def after_writing(
        self, conn: Connection, dsn: str, progress: Progress, *, hurry: bool = False
    ) -> None:
        """Record how the kit left the data, so that another client's later writes stand out.

        The next command resets even without this, so nothing here may cost the caller its results.
        """
        limits = {"lock_timeout": "2s", "statement_timeout": "5s" if hurry else "0"}
        with (
            suppress(psycopg.OperationalError, ServerError, KeyboardInterrupt),
            Steps(progress).timed("checksum"),
        ):
            loaded = self._manifest(conn)
            if self.added_rows:
                left = replace(loaded, added_by_kit=self._of_added_rows(dsn, **limits))
            else:
                left = replace(loaded, left_by_kit=self._of_all_rows(dsn, loaded, **limits))
            manifest.save(conn, self.schema, left)

    def _changed_by_others(self, conn: Connection, dsn: str, loaded: Manifest) -> list[str]:
        """A change to loaded rows after a run of the kit's may show only in the reset."""
        if loaded.added_by_kit:
            return fingerprint.differing(loaded.added_by_kit, self._of_added_rows(dsn))
        if loaded.left_by_kit:
            return fingerprint.differing(loaded.left_by_kit, self._of_all_rows(dsn, loaded))
        if loaded.kit_wrote:
            return []
        with bulk.open_pool(dsn, self.schema) as pool:
            changed, counts = self._verify(conn, pool, loaded, loaded.write_counts)
        if counts and counts != loaded.write_counts:
            manifest.save(conn, self.schema, replace(loaded, write_counts=counts))
        return changed

    def _verify(
        self, conn: Connection, pool: bulk.ConnectionPool, loaded: Manifest, expected: WriteCounts
    ) -> tuple[list[str], WriteCounts]:
        """The tables that are not as loaded, and the counts of those that are."""
        counts = write_counts.take(conn, pool, self.schema, loaded.fingerprint)
        unsure = [t for t in loaded.fingerprint if t not in counts or counts[t] != expected.get(t)]
        checksums = fingerprint.take(pool, self.schema, unsure)
        changed = fingerprint.differing(checksums, loaded.fingerprint)
        return changed, {table: own for table, own in counts.items() if table not in changed}

    def _of_all_rows(self, dsn: str, loaded: Manifest, **limits: str) -> Fingerprint:
        with bulk.open_pool(dsn, self.schema, None, **limits) as pool:
            return fingerprint.take(pool, self.schema, list(loaded.fingerprint))

    def _of_added_rows(self, dsn: str, **limits: str) -> Fingerprint:
        with bulk.open_pool(dsn, self.schema, None, enable_seqscan="off", **limits) as pool:
            return fingerprint.take(pool, self.schema, list(self.added_rows), self.added_rows)

    def _manifest(self, conn: Connection) -> Manifest:
        return manifest.require(conn, self.schema, f"rowhop snb load{self.flags}")

    def _note(
        self, conn: Connection, *, kit_wrote: bool, damaged: list[str], counts: WriteCounts
    ) -> None:
        noted = replace(self._manifest(conn), left_by_kit=None, added_by_kit=None)
        noted = replace(noted, kit_wrote=kit_wrote, damaged=damaged, write_counts=counts)
        manifest.save(conn, self.schema, noted)

    def _beyond_reset(self, damaged: list[str]) -> ServerError:
        cause = self.failure.replace("{tables}", ", ".join(damaged))
        return ServerError(f"{cause} Load again with `rowhop snb load --replace{self.flags}`.")
