"""All that a workload and the engine know of each other.

A workload is one numbered sequence of tasks. Every worker process can produce the whole
sequence, and an idle client takes the next number, its ticket, from a shared counter. So tasks
start in order, and a slow one holds up only its own client.
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias


@dataclass(frozen=True, eq=False)
class Statement:
    """Fixed SQL that runs as one transaction and is timed as one operation."""

    operation: str
    category: str
    """The class of operations that its punctuality is reported with."""
    sql: str
    parameter_types: tuple[str, ...]
    read_only: bool
    must_return_row: bool = False


Rows: TypeAlias = list[tuple[Any, ...]]
Call: TypeAlias = tuple[Statement, Sequence[Any]]
Script: TypeAlias = Generator[Call, Rows, int | None]
"""Yields each call and receives its rows. A failed call ends the script. It may return a mark: a
number of its own meaning, which is summed for the operation of its last call."""


@dataclass(slots=True)
class Task:
    script: Script
    due_us: int | None = None
    """When its first call is due, on the workload's own clock; None for as soon as possible.
    Each further call is due when the one before it ends."""
    after: int = -1
    """It starts only when every awaited task up to this ticket has succeeded."""
    awaited: bool = False
    essential: bool = False
    """Whether its failure ends the run."""
    stamp: int = -1
    """A number of the workload's own that the sample of its first call carries."""


class Feed(Protocol):
    """One process's way through the sequence."""

    def take(self, ticket: int, client: int) -> Task | None:
        """The task with this ticket, or None past the end. Tickets rise, with gaps."""


class Workload(Protocol):
    """Picklable: each worker process gets a copy."""

    @property
    def statements(self) -> Sequence[Statement]: ...

    @property
    def scheduled(self) -> bool:
        """Whether tasks have due times."""

    @property
    def ordered(self) -> bool:
        """Whether any task waits for another."""

    def feed(self, process: int) -> Feed: ...

    def timetable(self) -> Iterator[tuple[int, str]]:
        """For each ticket of a scheduled workload, its due time and first operation."""


class Store(Protocol):
    """A client's own read-only connections. Each call blocks, and is a transaction."""

    @property
    def width(self) -> int: ...

    def fetch(self, statement: Statement, arguments: Sequence[Any]) -> Rows: ...

    def fetch_all(self, calls: Sequence[Call]) -> list[Rows]:
        """At most `width` calls, side by side."""

    def check(self) -> None:
        """Raise if the operation has been cancelled."""

    def close(self) -> None: ...


class Performer(Protocol):
    """One for each process. Every client calls it from a thread of its own."""

    def perform(self, statement: Statement, arguments: Sequence[Any], store: Store) -> Rows:
        """What the statement would return. A `RowhopError` ends the run."""

    def drain(self) -> Counter[str]:
        """What it has counted since the last call."""


class Composition(Protocol):
    """Answers a read-only workload's statements by other calls, timed together. Picklable."""

    @property
    def parts(self) -> Sequence[Statement]:
        """All that a performer may fetch."""

    @property
    def width(self) -> int:
        """Connections for each client."""

    def performer(self, connect: Callable[[], Store]) -> Performer:
        """`connect` is for work in the background."""
