"""Seeded requests for any of these reads: one task, of one call, for each."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol, TypeAlias

import numpy as np

from rowhop.engine.contract import Arguments, Rows, Script, Statement, Store, Task
from rowhop_core import keyed
from rowhop_core.arrivals import due_times_us

Adjacency: TypeAlias = Mapping[int, Sequence[Any]]
"""By vertex, the columns of its row of neighbours."""
Neighbours: TypeAlias = Callable[[str, Collection[int]], Adjacency]
"""Takes a step's name and the vertices to take it from, and gives their neighbours."""

_TICKETS_PER_BATCH = 512


@dataclass(frozen=True)
class Read:
    statement: Statement
    source_kind: str
    constants: tuple[object, ...] = ()
    """Its arguments after the source."""
    returns_array: bool = True


class Reads(Protocol):
    """The ways to answer a workload's reads, which a cache chooses among. Picklable."""

    @property
    def reads(self) -> Sequence[Read]: ...

    @property
    def parts(self) -> Sequence[Statement]: ...

    @property
    def width(self) -> int: ...

    def perform(self, statement: Statement, arguments: Arguments, store: Store) -> Rows:
        """Get the answer from the database."""

    def assemble(self, statement: Statement, arguments: Arguments, find: Neighbours) -> Rows:
        """Build the same answer from single steps."""

    def neighbours(self, step: str, ids: Collection[int], store: Store) -> Adjacency: ...

    def first_step(self, statement: Statement) -> str: ...


@dataclass(frozen=True)
class GraphWorkload:
    """Each script returns the size of its answer."""

    reads: Sequence[Read]
    sources: Mapping[str, Sequence[int]]
    """By kind of vertex, most popular first."""
    seed: int
    skew: float = 0.0
    locality: float = 0.0
    """The chance that a client's request is the one that usually follows its last."""
    rate: float | None = None
    ordered = False

    @property
    def statements(self) -> Sequence[Statement]:
        return [read.statement for read in self.reads]

    @property
    def scheduled(self) -> bool:
        return self.rate is not None

    def feed(self, process: int = 0) -> "GraphFeed":
        return GraphFeed(self)

    def timetable(self) -> Iterator[tuple[int, str]]:
        for due_us, kind, _, _ in chain.from_iterable(self.ticket_batches()):
            yield due_us or 0, self.reads[kind].statement.operation

    def ticket_batches(self) -> Iterator[list[tuple[int | None, int, int, float]]]:
        """For each ticket its due time, the read's index, the source's rank, a uniform number."""
        sizes = np.array([len(self.sources[read.source_kind]) for read in self.reads])
        popularity = np.cumsum(np.arange(1.0, sizes.max() + 1) ** -self.skew)
        for batch, dues in enumerate(due_times_us(self.rate, _TICKETS_PER_BATCH)):
            tickets = np.arange(_TICKETS_PER_BATCH) + batch * _TICKETS_PER_BATCH
            keys = keyed.derive(keyed.root(self.seed, 0), tickets)
            which, where = keyed.uniforms(keys)
            chances, _ = keyed.uniforms(keyed.derive(keys, 0))
            kinds = (which * len(sizes)).astype(np.int64)
            ranks = np.searchsorted(popularity, where * popularity[sizes[kinds] - 1])
            yield list(zip(dues, kinds.tolist(), ranks.tolist(), chances.tolist(), strict=True))


class GraphFeed:
    def __init__(self, workload: GraphWorkload) -> None:
        self._workload = workload
        self._pools = [workload.sources[read.source_kind] for read in workload.reads]
        self._batches = workload.ticket_batches()
        self._first_ticket, self._batch = 0, next(self._batches)
        self._last: dict[int, tuple[int, int]] = {}

    def take(self, ticket: int, client: int = 0) -> Task:
        while (index := ticket - self._first_ticket) >= _TICKETS_PER_BATCH:
            self._first_ticket += _TICKETS_PER_BATCH
            self._batch = next(self._batches)
        due_us, kind, rank, chance = self._batch[index]
        if chance < self._workload.locality and client in self._last:
            kind, rank = self._last[client]
            rank = (rank + 1 + len(self._pools[kind]) // 3) % len(self._pools[kind])
        self._last[client] = kind, rank
        return Task(_script(self._workload.reads[kind], self._pools[kind][rank]), due_us)


def _script(read: Read, source: int) -> Script:
    rows = yield read.statement, (source, *read.constants)
    return len(rows[0][0] if read.returns_array else rows)
