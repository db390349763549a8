"""Endless supplies of arguments and payloads, drawn in batches.

A batch is small enough that drawing it delays a process's other clients by about 0.1 ms.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise, repeat
from random import Random
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from rowhop.engine.contract import Statement
from rowhop.suites.linkbench.settings.models import RequestSpec
from rowhop.suites.linkbench.workload import access
from rowhop_core.distributions import Integers, Sampler, below
from rowhop_loader.linkbench.graph import FIRST_LINK_TYPE, GraphSpec, ListLengths
from rowhop_loader.linkbench.hashing import partition_of
from rowhop_loader.linkbench.payloads import MAX_LINK_BYTES, MAX_NODE_BYTES, Payloads

T = TypeVar("T")

_BATCH = 256
_PAYLOAD_BYTES_PER_BATCH = 16_384
# How often each request means to name a link that was loaded.
_AIM = {"ADD_LINK": 0.05, "UPDATE_LINK": 0.9, "DELETE_LINK": 0.9, "MULTIGET_LINK": 0.5}


def _endless(draw: Callable[[], Iterable[T]]) -> Iterator[T]:
    return chain.from_iterable(draw() for _ in repeat(None))


def _forms(statement: Statement, ids: Integers) -> list[Statement]:
    """For each id, the form of the statement that goes to its partition."""
    if not (forms := statement.forms):
        return [statement] * len(ids)
    return [forms[number] for number in partition_of(ids, len(forms)).tolist()]


class Arguments:
    """Each key comes after the form of the statement that it is for."""

    def __init__(self, graph: GraphSpec, spec: RequestSpec, random: Generator) -> None:
        self._graph, self._spec, self._random = graph, spec, random
        self._lengths = ListLengths(graph)
        self._read_ids = access.link_ids(spec.link_reads, graph)
        self._write_ids = access.link_ids(spec.link_writes, graph)

    def uniforms(self) -> Iterator[float]:
        return _endless(lambda: self._random.random(_BATCH).tolist())

    def node_ids(self, statement: Statement) -> Iterator[tuple[Statement, int]]:
        pattern = self._spec.node_access[statement.operation]
        sample = access.ids(pattern, self._graph, access.NODE_SHUFFLE)

        def draw() -> Iterable[tuple[Statement, int]]:
            ids = sample(self._random, _BATCH)
            return zip(_forms(statement, ids), ids.tolist(), strict=True)

        return _endless(draw)

    def lists(self, statement: Statement) -> Iterator[tuple[Statement, int, int]]:
        """The id1 and link type of a read."""

        def draw() -> Iterable[tuple[Statement, int, int]]:
            id1, types = self._keys(self._read_ids, _BATCH)
            columns = id1.tolist(), (FIRST_LINK_TYPE + types).tolist()
            return zip(_forms(statement, id1), *columns, strict=True)

        return _endless(draw)

    def links(self, statement: Statement) -> Iterator[tuple[Statement, int, int, int]]:
        """The id1, link type and id2 of a write."""

        def draw() -> Iterable[tuple[Statement, int, int, int]]:
            id1, types = self._keys(self._write_ids, _BATCH)
            id2 = self._id2(id1, self._lengths.of(id1, types), _AIM[statement.operation])
            columns = id1.tolist(), (FIRST_LINK_TYPE + types).tolist(), id2.tolist()
            return zip(_forms(statement, id1), *columns, strict=True)

        return _endless(draw)

    def multigets(self, statement: Statement) -> Iterator[tuple[Statement, int, int, list[int]]]:
        sizes_of = self._spec.multiget_ids
        draw_sizes = sizes_of[0].sampler(*sizes_of[1:]) if sizes_of else None
        distinct = self._graph.original_rules and not self._graph.random_id2_max
        picker, aim = Random(self._random.random()), _AIM["MULTIGET_LINK"]
        count = _BATCH // 8 if distinct else _BATCH

        def draw() -> Iterable[tuple[Statement, int, int, list[int]]]:
            id1, types = self._keys(self._read_ids, count)
            loaded = self._lengths.of(id1, types)
            sizes = draw_sizes(self._random, count) if draw_sizes else np.ones(count, np.int64)
            if distinct:
                ends = id1 + np.maximum(_original_range(loaded, aim), sizes)
                rows = zip(id1.tolist(), ends.tolist(), sizes.tolist(), strict=True)
                id2s = (picker.sample(range(low, high), size) for low, high, size in rows)
            else:
                flat = self._id2(np.repeat(id1, sizes), np.repeat(loaded, sizes), aim).tolist()
                id2s = (flat[a:b] for a, b in pairwise([0, *np.cumsum(sizes).tolist()]))
            columns = id1.tolist(), (FIRST_LINK_TYPE + types).tolist(), id2s
            return zip(_forms(statement, id1), *columns, strict=True)

        return _endless(draw)

    def payloads(self, operation: str) -> Iterator[bytes]:
        spec = self._spec.payloads[operation]
        max_bytes = MAX_LINK_BYTES if operation.endswith("LINK") else MAX_NODE_BYTES
        source = Payloads(spec, max_bytes, self._random)
        count = min(_BATCH, spec.rows_in(_PAYLOAD_BYTES_PER_BATCH))

        def draw() -> Iterable[bytes]:
            lengths, content = source.draw(self._random, count)
            flat = content.tobytes()
            return (flat[a:b] for a, b in pairwise([0, *np.cumsum(lengths).tolist()]))

        return _endless(draw)

    def _keys(self, ids: Sampler, count: int) -> tuple[Integers, Integers]:
        return ids(self._random, count), below(self._random, count, self._graph.link_types)

    def _id2(self, id1: Integers, loaded: Integers, aim: float) -> Integers:
        graph, random, count = self._graph, self._random, len(id1)
        if graph.random_id2_max:
            return below(random, count, graph.random_id2_max)
        if graph.original_rules:
            return id1 + below(random, count, _original_range(loaded, aim))
        existing = id1 + below(random, count, np.maximum(loaded, 1))
        return np.where(random.random(count) < aim, existing, below(random, count, graph.end_id))


def _original_range(loaded: Integers, aim: float) -> Integers:
    return np.asarray(np.maximum(np.ceil(1 / aim * loaded), 1), dtype=np.int64)
