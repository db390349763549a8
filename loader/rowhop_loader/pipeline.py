"""The steps that every load takes. The earlier data stays until the new data is complete.

with pipeline.started(dsn, "mine", options, Steps(progress)) as load, load.building() as pool:
    ...  # Create and fill the tables through the pool's connections.
    return load.publish(pool, tables, source={...}, rows={...})
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated

from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import ServerError
from rowhop_core.options import Jobs, Option
from rowhop_core.progress import Steps
from rowhop_loader import bulk, fingerprint, replacement, upkeep
from rowhop_loader.bulk import ConnectionPool
from rowhop_loader.manifest import Facts, Fingerprint, Layout, Loaded, Manifest


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    """What every load takes. A data set's own options are a subclass."""

    layout: Annotated[Layout, Option("How the large tables are stored.")] = "partitioned"
    replace: Annotated[bool, Option("Replace data that is already loaded.")] = False
    jobs: Jobs = None
    free_bytes: int | None = None
    """On the server's disk, if that is known."""

    def check_space(self, needed_bytes: float) -> None:
        """Refuse a load that clearly cannot fit. The estimate should err on the low side."""
        if self.free_bytes is not None and needed_bytes > self.free_bytes:
            raise ServerError(
                f"This load needs at least {needed_bytes / 2**30:,.2f} GiB, but the private "
                f"server's disk has {self.free_bytes / 2**30:,.2f} GiB free; data that it replaces "
                "stays until it is done. Load less, free some space, or set ROWHOP_HOME to a "
                "bigger disk."
            )


@dataclass
class Loading:
    """A load under way. `conn` holds the lock on its schema."""

    conn: Connection
    dsn: str
    schema: str
    options: LoadOptions
    steps: Steps
    earlier: Manifest | None
    """What the load will replace."""
    warnings: list[str] = field(default_factory=list)
    """Of the server. The manifest keeps them, with those that `publish` is given."""

    @property
    def scratch(self) -> str:
        """The schema in which the tables are built."""
        return replacement.scratch_name(self.schema)

    @contextmanager
    def building(self, **settings: str) -> Iterator[ConnectionPool]:
        """Connections with these settings, in a scratch schema that a failure drops."""
        with (
            replacement.scratch_schema(self.conn, self.dsn, self.schema),
            bulk.open_pool(self.dsn, self.scratch, self.options.jobs, **settings) as pool,
        ):
            yield pool

    def mark_clustered(self, pool: ConnectionPool, statements: Iterable[str]) -> None:
        for warning in upkeep.cluster(pool, statements):
            self.steps.progress.note(warning)
            self.warnings.append(warning)

    def publish(
        self,
        pool: ConnectionPool,
        tables: list[str],
        *,
        source: Facts,
        rows: Mapping[str, int],
        warnings: Sequence[str] = (),
        recipe: Facts | None = None,
        then: Callable[[Connection, Manifest], None] = lambda *_: None,
    ) -> Loaded:
        """Vacuum, analyze and checksum the tables, then put them in place with their routines.

        `then` may create more routines, or change those from the kit's `sql` folder.
        """
        checksums = settle(self.conn, pool, self.scratch, tables, self.steps)
        built = Manifest(
            layout=self.options.layout,
            loaded_at=datetime.now(UTC).isoformat(timespec="seconds"),
            source=source,
            rows=dict(rows),
            steps=self.steps.seconds,
            fingerprint=checksums,
            index_bytes=upkeep.index_bytes(self.conn, self.scratch),
            warnings=[*warnings, *self.warnings],
            recipe=recipe or {},
        )
        published = replacement.publish(
            self.conn, self.scratch, self.schema, built, then=lambda conn: then(conn, built)
        )
        return Loaded(published, time.monotonic() - self.steps.began)


@contextmanager
def started(dsn: str, schema: str, options: LoadOptions, steps: Steps) -> Iterator[Loading]:
    """Takes the lock, and refuses now what would be refused after all the work."""
    with database.exclusive(dsn, schema) as conn:
        earlier = replacement.check_target(conn, schema, may_replace=options.replace)
        yield Loading(conn, dsn, schema, options, steps, earlier)


def settle(
    conn: Connection, pool: ConnectionPool, schema: str, tables: list[str], steps: Steps
) -> Fingerprint:
    """Make freshly filled tables ready for reading; return their checksums."""
    with steps.timed("vacuum"):
        upkeep.vacuum(conn, pool, schema, tables)
    with steps.timed("analyze"):
        upkeep.analyze(conn, pool, schema, tables)
    with steps.timed("checksum"):
        return fingerprint.take(pool, schema, tables)
