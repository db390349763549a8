"""Generates the graph as batches in key order. A row depends only on the seed and its key, so the
graph is the same however it is partitioned, and however many loaders share it out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from rowhop_core import keyed
from rowhop_core.distributions import Integers, generator
from rowhop_core.errors import InputError
from rowhop_core.keyed import Keys
from rowhop_loader import binary_copy
from rowhop_loader.linkbench.graph import FIRST_LINK_TYPE, NODE_TYPE, GraphSpec, ListLengths
from rowhop_loader.linkbench.payloads import MAX_LINK_BYTES, MAX_NODE_BYTES, Payloads

LOADED_AT_MS = 1_609_459_200_000
"""The start of 2021. LinkBench uses the clock, which would give one seed many graphs."""
_TIME_SPAN_MS = 2**32

LISTS_PER_BLOCK = 32_768
LINKS_PER_BATCH = 32_768
NODE_BYTES_PER_BATCH = 2 << 20

COLUMNS = {
    "linktable": "id1, id2, link_type, visibility, time, version, data",
    "nodetable": "id, type, version, time, data",
    "counttable": "id, link_type, count, time, version",
}
_LINKS, _NODES, _POOLS = range(3)

Ids: TypeAlias = range | Integers


@dataclass(frozen=True)
class Batch:
    table: str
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
        self._link_key, self._node_key = (keyed.root(spec.seed, n) for n in (_LINKS, _NODES))
        # Once glibc has freed a block this big, it keeps the memory of smaller ones for reuse.
        # Faulting in fresh pages for every batch would take a third of the generator's time.
        np.empty(30 << 20, np.uint8)

    def batches(self, table: str, ids: Ids | None = None) -> Iterator[Batch]:
        """A table's rows for some rising ids, or for all.

        Lazy: a batch holds no rows until it is encoded. A long list spans many.
        """
        spec = self._spec
        ids = range(spec.start_id, spec.end_id) if ids is None else ids
        if table == "nodetable":
            step = min(spec.node_payload.rows_in(NODE_BYTES_PER_BATCH), LINKS_PER_BATCH)
            for block in _blocks(ids, step) if spec.generate_nodes else ():
                yield Batch(table, len(block), partial(self._nodes, block))
            return
        for block in _blocks(ids, max(1, LISTS_PER_BLOCK // spec.link_types)):
            lengths = self._lengths_of(block)
            if lengths.max() > spec.random_id2_max > 0:
                raise InputError(
                    f"randomid2max is {spec.random_id2_max}, too few ids for a list of "
                    f"{lengths.max():,} links. Raise it, or cap the degrees with max_degree."
                )
            if table == "linktable":
                for start, count in _runs(int(lengths.sum())):
                    yield Batch(table, count, partial(self._links, block, start, count))
            elif lists := int(np.count_nonzero(lengths)):
                yield Batch(table, lists, partial(self._counts, block), len(block))

    def row_counts(self) -> dict[str, int]:
        return {table: sum(batch.rows for batch in self.batches(table)) for table in COLUMNS}

    def _lengths_of(self, block: Ids) -> Integers:
        """The length of each list, in key order."""
        return self._lengths.of_all_types(_array(block)).ravel()

    def _list_keys(self, block: Ids) -> Keys:
        nodes = keyed.derive(self._link_key, _array(block))
        return keyed.derive(nodes[:, None], np.arange(self._spec.link_types)).ravel()

    def _links(self, block: Ids, start: int, count: int) -> list[bytes]:
        lengths = self._lengths_of(block)
        lists, within = _places(lengths, start, count)
        keys = keyed.derive(self._list_keys(block)[lists], within)
        offsets, type_numbers = np.divmod(lists, self._spec.link_types)
        id1 = _array(block)[offsets]
        id2 = id1 + within
        if span := self._spec.random_id2_max:
            # One id from each of a list's equal parts of the range: uniform, yet never repeated.
            low, high = (n * span // lengths[lists] for n in (within, within + 1))
            id2 = low + (keyed.uniforms(keys)[1] * (high - low)).astype(np.int64)
        types = FIRST_LINK_TYPE + type_numbers
        return binary_copy.encode(
            count,
            [(8, id1), (8, id2), (8, types), (2, 1), (8, _times(keys)), (4, 0)],
            self._link_payloads.of(keyed.derive(keys, 0)),
        )

    def _counts(self, block: Ids) -> list[bytes]:
        lengths, list_keys = self._lengths_of(block), self._list_keys(block)
        newest = np.zeros(len(lengths), dtype=np.int64)
        for start, count in _runs(int(lengths.sum())):
            lists, within = _places(lengths, start, count)
            np.maximum.at(newest, lists, _times(keyed.derive(list_keys[lists], within)))
        lists = np.flatnonzero(lengths)
        offsets, type_numbers = np.divmod(lists, self._spec.link_types)
        keys = [_array(block)[offsets], FIRST_LINK_TYPE + type_numbers]
        values = [(8, column) for column in (*keys, lengths[lists], newest[lists])]
        return binary_copy.encode(len(lists), [*values, (8, 0)])

    def _nodes(self, block: Ids) -> list[bytes]:
        ids = _array(block)
        return binary_copy.encode(
            len(ids),
            [(8, ids), (4, NODE_TYPE), (8, 1), (4, LOADED_AT_MS // 1000)],
            self._node_payloads.of(keyed.derive(self._node_key, ids)),
        )


def _array(ids: Ids) -> Integers:
    return np.arange(ids.start, ids.stop) if isinstance(ids, range) else ids


def _blocks(ids: Ids, size: int) -> Iterator[Ids]:
    return (ids[start : start + size] for start in range(0, len(ids), size))


def _runs(links: int) -> Iterator[tuple[int, int]]:
    return ((at, min(LINKS_PER_BATCH, links - at)) for at in range(0, links, LINKS_PER_BATCH))


def _times(keys: Keys) -> Integers:
    return LOADED_AT_MS - (keys % np.uint64(_TIME_SPAN_MS)).astype(np.int64)


def _places(lengths: Integers, start: int, count: int) -> tuple[Integers, Integers]:
    """For so many links from `start` on, the list that each belongs to, and its place there."""
    ends = np.cumsum(lengths)
    reached: Integers = np.clip(ends - start, 0, count)
    lists = np.repeat(np.arange(len(ends)), np.diff(reached, prepend=0))
    return lists, np.arange(start, start + count) - (ends - lengths)[lists]
