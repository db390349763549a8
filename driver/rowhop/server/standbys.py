"""Checks the streaming standbys that reads go to, and measures how far behind they are."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from threading import Event

import psycopg

from rowhop.results import run
from rowhop.server import limits
from rowhop.server.monitor import PATIENCE_S, repeating
from rowhop_core import database
from rowhop_core.database import Connection, scalar
from rowhop_core.errors import ServerError

_PERIOD_S = 0.02
_STALLED_S = 10
_FLUSHED = "SELECT pg_current_wal_flush_lsn() - '0/0'"
_REPLAYED = "SELECT pg_last_wal_replay_lsn() - '0/0'"
_IDENTITY = ("SELECT system_identifier FROM pg_control_system()", "SELECT current_database()")


@dataclass
class Lag:
    """A standby's lag in bytes, and in seconds since the primary passed what it has replayed."""

    conn: Connection
    host: str
    port: int
    unreplayed: deque[tuple[int, float]] = field(default_factory=deque)
    sampled_s: float = field(default_factory=time.monotonic)
    samples: int = 0
    missed: int = 0
    sums: tuple[float, float] = (0, 0)
    most: tuple[float, float] = (0, 0)

    def sample(self, flushed: int, *, counted: bool) -> None:
        before_s, self.sampled_s = self.sampled_s, time.monotonic()
        if not self.unreplayed or flushed > self.unreplayed[-1][0]:
            self.unreplayed.append((flushed, (before_s + self.sampled_s) / 2))
        replayed = int(scalar(self.conn, _REPLAYED) or 0)
        while self.unreplayed and self.unreplayed[0][0] <= replayed:
            self.unreplayed.popleft()
        if counted:
            size = max(0, flushed - replayed)
            seconds = time.monotonic() - self.unreplayed[0][1] if self.unreplayed else 0.0
            self.samples += 1
            self.sums = (self.sums[0] + size, self.sums[1] + seconds)
            self.most = (max(self.most[0], size), max(self.most[1], seconds))

    def summary(self) -> run.Standby:
        size, seconds = (
            run.Lag(mean=round(total / self.samples, 4), max=round(most, 4))
            if self.samples
            else None
            for total, most in zip(self.sums, self.most, strict=True)
        )
        return run.Standby(
            host=self.host,
            port=self.port,
            samples=self.samples,
            missed_samples=self.missed,
            lag_bytes=size,
            lag_s=seconds,
        )


@contextmanager
def following(
    dsn: str, standbys: Sequence[str], clients: int, each: int, measuring: Event
) -> Iterator[list[Lag]]:
    """Waits until each has caught up. Samples count while `measuring` is set.

    The clients are dealt out in turn, and open `each` connections.
    """
    if not standbys:
        yield []
        return
    with ExitStack() as stack:
        primary, lags = stack.enter_context(database.connect(dsn)), []
        for number, standby in enumerate(standbys, start=1):
            conn = stack.enter_context(database.connect(standby))
            name = f"--read-dsn {number} ({conn.info.host}, port {conn.info.port})"
            conn.patience_s = primary.patience_s = _STALLED_S
            _check(primary, conn, name)
            limits.check_standby(conn, each * len(range(number - 1, clients, len(standbys))), name)
            lags.append(Lag(conn, conn.info.host, conn.info.port))

        for conn in (primary, *(lag.conn for lag in lags)):
            conn.patience_s = PATIENCE_S

        def sample_all() -> None:
            for lag in lags:
                try:
                    lag.sample(int(scalar(primary, _FLUSHED)), counted=measuring.is_set())
                except psycopg.Error:
                    lag.missed += measuring.is_set()

        with repeating(sample_all, _PERIOD_S):
            yield lags


def _check(primary: Connection, standby: Connection, name: str) -> None:
    if not scalar(standby, "SELECT pg_is_in_recovery()"):
        raise ServerError(f"{name} is not a standby. Name a streaming standby of the server.")
    if any(scalar(primary, query) != scalar(standby, query) for query in _IDENTITY):
        raise ServerError(f"{name} is a copy of another server or database. Name one of this one.")
    if standby.pooled:
        raise ServerError(f"{name} is behind a pooler. Name the standby itself.")
    wanted, reached, since = scalar(primary, _FLUSHED), -1, time.monotonic()
    while (replayed := scalar(standby, _REPLAYED) or 0) < wanted:
        if replayed > reached:
            reached, since = replayed, time.monotonic()
        elif time.monotonic() - since > _STALLED_S:
            raise ServerError(
                f"{name} is {wanted - replayed:,} bytes behind, and has replayed nothing for "
                f"{_STALLED_S} s. Check that it streams from the server, and is not paused."
            )
        time.sleep(0.02)
