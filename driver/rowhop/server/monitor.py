"""Watches the server during a run, on a connection of its own. A missing metric fails nothing."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from threading import Event, Thread
from typing import Any

import psutil
import psycopg
from psycopg.conninfo import make_conninfo

from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import RowhopError

PATIENCE_S = 3
"""A watching connection that is silent for this long is given up."""
_PERIOD_S = 1.0
_SETTINGS = {"statement_timeout": "2s", "application_name": "rowhop monitor"}
_COUNTERS = {
    "wal_bytes": "SELECT pg_current_wal_insert_lsn() - '0/0'",
    "buffer_hits": "SELECT blks_hit FROM pg_stat_database WHERE datname = current_database()",
    "buffer_reads": "SELECT blks_read FROM pg_stat_database WHERE datname = current_database()",
}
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


class Monitor:
    def __init__(self, conn: Connection | None, *, local: bool) -> None:
        self.spans: list[Span] = []
        self._conn = conn
        self._postmaster = self._find_postmaster() if local else None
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
        """Running totals. The log and the CPU time are those of the whole server."""
        totals: dict[str, float | None] = {}
        for name, query in _COUNTERS.items():
            row = self._ask(query)
            totals[name] = None if row is None or row[0] is None else float(row[0])
        return totals | {"server_cpu_us": self._cpu_us()}

    def look(self) -> None:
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
        with suppress(psycopg.Error):
            return self._conn.execute(query).fetchone() if self._conn else None
        return None

    def _find_postmaster(self) -> psutil.Process | None:
        """Loopback may lead into a container, whose process ids mean others here."""
        row = self._ask(
            "SELECT pid, extract(epoch FROM backend_start) FROM pg_stat_activity"
            " WHERE pid = pg_backend_pid()"
        )
        with suppress(psutil.Error):
            if row and (backend := psutil.Process(row[0])).name().startswith("post"):
                same = abs(backend.create_time() - float(row[1])) < 5
                return backend.parent() if same else None
        return None

    def _cpu_us(self) -> float | None:
        with suppress(psutil.Error):
            if self._postmaster and self._postmaster.is_running():
                total = 0.0
                for child in self._postmaster.children():
                    with suppress(psutil.NoSuchProcess):
                        total += sum(child.cpu_times()[:2])
                return (total + sum(self._postmaster.cpu_times()[:4])) * 1e6
        return None


@contextmanager
def watching(dsn: str, *, local: bool) -> Iterator[Monitor]:
    with ExitStack() as stack:
        conn = None
        with suppress(RowhopError, psycopg.Error, OSError):
            conn = database.connect(make_conninfo(dsn, connect_timeout=PATIENCE_S), _SETTINGS)
            conn.patience_s = PATIENCE_S
            stack.callback(conn.close)
        monitor = Monitor(conn, local=local)
        monitor.look()
        with repeating(monitor.look, _PERIOD_S):
            yield monitor
        monitor.look()


@contextmanager
def repeating(work: Callable[[], None], period_s: float) -> Iterator[None]:
    """Call `work` again and again on a thread, until the block ends."""

    def repeat() -> None:
        while not stop.wait(period_s):
            work()

    stop, thread = Event(), Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
