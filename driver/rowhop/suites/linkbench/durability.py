"""After a crash: finds the links and nodes that have lost their last acknowledged write."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import psycopg

from rowhop.results.samples import Write
from rowhop_core.database import Connection
from rowhop_loader import schema

_Values: TypeAlias = tuple[object, ...]
_History: TypeAlias = list[tuple[Write, _Values | None]]
"""The writes to one row, each with the data and time that it left, or None if it deleted."""


def damaged_writes(
    conn: Connection, journal: Iterable[tuple[str, Write]]
) -> Iterator[tuple[str, str]]:
    """Yields "lost" and the write. A row must hold what a write left that can have been last."""
    links, nodes = defaultdict[_Values, _History](list), defaultdict[_Values, _History](list)
    for name, write in journal:
        values = None if name.startswith("DELETE") else tuple(write.arguments[-2:])
        if name.endswith("LINK"):
            links[tuple(write.arguments[:3])].append((write, values))
        elif name == "ADD_NODE" and write.rows:
            nodes[write.rows[0]].append((write, values))
        elif name != "ADD_NODE" and write.rows not in ([], [(False,)]):  # Those met no row.
            nodes[write.arguments[0],].append((write, values))
    for what, histories in (("link", links), ("node", nodes)):
        with psycopg.RawCursor(conn) as cursor:
            cursor.executemany(schema.render("linkbench/written", what), histories, returning=True)
            for (key, writes), result in zip(histories.items(), cursor.results(), strict=True):
                if not _explained(writes, result.fetchone()):
                    yield "lost", f"the last acknowledged write to {what} {key}"


def _explained(writes: _History, row: _Values | None) -> bool:
    """`row` is data, time and visibility. A hidden link keeps the first two."""
    stores: _History = [(write, values) for write, values in writes if values]
    if row and not _can_be_last(stores, row[:2]):
        return False
    return _can_be_last(writes, row[:2] if row and row[2] else None)


def _can_be_last(writes: _History, state: _Values | None) -> bool:
    sent = [write.sent_ns for write, _ in writes if write.rows is not None]
    return not sent or any(
        values == state and (write.rows is None or write.ended_ns >= max(sent))
        for write, values in writes
    )
