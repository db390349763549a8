"""Finds where a request's rows, or the tables after it, differ from the model's."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rowhop.engine.contract import Arguments, Rows
from rowhop.suites.linkbench.checks import model
from rowhop.suites.linkbench.checks.model import Link, Node, Part
from rowhop_core.database import Connection


class Difference(NamedTuple):
    row: int | None
    """Counted from 1; None if it concerns the whole answer, or a table."""
    field: str
    expected: object
    actual: object
    key: str | None = None
    """Of the row, if the difference is in a table."""


def of_read(
    conn: Connection, operation: str, arguments: Arguments, rows: Rows
) -> Iterator[Difference]:
    if operation == "COUNT_LINK":
        return _of_rows(["count"], [(model.count_link(conn, *arguments),)], rows)
    if operation == "GET_NODE":
        return _of_rows(Node._fields, model.get_node(conn, *arguments), rows)
    if rows and len(rows[0]) != len(Link._fields):
        return iter([Difference(None, "number of columns", len(Link._fields), len(rows[0]))])
    if operation == "MULTIGET_LINK":
        by_id2 = sorted(rows, key=lambda row: Link(*row).id2 or 0)
        return _of_rows(Link._fields, model.multiget_link(conn, *arguments), by_id2)
    return _of_list(*model.get_links_list(conn, *arguments), [Link(*row) for row in rows])


def of_tables(expected: Part, actual: Part) -> Iterator[Difference]:
    for key in sorted({*expected.links, *actual.links}):
        place = "id1 {}, link_type {}, id2 {}".format(*key)
        yield from _of_stored("linktable", place, expected.links.get(key), actual.links.get(key))
    for list_key in sorted({*expected.counts, *actual.counts}):
        wanted, found = (part.counts.get(list_key, 0) for part in (expected, actual))
        if wanted != found:
            place = "id {}, link_type {}".format(*list_key)
            yield Difference(None, "counttable.count", wanted, found, place)
    for node in sorted({*expected.nodes, *actual.nodes}):
        pair = expected.nodes.get(node), actual.nodes.get(node)
        yield from _of_stored("nodetable", f"id {node}", *pair)


def _of_stored(
    table: str, place: str, expected: Link | Node | None, actual: Link | Node | None
) -> Iterator[Difference]:
    if expected and actual:
        for found in _of_rows(expected._fields, [expected], [actual]):
            yield found._replace(row=None, field=f"{table}.{found.field}", key=place)
    elif expected or actual:
        yield Difference(None, f"{table} rows", int(bool(expected)), int(bool(actual)), place)


def _of_rows(
    fields: Sequence[str], expected: Sequence[Sequence[object]], rows: Sequence[Sequence[object]]
) -> Iterator[Difference]:
    if len(expected) != len(rows):
        yield Difference(None, "number of rows", len(expected), len(rows))
        return
    for number, (wanted, row) in enumerate(zip(expected, rows, strict=True), start=1):
        if wanted != row:
            for name, one, other in zip_longest(fields, wanted, row):
                if one != other:
                    yield Difference(number, name, one, other)


def _of_list(expected: list[Link], allowed: list[Link], rows: list[Link]) -> Iterator[Difference]:
    """The times must be the same. Among links of one time, any may stand in a place, but once."""
    yield from _of_rows(["time"], [[link.time] for link in expected], [[row.time] for row in rows])
    unused: dict[int, dict[int, Link]] = {}
    for link in allowed:
        unused.setdefault(link.time, {})[link.id2] = link
    matched = []
    for link, row in zip(expected, rows, strict=False):
        ties = unused[link.time]
        matched.append(ties.pop(row.id2 if row.id2 in ties else next(iter(ties))))
    yield from _of_rows(Link._fields, matched, rows)
