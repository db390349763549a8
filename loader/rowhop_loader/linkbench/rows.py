"""Generates the graph as batches in key order. Each has its own random stream, so the graph is
the same however many loaders share them out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rowhop_loader import binary_copy
from rowhop_loader.distributions import Integers, below, generator
from rowhop_loader.errors import InputError
from rowhop_loader.linkbench.graph import FIRST_LINK_TYPE, NODE_TYPE, GraphSpec, ListLengths
from rowhop_loader.linkbench.payloads import MAX_LINK_BYTES, MAX_NODE_BYTES, Payloads

LOADED_AT_MS = 1_609_459_200_000
"""The start of 2021. LinkBench uses the clock, which would give one seed many graphs."""
_TIME_SPAN_MS = 2**32

# These three decide which stream makes which row: changing one changes every seed's graph.
LISTS_PER_BLOCK = 32_768
LINKS_PER_BATCH = 32_768
NODE_BYTES_PER_BATCH = 2 << 20

_TIMES, _LINKS, _NODES, _POOLS = range(4)


@dataclass(frozen=True)
class Batch:
    table: str
    columns: str
    rows: int
    encode: Callable[[], list[bytes]]
    ids: int = 0
    """How many nodes' lists this batch completes."""


class Generation:
    def __init__(self, spec: GraphSpec) -> None:
        self._spec = spec
        self._lengths = ListLengths(spec)
        pools = generator(spec.seed, _POOLS)
        self._link_payloads = Payloads(spec.link_payload, MAX_LINK_BYTES, pools)
        self._node_payloads = Payloads(spec.node_payload, MAX_NODE_BYTES, pools)
        self._ids_per_block = max(1, LISTS_PER_BLOCK // spec.link_types)

    def batches(self) -> Iterator[Batch]:
        """Lazy: a batch holds no rows until it is encoded. A long list spans many."""
        spec = self._spec
        for first_id in range(spec.start_id, spec.end_id, self._ids_per_block):
            lengths = self._block(first_id)
            if lengths.max() > spec.random_id2_max > 0:
                raise InputError(
                    f"randomid2max is {spec.random_id2_max}, too few ids for a list of "
                    f"{lengths.max():,} links. Raise it, or cap the degrees with max_degree."
                )
            links = int(lengths.sum())
            for start in range(0, links, LINKS_PER_BATCH):
                count = min(LINKS_PER_BATCH, links - start)
                encode = partial(self._links, first_id, start, count)
                columns = "id1, id2, link_type, visibility, time, version, data"
                yield Batch("linktable", columns, count, encode)
            if lists := int(np.count_nonzero(lengths)):
                columns = "id, link_type, count, time, version"
                yield Batch(
                    "counttable",
                    columns,
                    lists,
                    partial(self._counts, first_id),
                    len(lengths) // spec.link_types,
                )
        step = min(spec.node_payload.rows_in(NODE_BYTES_PER_BATCH), LINKS_PER_BATCH)
        for first_id in range(spec.start_id, spec.end_id, step) if spec.generate_nodes else ():
            count = min(step, spec.end_id - first_id)
            encode = partial(self._nodes, first_id, count)
            yield Batch("nodetable", "id, type, version, time, data", count, encode)

    def _block(self, first_id: int) -> Integers:
        """The length of each list in a block of ids, in key order."""
        ids = np.arange(first_id, min(first_id + self._ids_per_block, self._spec.end_id))
        return self._lengths.of_all_types(ids).ravel()

    def _times(self, first_id: int, start: int, count: int) -> Integers:
        random = generator(self._spec.seed, _TIMES, first_id, start)
        return LOADED_AT_MS - below(random, count, _TIME_SPAN_MS)

    def _links(self, first_id: int, start: int, count: int) -> list[bytes]:
        random = generator(self._spec.seed, _LINKS, first_id, start)
        lengths = self._block(first_id)
        ends, positions = np.cumsum(lengths), np.arange(start, start + count)
        lists = _lists_at(ends, start, count)
        within = positions - (ends - lengths)[lists]
        offsets, type_numbers = np.divmod(lists, self._spec.link_types)
        id1 = first_id + offsets
        id2 = id1 + within
        if span := self._spec.random_id2_max:
            # One id from each of a list's equal parts of the range: uniform, yet never repeated.
            low, high = (n * span // lengths[lists] for n in (within, within + 1))
            id2 = low + below(random, count, high - low)
        times = self._times(first_id, start, count)
        return binary_copy.encode(
            count,
            [(8, id1), (8, id2), (8, FIRST_LINK_TYPE + type_numbers), (2, 1), (8, times), (4, 0)],
            self._link_payloads.draw(random, count),
        )

    def _counts(self, first_id: int) -> list[bytes]:
        lengths = self._block(first_id)
        ends = np.cumsum(lengths)
        newest = np.zeros(len(lengths), dtype=np.int64)
        for start in range(0, ends[-1], LINKS_PER_BATCH):
            count = min(LINKS_PER_BATCH, ends[-1] - start)
            np.maximum.at(
                newest, _lists_at(ends, start, count), self._times(first_id, start, count)
            )
        lists = np.flatnonzero(lengths)
        offsets, type_numbers = np.divmod(lists, self._spec.link_types)
        keys = [first_id + offsets, FIRST_LINK_TYPE + type_numbers]
        values = [(8, column) for column in (*keys, lengths[lists], newest[lists])]
        return binary_copy.encode(len(lists), [*values, (8, 0)])

    def _nodes(self, first_id: int, count: int) -> list[bytes]:
        random = generator(self._spec.seed, _NODES, first_id)
        ids = np.arange(first_id, first_id + count)
        return binary_copy.encode(
            count,
            [(8, ids), (4, NODE_TYPE), (8, 1), (4, LOADED_AT_MS // 1000)],
            self._node_payloads.draw(random, count),
        )


def _lists_at(ends: Integers, start: int, count: int) -> Integers:
    """The list that each of so many links belongs to, given where each list ends."""
    within: Integers = np.clip(ends - start, 0, count)
    return np.repeat(np.arange(len(ends)), np.diff(within, prepend=0))
