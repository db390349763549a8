"""For --plans: makes a run's first calls again after it has ended, and collects their plans.

The calls come from the start of the workload's sequence, so equal runs use the same arguments.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import psycopg

from rowhop.config.models import RunOptions
from rowhop.engine.contract import Arguments, Rows, Script, Statement
from rowhop.runner import calls, plans
from rowhop.runner.job import Job
from rowhop.runner.own_queries import OwnQueries
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import ServerError
from rowhop_core.progress import Progress

_PATIENCE_S = 6
_LIMITS = {"statement_timeout": "500ms"}  # A plan takes eight calls.
_MOST_TASKS = 20_000
_TRIES = 3
"""For each operation, to find a call that works and, if it is a read, returns rows."""


@contextmanager
def afterwards(
    job: Job, own_sql: OwnQueries, dsn: str, options: RunOptions, progress: Progress
) -> Iterator[dict[str, list[str]]]:
    """The plans by operation, filled in once the block has ended without an error."""
    collected: dict[str, list[str]] = {}
    yield collected
    if not options.plans:
        return
    if job.composition or not all(statement.sql for statement in job.workload.statements):
        progress.note("No plans are saved, since an operation here is not one fixed statement.")
        return
    try:
        with database.connect(dsn, _LIMITS) as conn, conn.answering_within(_PATIENCE_S):
            conn.set_up(job.setup)
            if remark := _Replay(conn, own_sql, collected).run(job):
                progress.note(remark)
    except (Exception, KeyboardInterrupt) as error:  # Nothing here may cost the run its results.
        progress.note(f"Not all plans were collected: {str(error) or 'interrupted'}")


@dataclass
class _Replay:
    conn: Connection
    own_sql: OwnQueries
    collected: dict[str, list[str]]
    tries_left: Counter[str] = field(default_factory=Counter)
    refusal: str | None = None
    give_up_s: float = field(default_factory=lambda: time.monotonic() + _PATIENCE_S)

    def run(self, job: Job) -> str | None:
        """Returns what the user should know of the plans that are missing."""
        statements, feed = job.workload.statements, job.workload.feed(0)
        self.tries_left.update({statement.operation: _TRIES for statement in statements})
        for ticket in range(_MOST_TASKS):
            if not any(self.tries_left.values()) or not self._has_time():
                break
            if (task := feed.take(ticket, 0)) is None:
                break
            self._follow(task.script)
        # An insert that the run has made cannot be made again, which is not worth a remark.
        lacking = [
            s.operation for s in statements if s.read_only and s.operation not in self.collected
        ]
        if self.refusal or not lacking:
            return self.refusal
        return f"No plans are saved for {', '.join(lacking)}: no call succeeded soon enough."

    def _has_time(self) -> bool:
        return time.monotonic() < self.give_up_s

    def _follow(self, script: Script) -> None:
        with suppress(StopIteration):
            statement, arguments = next(script)
            if not self.tries_left[statement.operation]:
                return
            while self._has_time() and (rows := self._call(statement, arguments)) is not None:
                statement, arguments = script.send(rows)

    def _call(self, statement: Statement, arguments: Arguments) -> Rows | None:
        """Rolls it back. None if it failed."""
        name = statement.operation
        text = self.own_sql.sql.get(name, statement.sql)
        if is_wanted := self.tries_left[name] > 0:
            self.tries_left[name] -= 1
        try:
            with self.conn.transaction(force_rollback=True):
                cursor = calls.execute(self.conn, replace(statement, sql=text), arguments)
                rows = cursor.fetchall() if cursor.description else []
            if is_wanted and (rows or not statement.read_only or not self.tries_left[name]):
                self.tries_left[name] = 0
                self.collected[name] = plans.collect(self.conn, statement, text, arguments)[1]
        except ServerError as error:
            self.refusal = str(error)
        except psycopg.DatabaseError as error:
            if self.conn.broken or self.conn.closed:
                raise
            if isinstance(error, psycopg.errors.QueryCanceled):
                self.tries_left[name] = 0
            return None
        return rows
