"""Shares the generated rows out among the loaders, and copies them in."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rowhop_core.database import Connection
from rowhop_loader.bulk import ConnectionPool
from rowhop_loader.copying import copy_blocks
from rowhop_loader.linkbench.graph import GraphSpec
from rowhop_loader.linkbench.hashing import partition_of
from rowhop_loader.linkbench.rows import COLUMNS, Batch, Generation

_IDS_AT_ONCE = 1 << 20


class Copied(NamedTuple):
    """One COPY. Its time leaves out generating the rows."""

    table: str
    loader: int
    rows: int
    ids: int
    seconds: float


OnCopied: TypeAlias = Callable[[Copied], None]
"""Called from the loaders' threads."""
Filler: TypeAlias = Callable[[GraphSpec, str, int | None, OnCopied], None]
"""Copies a graph into a schema from elsewhere, with so many connections on each host."""


def by_batch(
    pool: ConnectionPool, graph: GraphSpec, on_copied: OnCopied, ids: range | None = None
) -> None:
    """Any loader takes any batch, and the server finds each row its place."""
    generation = Generation(graph)
    pool.run(
        partial(_copy, batch, f"COPY {table}", "", pool, on_copied)
        for table in COLUMNS
        for batch in generation.batches(table, ids)
    )


def by_partition(
    pool: ConnectionPool, graph: GraphSpec, partitions: int, on_copied: OnCopied
) -> None:
    """One loader fills a partition, in the transaction that empties it.

    Its rows are then in key order and born frozen, and need no log where wal_level is minimal.
    A partition that would keep the other loaders waiting, as the biggest node's can, is split.
    """
    generation, every = Generation(graph), range(graph.start_id, graph.end_id)
    spans = [every[at : at + _IDS_AT_ONCE] for at in range(0, len(every), _IDS_AT_ONCE)]
    owners = [_owners(span, partitions) for span in spans]

    def batches(table: str, part: int) -> Iterator[Batch]:
        for span, owner in zip(spans, owners, strict=True):
            yield from generation.batches(table, span.start + np.flatnonzero(owner == part))

    def fill(table: str, part: int, conn: Connection) -> None:
        with conn.transaction():
            conn.execute(f"TRUNCATE {table}_h{part}")
            for batch in batches(table, part):
                _copy(batch, f"COPY {table}_h{part}", ", FREEZE", pool, on_copied, conn)

    def count(part: int, _: Connection) -> int:
        return sum(batch.rows for batch in batches("linktable", part))

    def jobs(table: str, part: int) -> Iterator[Callable[[Connection], None]]:
        if table == "linktable" and links[part] > 2 * sum(links) / len(pool):
            for batch in batches(table, part):
                yield partial(_copy, batch, f"COPY {table}_h{part}", "", pool, on_copied)
        else:
            yield partial(fill, table, part)

    links = pool.run(partial(count, part) for part in range(partitions))
    biggest_first = sorted(range(partitions), key=lambda part: -links[part])
    pool.run(job for table in COLUMNS for part in biggest_first for job in jobs(table, part))


def _owners(ids: range, partitions: int) -> NDArray[np.unsignedinteger]:
    owners = partition_of(np.arange(ids.start, ids.stop), partitions)
    return owners.astype(np.min_scalar_type(partitions - 1))


def _copy(
    batch: Batch,
    into: str,
    options: str,
    pool: ConnectionPool,
    on_copied: OnCopied,
    conn: Connection,
) -> None:
    blocks = batch.encode()
    statement = f"{into} ({COLUMNS[batch.table]}) FROM STDIN (FORMAT binary{options})"
    began = time.monotonic()
    rows = copy_blocks(conn, statement, blocks, pool.stopping)
    on_copied(Copied(batch.table, pool.number_of(conn), rows, batch.ids, time.monotonic() - began))
