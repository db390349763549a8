"""Runs a test's transactions side by side, and makes sure that they overlap."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from random import Random
from threading import Barrier, BrokenBarrierError, Condition, Event
from typing import Any, TypeAlias

import psycopg

from rowhop.engine.session import CONFLICTS
from rowhop_core.database import Connection
from rowhop_core.errors import ServerError
from rowhop_loader.bulk import ConnectionPool

_PATIENCE_S = 5


@dataclass
class Transaction:
    """What a test's code gets, and afterwards the record of how it went."""

    conn: Connection
    number: int
    """Counted from 1 within its role."""
    random: Random = field(default_factory=Random)
    race: "Race | None" = None
    committed: bool = False
    overlapped: bool = False
    seen: Any = None

    def run(self, statement: str, *arguments: object) -> list[tuple[Any, ...]]:
        cursor = self.conn.execute(statement, arguments or None)
        return cursor.fetchall() if cursor.description else []

    def pause(self) -> None:
        """In place of the specification's sleep: until a follower has begun and committed."""
        self.overlapped |= bool(self.race and self.race.await_follower())

    def meet(self) -> None:
        """The first two of a race without followers wait here for each other."""
        self.overlapped |= bool(self.race and self.number <= 2 and self.race.meet())


Body: TypeAlias = Callable[[Transaction], object]
"""Returns what it saw. It may raise `psycopg.Rollback`."""


@dataclass
class History:
    leaders: list[Transaction] = field(default_factory=list)
    followers: list[Transaction] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Role:
    body: Body
    count: int
    """How many transactions to run. Followers also go on for as long as a leader runs."""
    threads: int = 4


class Race:
    """One test's transactions, run side by side. None is retried."""

    def __init__(self, level: str, leaders: Role, followers: Role | None, seed: str) -> None:
        self.history = History()
        self._level, self._leaders, self._followers, self._seed = level, leaders, followers, seed
        self._leader_numbers, self._follower_numbers = itertools.count(1), itertools.count(1)
        self._progress = Condition()
        self._latest_begun = self._latest_committed = 0
        self._pair, self._opened, self._stopping = Barrier(2), Event(), Event()

    def run(self, pool: ConnectionPool) -> History:
        self._stopping = pool.stopping
        jobs = [partial(self._lead)] * self._leaders.threads
        if self._followers:
            jobs += [partial(self._follow, self._followers) for _ in range(self._followers.threads)]
        pool.run(jobs)
        return self.history

    def await_follower(self) -> bool:
        with self._progress:
            begun = self._latest_begun
            self._progress.wait_for(
                lambda: self._latest_committed > begun or self._over(), _PATIENCE_S
            )
            return self._latest_committed > begun

    def meet(self) -> bool:
        with suppress(BrokenBarrierError):
            self._pair.wait(_PATIENCE_S)
            return True
        return False

    def transact(self, transaction: Transaction, body: Body) -> None:
        conn = transaction.conn
        conn.isolation_level = psycopg.IsolationLevel[self._level.upper().replace(" ", "_")]
        try:
            with conn.transaction() as block:
                [(level,)] = transaction.run("SHOW transaction_isolation")
                if level != self._level:
                    raise ServerError(f"A transaction asked for {self._level}, but got {level}.")
                transaction.seen = body(transaction)
            transaction.committed = block.status == block.Status.COMMITTED
        except psycopg.Error as error:
            if conn.broken or self._stopping.is_set():
                raise
            if error.sqlstate not in CONFLICTS:
                self.history.errors.append(f"error {error.sqlstate}: {error.diag.message_primary}")

    def _over(self) -> bool:
        return self._stopping.is_set() or bool(self.history.errors)

    def _new(self, conn: Connection, number: int) -> Transaction:
        return Transaction(conn, number, Random(f"{self._seed} {number}"), self)

    def _lead(self, conn: Connection) -> None:
        while (number := next(self._leader_numbers)) <= self._leaders.count and not self._over():
            if number > 2 and not self._followers:
                self._opened.wait(_PATIENCE_S)  # Or they might take the first two's locks.
            self.transact(transaction := self._new(conn, number), self._leaders.body)
            self.history.leaders.append(transaction)
            if len(self.history.leaders) >= 2:
                self._opened.set()

    def _follow(self, role: Role, conn: Connection) -> None:
        while not self._over():
            with self._progress:
                number = self._latest_begun = next(self._follower_numbers)
            if number > role.count and len(self.history.leaders) >= self._leaders.count:
                break
            self.transact(transaction := self._new(conn, number), role.body)
            self.history.followers.append(transaction)
            with self._progress:
                if transaction.committed:
                    self._latest_committed = max(self._latest_committed, number)
                self._progress.notify_all()


def committed(transactions: Sequence[Transaction]) -> list[Transaction]:
    return [transaction for transaction in transactions if transaction.committed]
