"""The ways to follow a path: in the server, or hop by hop from the client."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from rowhop.engine.contract import Arguments, Rows, Statement, Store
from rowhop.suites.graph.options import Strategy
from rowhop.suites.graph.paths import Path
from rowhop.suites.graph.workload import Adjacency, Neighbours, Read

_STEP = ("text", "int8[]")
_EXPAND = Statement("expand", "", "SELECT snb.expand($1, $2)", _STEP, read_only=True)
_NEIGHBOURS = Statement("neighbours", "", "SELECT * FROM snb.neighbours($1, $2)", _STEP, True)
_LEAST_FOR_A_CALL = 16
"""Fewer vertices cost the server less than another round trip does."""


@dataclass(frozen=True)
class Traversals:
    """The paths as `Reads`. For a client-side strategy, also its `Composition` and `Performer`."""

    paths: Sequence[Path]
    strategy: Strategy = "server"
    parallelism: int = 1

    @cached_property
    def reads(self) -> Sequence[Read]:
        return [_read(path) for path in self.paths]

    @property
    def parts(self) -> Sequence[Statement]:
        return [*(read.statement for read in self.reads), _EXPAND, _NEIGHBOURS]

    @property
    def width(self) -> int:
        return self.parallelism if self.strategy.endswith("parallel") else 1

    def performer(self, connect: Callable[[], Store]) -> "Traversals":
        return self

    def drain(self) -> Counter[str]:
        return Counter()

    def perform(self, statement: Statement, arguments: Arguments, store: Store) -> Rows:
        if self.strategy == "server":
            return store.fetch(statement, arguments)
        follow = _breadth_first if self.strategy.startswith("bfs") else _depth_first
        return [(follow(arguments[0], self._steps[statement.operation], store),)]

    def assemble(self, statement: Statement, arguments: Arguments, find: Neighbours) -> Rows:
        frontier = {arguments[0]}
        for step in self._steps[statement.operation]:
            frontier = set().union(*(ends for (ends,) in find(step, frontier).values()))
        return [(list(frontier),)]

    def neighbours(self, step: str, ids: Collection[int], store: Store) -> Adjacency:
        answers = store.fetch_all([(_NEIGHBOURS, (step, part)) for part in _parts([*ids], store)])
        return {row[0]: row[1:] for rows in answers for row in rows}

    def first_step(self, statement: Statement) -> str:
        return self._steps[statement.operation][0]

    @cached_property
    def _steps(self) -> dict[str, tuple[str, ...]]:
        return {path.name: path.steps for path in self.paths}


def _read(path: Path) -> Read:
    call = f"{path.routine}($1)" if path.routine else "traverse($1, $2)"
    types = ("int8",) if path.routine else ("int8", "text[]")
    statement = Statement(path.name, "traversals", f"SELECT snb.{call}", types, read_only=True)
    return Read(statement, path.source_kind, () if path.routine else (list(path.steps),))


def _parts(ids: list[int], store: Store) -> list[list[int]]:
    count = max(1, min(store.width, len(ids) // _LEAST_FOR_A_CALL))
    return [ids[part::count] for part in range(count)]


def _breadth_first(source: int, steps: Sequence[str], store: Store) -> list[int]:
    """One call for each frontier, or for each connection's part of it."""
    frontier = [source]
    for step in steps:
        if frontier:
            answers = store.fetch_all([(_EXPAND, (step, part)) for part in _parts(frontier, store)])
            lists = [rows[0][0] for rows in answers]
            frontier = lists[0] if len(lists) == 1 else list(set().union(*lists))
    return frontier


def _depth_first(source: int, steps: Sequence[str], store: Store) -> list[int]:
    """One call for each vertex, deepest first. None is expanded twice at one depth."""
    seen: list[set[int]] = [set() for _ in steps]
    stack = [(0, source)]
    while stack:
        taken = [stack.pop() for _ in range(min(store.width, len(stack)))]
        answers = store.fetch_all([(_EXPAND, (steps[depth], [id_])) for depth, id_ in taken])
        for (depth, _), [(ends,)] in zip(reversed(taken), reversed(answers), strict=True):
            if depth + 1 < len(steps):
                stack += [(depth + 1, id_) for id_ in ends if id_ not in seen[depth]]
            seen[depth].update(ends)
    return list(seen[-1])
