"""Watches the server during a run, on a connection of its own. A missing metric fails nothing."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from random import Random
from threading import Event, Lock, Thread
from typing import Any

import psutil
import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from rowhop.server import processor, telemetry, waits
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import RowhopError

PATIENCE_S = 3
"""A watching connection that is silent for this long is given up."""
_PERIOD_S = 1.0
_SETTINGS = {"statement_timeout": "2s", "application_name": "rowhop monitor"}
_COUNTERS = {
    ("wal_bytes",): "SELECT pg_current_wal_insert_lsn() - '0/0'",
    ("buffer_hits", "buffer_reads"): (
        "SELECT blks_hit, blks_read FROM pg_stat_database WHERE datname = current_database()"
    ),
}
# Any role sees these columns of every process.
_OWNERS = """
    SELECT pid, CASE
        WHEN starts_with(application_name, {}) THEN 'run'
        WHEN datid IS NULL OR usesysid IS NULL OR pid = pg_backend_pid() THEN 'server'
        ELSE 'other client' END
    FROM pg_stat_get_activity(NULL)
"""
# Whether one is running, and a number that rises when one ends, for those too brief to be seen.
# Each gives no row where a running one cannot be seen, since its mark would then be wrong.
_ACTIVITIES = {
    # Only a role with pg_read_all_stats sees that row. A process at work has no wait event.
    "checkpoint": """
        SELECT wait_event IS DISTINCT FROM 'CheckpointerMain',
            (SELECT checkpoint_lsn - '0/0' FROM pg_control_checkpoint())
        FROM pg_stat_activity WHERE backend_type = 'checkpointer'
    """,
    # Any role sees in which database a vacuum runs.
    "vacuum": """
        SELECT EXISTS (SELECT FROM pg_stat_progress_vacuum WHERE datname = current_database()), (
            SELECT sum(pg_stat_get_vacuum_count(oid) + pg_stat_get_autovacuum_count(oid))
            FROM pg_class WHERE relkind = 'r' AND relnamespace <> 'pg_catalog'::regnamespace
        )
        WHERE current_setting('track_activities')::boolean
            AND current_setting('track_counts')::boolean
    """,
}


@dataclass
class Span:
    """When a checkpoint or a vacuum ran, on the monotonic clock, to within a second."""

    kind: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Clients:
    """The sessions whose waits are to be sampled, while `measuring` is set."""

    name: str = "rowhop"
    """Their application_name."""
    operations: Sequence[str] = ()
    measuring: Event = field(default_factory=Event)
    standbys: Sequence[Connection] = ()
    private_pooler: bool = False


class Monitor:
    def __init__(self, conn: Connection | None, clients: Clients, *, local: bool) -> None:
        self.spans: list[Span] = []
        self._conn, self._lock = conn, Lock()
        postmaster = telemetry.postmaster(conn) if conn and local else None
        self.cores = processor.Cores(postmaster)
        servers = [partial(self._rows, each) for each in (conn, *clients.standbys)]
        self.sampler = waits.Sampler(servers, clients.name, clients.operations, clients.measuring)
        self._processes = processor.ServerProcesses(postmaster) if postmaster else None
        self._processes_lock = Lock()
        self._owners_query = sql.SQL(_OWNERS).format(clients.name).as_string()
        self._poolers = processor.private_poolers() if clients.private_pooler else []
        self._ended: dict[str, Decimal] = {}
        self._open: dict[str, Span] = {}
        self._seen_s = dict.fromkeys(_ACTIVITIES, time.monotonic())
        self._first_look: list[str] | None = None
        self._last_look: list[str] = []

    @property
    def watched(self) -> list[str]:
        """The kinds of span that it could have seen, from the start to the end."""
        return [kind for kind in self._first_look or () if kind in self._last_look]

    def counters(self) -> dict[str, float | None]:
        """Running totals, always by the same names. The log and CPU are the whole server's."""
        totals: dict[str, float | None] = dict.fromkeys(processor.COUNTERS)
        for names, query in _COUNTERS.items():
            [row] = self._rows(self._conn, query) or [(None,) * len(names)]
            for name, value in zip(names, row, strict=True):
                totals[name] = None if value is None else float(value)
        with self._processes_lock:
            if self._processes and (owners := self._rows(self._conn, self._owners_query)):
                totals |= self._processes.counters(dict(owners))
        with suppress(psutil.Error):
            totals["pooler_s"] = sum(sum(pooler.cpu_times()[:2]) for pooler in self._poolers)
        return totals | self.cores.counters()

    def look(self) -> None:
        with self._processes_lock:
            if self._processes and (owners := self._rows(self._conn, self._owners_query)):
                self._processes.note_other_clients(dict(owners))
        answered = []
        for kind, query in _ACTIVITIES.items():
            if (row := self._ask(query)) is None:
                continue
            answered.append(kind)
            before_s, self._seen_s[kind] = self._seen_s[kind], time.monotonic()
            running, ended = row
            span = self._open.pop(kind, None)
            if running or ended > self._ended.get(kind, ended):
                if span is None:
                    self.spans.append(span := Span(kind, before_s, before_s))
                span.end_s, self._open[kind] = self._seen_s[kind], span
            self._ended[kind] = ended
        self._last_look = answered
        if self._first_look is None:
            self._first_look = answered

    def _ask(self, query: str) -> tuple[Any, ...] | None:
        with self._lock, suppress(psycopg.Error):
            return self._conn.execute(query).fetchone() if self._conn else None
        return None

    def _rows(self, conn: Connection | None, query: str) -> list[tuple[Any, ...]] | None:
        """One round trip even behind a pooler, since it goes without the session's settings."""
        with self._lock, suppress(psycopg.Error):
            return conn.cursor().execute(query).fetchall() if conn else None
        return None


@contextmanager
def watching(dsn: str, clients: Clients | None = None, *, local: bool) -> Iterator[Monitor]:
    with ExitStack() as stack:
        conn = None
        with suppress(RowhopError, psycopg.Error, OSError):
            conn = database.connect(make_conninfo(dsn, connect_timeout=PATIENCE_S), _SETTINGS)
            conn.patience_s = PATIENCE_S
            if not conn.pooled:  # Planning its queries would cost more than running them.
                conn.prepare_threshold = 0
            stack.callback(conn.close)
        monitor = Monitor(conn, clients or Clients(), local=local)
        monitor.look()
        with (
            repeating(monitor.look, _PERIOD_S),
            repeating(monitor.sampler.look, waits.PERIOD_S, Random()),
        ):
            yield monitor
        monitor.look()


@contextmanager
def repeating(
    work: Callable[[], None], period_s: float, jitter: Random | None = None
) -> Iterator[None]:
    """Call `work` again and again on a thread, until the block ends.

    With `jitter` the pauses vary, so that they cannot fall into step with what is watched.
    """

    def repeat() -> None:
        while not stop.wait(jitter.uniform(0, 2 * period_s) if jitter else period_s):
            work()

    stop, thread = Event(), Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
