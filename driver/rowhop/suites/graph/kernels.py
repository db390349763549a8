"""The four SSCA-style kernels: their calls, and the same answers from lists of edges."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

from rowhop.engine.contract import Arguments, Rows, Statement, Store
from rowhop.suites.graph.options import SscaOptions
from rowhop.suites.graph.workload import Adjacency, Neighbours, Read

NAMES = ("K1", "K2", "K3", "K4")
SOURCE_KIND = "vertex"
SOURCES = "(SELECT DISTINCT source FROM ssca.edge) AS vertex (id)"
"""A vertex without edges would make any kernel look fast."""
_OUT = "out"
_NEIGHBOURS = Statement("neighbours", "", "SELECT * FROM ssca.neighbours($1)", ("int8[]",), True)


@dataclass(frozen=True)
class Kernels:
    """The chosen kernels, as the `Reads` of a workload."""

    selected: Sequence[str]
    options: SscaOptions
    width = 1

    @property
    def reads(self) -> Sequence[Read]:
        options = self.options
        every = [
            _read("k1_heavy_frontier", options.hops, options.min_weight),
            _read("k2_subgraph", options.hops),
            _read("k3_reachable", options.budget),
            _read("k4_centrality", options.hops),
        ]
        return [read for read in every if read.statement.operation in self.selected]

    @property
    def parts(self) -> Sequence[Statement]:
        return [*(read.statement for read in self.reads), _NEIGHBOURS]

    def perform(self, statement: Statement, arguments: Arguments, store: Store) -> Rows:
        return store.fetch(statement, arguments)

    def assemble(self, statement: Statement, arguments: Arguments, find: Neighbours) -> Rows:
        return _ASSEMBLED[statement.operation](find, *arguments)

    def neighbours(self, step: str, ids: Collection[int], store: Store) -> Adjacency:
        return {row[0]: row[1:] for row in store.fetch(_NEIGHBOURS, ([*ids],))}

    def first_step(self, statement: Statement) -> str:
        return _OUT


def _read(routine: str, *constants: int) -> Read:
    types = ("int8", *("int4" for _ in constants))
    places = ", ".join(f"${number}" for number in range(1, len(types) + 1))
    sql = f"SELECT * FROM ssca.{routine}({places})"
    statement = Statement(routine[:2].upper(), "kernels", sql, types, read_only=True)
    return Read(statement, SOURCE_KIND, constants, returns_array=statement.operation == "K1")


def _edges(find: Neighbours, vertices: Collection[int]) -> Iterator[tuple[int, int, int]]:
    for source, (targets, weights) in find(_OUT, vertices).items():
        yield from ((source, *edge) for edge in zip(targets, weights, strict=True))


def _levels(find: Neighbours, start: int, hops: int) -> Iterator[tuple[Rows, set[int]]]:
    """For each hop, its edges, and the vertices that they are the first to reach."""
    seen, frontier = {start}, {start}
    for _ in range(hops):
        edges: Rows = list(_edges(find, frontier))
        frontier = {target for _, target, _ in edges} - seen
        seen |= frontier
        yield edges, frontier


def _heavy_frontier(find: Neighbours, start: int, hops: int, min_weight: int) -> Rows:
    frontier = {start}
    for _ in range(hops):
        frontier = {target for _, target, weight in _edges(find, frontier) if weight >= min_weight}
    return [(list(frontier),)]


def _subgraph(find: Neighbours, start: int, hops: int) -> Rows:
    return [edge for edges, _ in _levels(find, start, hops) for edge in edges]


def _reachable(find: Neighbours, start: int, budget: int) -> Rows:
    costs, improved = {start: 0}, {start}
    while improved:
        frontier, improved = improved, set()
        for source, target, weight in _edges(find, frontier):
            if (cost := costs[source] + weight) < costs.get(target, budget + 1):
                costs[target] = cost
                improved.add(target)
    return list(costs.items())


def _centrality(find: Neighbours, start: int, hops: int) -> Rows:
    sizes = [len(frontier) for _, frontier in _levels(find, start, hops)]
    harmonic = sum((Decimal(size) / depth for depth, size in enumerate(sizes, start=1)), Decimal())
    return [(sum(sizes), float(harmonic.quantize(Decimal("1e-6"), ROUND_HALF_UP)))]


_ASSEMBLED: dict[str, Callable[..., Rows]] = dict(
    zip(NAMES, (_heavy_frontier, _subgraph, _reachable, _centrality), strict=True)
)
