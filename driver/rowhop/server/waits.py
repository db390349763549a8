"""Samples what a run's sessions wait for, from pg_stat_activity."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any, NamedTuple, TypeAlias

from psycopg import sql
from psycopg.conninfo import make_conninfo

from rowhop.results.evidence import CPU

PERIOD_S = 0.125
"""The mean time between two looks."""
_MOST_STRETCHES = 1000
_LONGEST_NAME = 40
# The function behind pg_stat_activity, without the view's joins, which cost more than it does.
_LOOK = """
    SELECT state, wait_event_type || ':' || wait_event, leader_pid IS NOT NULL, left(query, {})
    FROM pg_stat_get_activity(NULL)
    WHERE starts_with(application_name, {}) AND state <> 'idle' AND pid <> pg_backend_pid()
"""

Ask: TypeAlias = Callable[[str], list[tuple[Any, ...]] | None]
"""Gives a query's rows, or None if the server did not answer."""


def session_name(usual: str) -> str:
    """An application_name that only one run's sessions have."""
    return f"{usual[:_LONGEST_NAME]} {secrets.token_hex(4)}"


def named(dsn: str, name: str) -> str:
    return make_conninfo(dsn, application_name=name)


def mark(number: int) -> str:
    """What the SQL of the operation with this number starts with, so that a sample can name it.

    The server shows only the start of a long statement, and operations may share statements.
    It is white space because a comment would switch off a hint for pg_hint_plan behind it.
    """
    return " " * number + "\t"


class Seen(NamedTuple):
    operation: str | None
    wait: str
    parallel_worker: bool


@dataclass
class Stretch:
    """Looks that followed each other."""

    start_s: float
    """Of the first, on the monotonic clock."""
    looks: int = 0
    idle_in_transaction: int = 0
    active: Counter[Seen] = field(default_factory=Counter)

    def add(self, later: "Stretch") -> "Stretch":
        self.looks += later.looks
        self.idle_in_transaction += later.idle_in_transaction
        self.active.update(later.active)
        return self


class Sampler:
    """However long the run, it keeps a bounded number of stretches."""

    def __init__(
        self, servers: Sequence[Ask], name: str, operations: Sequence[str], measuring: Event
    ) -> None:
        self.stretches: list[Stretch] = []
        self.missed_looks = 0
        self.untracked = False
        """Whether a session had track_activities off."""
        self._servers, self._measuring = servers, measuring
        self._query = sql.SQL(_LOOK).format(len(operations), name).as_string()
        self._operations = {mark(number): name for number, name in enumerate(operations)}
        self._only_operation = operations[0] if len(operations) == 1 else None
        self._looks_in_a_stretch = 1

    def look(self) -> None:
        if not self._measuring.is_set():
            return
        look = Stretch(time.monotonic(), looks=1)
        answers = [ask(self._query) for ask in self._servers]
        if None in answers:
            self.missed_looks += 1
            return
        for state, wait, parallel_worker, text in (row for rows in answers for row in rows or ()):
            if state == "active":
                start = text[: text.find("\t") + 1]
                operation = self._operations.get(start, self._only_operation)
                look.active[Seen(operation, wait or CPU, parallel_worker)] += 1
            elif state == "disabled":
                self.untracked = True
            elif state.startswith("idle in transaction"):
                look.idle_in_transaction += 1
        if self._measuring.is_set():
            self._keep(look)

    def _keep(self, look: Stretch) -> None:
        kept = self.stretches
        if kept and kept[-1].looks < self._looks_in_a_stretch:
            kept[-1].add(look)
            return
        if len(kept) == _MOST_STRETCHES:
            kept[:] = [one.add(other) for one, other in zip(kept[::2], kept[1::2], strict=True)]
            self._looks_in_a_stretch *= 2
        kept.append(look)
