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
    forms: tuple["Statement", ...] = ()
    """If its SQL depends on its arguments, as on their partition: a statement for each case. A
    script yields one of those in its place. They differ in nothing but `sql` and `form`."""
    form: int = 0
    """Its place among such forms."""


Rows: TypeAlias = list[tuple[Any, ...]]
Arguments: TypeAlias = Sequence[Any]
"""The values of a call, which come from parameter files and from earlier rows."""
Call: TypeAlias = tuple[Statement, Arguments]
Script: TypeAlias = Generator[Call, Rows, int | None]
"""A script yields each call and receives its rows. A failed call ends it. It may return a number,
such as the size of its answer, which is added to the `marks` of its last call's operation."""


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
    """Any number that listeners should get with its first call, such as its time in the data."""


class Feed(Protocol):
    """One process's way through the sequence."""

    def take(self, ticket: int, client: int) -> Task | None:
        """The task with this ticket, or None past the end. Tickets rise, with gaps."""


class Workload(Protocol):
    """A workload must be picklable, since each worker process gets a copy."""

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

    def fetch(self, statement: Statement, arguments: Arguments) -> Rows: ...

    def fetch_all(self, calls: Sequence[Call]) -> list[Rows]:
        """Make at most `width` calls side by side."""

    def check(self) -> None:
        """Raise if the operation has been cancelled."""

    def close(self) -> None: ...


class Performer(Protocol):
    """Each process has one performer, which every client calls from a thread of its own."""

    def perform(self, statement: Statement, arguments: Arguments, store: Store) -> Rows:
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
        """How many connections each client needs."""

    def performer(self, connect: Callable[[], Store]) -> Performer:
        """The performer may call `connect` to get connections for work in the background."""
