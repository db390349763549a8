"""Seeded requests for any of these reads: one task, of one call, for each."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from rowhop.engine.contract import Rows, Script, Statement, Store, Task
from rowhop_core import keyed

Adjacency: TypeAlias = Mapping[int, Sequence[Any]]
"""By vertex, the columns of its row of neighbours."""
Neighbours: TypeAlias = Callable[[str, Collection[int]], Adjacency]
"""For a step, and the vertices to take it from."""

_TICKETS_PER_BATCH = 512


@dataclass(frozen=True)
class Read:
    statement: Statement
    source_kind: str
    constants: tuple[Any, ...] = ()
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

    def perform(self, statement: Statement, arguments: Sequence[Any], store: Store) -> Rows:
        """From the database."""

    def assemble(self, statement: Statement, arguments: Sequence[Any], find: Neighbours) -> Rows:
        """The same answer, from single steps."""

    def neighbours(self, step: str, ids: Collection[int], store: Store) -> Adjacency: ...

    def first_step(self, statement: Statement) -> str: ...


@dataclass(frozen=True)
class GraphWorkload:
    """A task's mark is the size of its answer."""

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
        feed = self.feed()
        for ticket in itertools.count():
            yield self.due_us(ticket) or 0, self.reads[feed.drawn(ticket)[0]].statement.operation

    def due_us(self, ticket: int) -> int | None:
        return round(ticket * 1e6 / self.rate) if self.rate else None


class GraphFeed:
    def __init__(self, workload: GraphWorkload) -> None:
        self._workload = workload
        self._pools = [workload.sources[read.source_kind] for read in workload.reads]
        ranks = np.arange(1.0, max(map(len, self._pools)) + 1)
        self._popularity = np.cumsum(ranks**-workload.skew)
        self._batch, self._draws = -1, list[tuple[int, int, float]]()
        self._last: dict[int, tuple[int, int]] = {}

    def drawn(self, ticket: int) -> tuple[int, int, float]:
        """The read's index, the source's rank, and a uniform number."""
        batch, index = divmod(ticket, _TICKETS_PER_BATCH)
        if batch != self._batch:
            tickets = np.arange(_TICKETS_PER_BATCH) + batch * _TICKETS_PER_BATCH
            keys = keyed.derive(keyed.root(self._workload.seed, 0), tickets)
            (which, where), (chance, _) = (
                keyed.uniforms(keys),
                keyed.uniforms(keyed.derive(keys, 0)),
            )
            kinds = (which * len(self._pools)).astype(np.int64)
            sizes = np.array([len(pool) for pool in self._pools])[kinds]
            ranks = np.searchsorted(self._popularity, where * self._popularity[sizes - 1])
            self._draws = list(zip(kinds.tolist(), ranks.tolist(), chance.tolist(), strict=True))
            self._batch = batch
        return self._draws[index]

    def take(self, ticket: int, client: int = 0) -> Task:
        kind, rank, chance = self.drawn(ticket)
        if chance < self._workload.locality and client in self._last:
            kind, rank = self._last[client]
            rank = (rank + 1 + len(self._pools[kind]) // 3) % len(self._pools[kind])
        self._last[client] = kind, rank
        script = _script(self._workload.reads[kind], self._pools[kind][rank])
        return Task(script, self._workload.due_us(ticket))


def _script(read: Read, source: int) -> Script:
    rows = yield read.statement, (source, *read.constants)
    return len(rows[0][0] if read.returns_array else rows)
