"""Runs independent jobs side by side, each on a connection of its own."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from threading import Event
from typing import TypeVar

import psycopg
from psycopg.rows import TupleRow

from rowhop_core.database import Connection, connect
from rowhop_core.errors import NoConnectionFreeError

T = TypeVar("T")

# Each session may use a few times this much: a sort and several hash tables.
_SETTINGS = {
    "work_mem": "256MB",
    "maintenance_work_mem": "256MB",
    "enable_memoize": "off",
    # The jobs already keep every core busy, and cost less than parallel workers.
    "max_parallel_workers_per_gather": "0",
    "max_parallel_maintenance_workers": "0",
}


def default_jobs() -> int:
    """One more than the cores, which then have work while a job waits for the disk."""
    return min(usable_cores() + 1, 8)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def job(statement: str) -> Callable[[Connection], list[TupleRow]]:
    """A job that runs the text, and returns the rows of its last statement."""

    def fetch(conn: Connection) -> list[TupleRow]:
        cursor = conn.execute(statement)
        while cursor.nextset():
            pass
        return cursor.fetchall() if cursor.description else []

    return fetch


class ConnectionPool:
    """A fixed set of connections. The first job to fail, or an interrupt, stops the rest."""

    def __init__(self, connections: Sequence[Connection]) -> None:
        self.stopping = Event()
        self.connections = connections
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        for conn in connections:
            self._idle.put(conn)

    def __len__(self) -> int:
        return len(self.connections)

    def run(self, jobs: Iterable[Callable[[Connection], T]]) -> list[T]:
        """Start the jobs in order, and return their results in that order."""
        self.stopping.clear()
        with ThreadPoolExecutor(len(self.connections)) as threads:
            futures = []
            try:
                for work in jobs:
                    futures.append(threads.submit(self._work, work))
                for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                    future.result()
            except BaseException:
                self.stopping.set()
                running = [future for future in futures if not future.cancel()]
                while wait(running, timeout=0.05).not_done:
                    self._cancel_statements()
                raise
        return [future.result() for future in futures]

    def execute(self, statements: Iterable[str]) -> list[list[TupleRow]]:
        """Run each text as a transaction of its own; return the rows of its last statement."""
        return self.run(map(job, statements))

    def number_of(self, conn: Connection) -> int:
        return self.connections.index(conn)

    def _work(self, job: Callable[[Connection], T]) -> T:
        conn = self._idle.get()
        try:
            return job(conn)
        finally:
            self._idle.put(conn)

    def _cancel_statements(self) -> None:
        for conn in self.connections:
            with suppress(psycopg.Error):
                conn.cancel_safe(timeout=2)


@contextmanager
def open_pool(
    dsn: str, schema: str, jobs: int | None = None, **more: str
) -> Iterator[ConnectionPool]:
    """A pool whose unqualified names mean `schema`, with any more settings.

    Unless `jobs` says how many, it makes do with the connections that are free.
    """
    settings = {**_SETTINGS, "search_path": schema, **more}
    connections: list[Connection] = []
    with ExitStack() as stack:
        # Behind a pooler, an open transaction shows that each can be served at the same time.
        with ExitStack() as held:
            try:
                for _ in range(jobs or default_jobs()):
                    connections.append(stack.enter_context(connect(dsn, settings)))
                    held.enter_context(connections[-1].configured())
            except NoConnectionFreeError:
                if jobs or not connections:
                    raise
        yield ConnectionPool(connections)


# Loaders that were written for the first release, after its example, use these names.
Crew, crew = ConnectionPool, open_pool
