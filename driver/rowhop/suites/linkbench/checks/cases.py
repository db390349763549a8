"""Makes the calls that a validation checks, from the loaded graph."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from rowhop.engine.contract import Arguments, Statement
from rowhop.runner import sampling
from rowhop.suites.linkbench.checks import model
from rowhop.suites.linkbench.checks.model import ListKey
from rowhop.suites.linkbench.workload.statements import LATEST, LIST_LIMIT, STATEMENTS
from rowhop_core.database import Connection
from rowhop_loader.linkbench.graph import FIRST_LINK_TYPE, GraphSpec
from rowhop_loader.linkbench.payloads import MAX_NODE_BYTES

_HUBS, _SAMPLED = 3, 20
_USUAL_MOST_IDS = 128
"""Of a MULTIGET_LINK in the profiles. A workload of the user's may ask for more."""
_FAR = 2**42
"""Ids so far past the graph's last are unused, and too large for an `integer`."""
_NOW_S = 1_900_000_000
_NOW_MS = 1000 * _NOW_S
_AWKWARD = b"\0\xff'\\\n"

_OPTIONAL = {
    "ADD_LINK": ("int4", "int4"),  # version, visibility
    "UPDATE_LINK": ("int4", "int4"),
    "DELETE_LINK": ("bool",),  # expunge
    "GET_LINKS_LIST": ("int4",),  # row_limit
}


class Case(NamedTuple):
    what: str
    operation: str
    arguments: Arguments

    @property
    def statement(self) -> Statement:
        """The call of a run, with any of the routine's optional arguments that the case gives."""
        usual = STATEMENTS[self.operation]
        count = len(usual.parameter_types)
        if len(self.arguments) == count:
            return usual
        more = "".join(f", ${number + 1}" for number in range(count, len(self.arguments)))
        types = (*usual.parameter_types, *_OPTIONAL[self.operation])
        return replace(usual, sql=f"{usual.sql.removesuffix(')')}{more})", parameter_types=types)


@dataclass(frozen=True)
class Story:
    """Cases that build on each other's writes."""

    cases: list[Case]
    ids: tuple[int, ...] = ()
    link_types: tuple[int, ...] = ()
    """After each write, the rows of these ids and types are compared."""
    preparation: str | None = None
    """SQL to run first."""


def longest_lists(conn: Connection, count: int) -> list[ListKey]:
    query = "SELECT id, link_type FROM linkbench.counttable ORDER BY count DESC, 1, 2 LIMIT %s"
    return [(id1, link_type) for id1, link_type in conn.execute(query, [count])]


def unused_id(graph: GraphSpec) -> int:
    return graph.end_id + _FAR


def stories(conn: Connection, graph: GraphSpec) -> list[Story]:
    unused, hubs = unused_id(graph), longest_lists(conn, _HUBS)
    nodes = sampling.ids(conn, "linkbench.nodetable", _SAMPLED, seed=1)
    unlinked = "NOT EXISTS (SELECT FROM linkbench.counttable AS c WHERE c.id = n.id AND count > 0)"
    loners = conn.execute(f"SELECT id FROM linkbench.nodetable AS n WHERE {unlinked} LIMIT 2")
    lists = {
        "a hub": hubs,
        "an ordinary node": [
            (node, FIRST_LINK_TYPE + number % graph.link_types) for number, node in enumerate(nodes)
        ],
        "a node with no links": [(node, FIRST_LINK_TYPE) for (node,) in loners],
        "a missing id": [(unused, FIRST_LINK_TYPE)],
        "an unused link type": [(id1, FIRST_LINK_TYPE - 1) for id1, _ in hubs[:1]],
    }
    reads = [
        case
        for what, keys in lists.items()
        for key in keys
        for case in _reads(conn, what, key, unused)
    ]
    written = [keys[0] for what, keys in lists.items() if keys and what != "an unused link type"]
    return [
        Story(reads),
        *(_life_of_a_link(key, unused + 1) for key in written),
        *(story for key in written for story in _loaded_link(conn, key)),
        _ties(unused),
        _long_list(unused),
        _life_of_nodes([*(id1 for id1, _ in hubs[:1]), *nodes[:3]], unused),
    ]


def _reads(conn: Connection, what: str, key: ListKey, unused: int) -> Iterator[Case]:
    links, _ = model.get_links_list(conn, *key, 0, LATEST, 0)
    yield Case(what, "GET_NODE", key[:1])
    yield from _looks(what, key, [unused, *(link.id2 for link in links[:: len(links) // 20 + 1])])
    if links:
        middle, last = links[len(links) // 2], links[-1]
        yield Case(f"{what}, an id twice", "MULTIGET_LINK", (*key, [last.id2, last.id2]))
        yield Case(f"{what}, a history query", "GET_LINKS_LIST", (*key, 0, last.time, 1))
        yield from _windows(what, key, middle.time)


def _looks(what: str, key: ListKey, id2s: list[int]) -> Iterator[Case]:
    yield Case(what, "COUNT_LINK", key)
    yield Case(what, "MULTIGET_LINK", (*key, id2s))
    yield Case(what, "GET_LINKS_LIST", (*key, 0, LATEST, 0))


def _windows(what: str, key: ListKey, time: int) -> Iterator[Case]:
    """`time` is that of one of the list's links."""
    for window, bounds in {
        "max_time at a link's time": (0, time, 0),
        "max_time just before a link's time": (0, time - 1, 0),
        "min_time at a link's time": (time, LATEST, 0),
        "min_time just after a link's time": (time + 1, LATEST, 0),
        "an offset of 1": (0, time, 1),
        "an offset of 3": (0, LATEST, 3),
        "a limit of 2": (0, LATEST, 1, 2),
    }.items():
        yield Case(f"{what}, {window}", "GET_LINKS_LIST", (*key, *bounds))


def _with_looks(writes: list[Case], key: ListKey, id2s: list[int]) -> list[Case]:
    return [case for write in writes for case in (write, *_looks(f"after {write.what}", key, id2s))]


def _life_of_a_link(key: ListKey, id2: int) -> Story:
    """Each write meets a link that is absent, one that is visible and one that is hidden."""
    id1, link_type = key
    link, other_id, other_type = (*key, id2), id2 + 1, link_type + 1

    def stored(what: str, operation: str, later_ms: int, data: bytes | None = None) -> Case:
        payload = what.encode() if data is None else data
        return Case(what, operation, (*link, payload, _NOW_MS + later_ms))

    def deleted(what: str, *, expunge: bool = False) -> Case:
        return Case(what, "DELETE_LINK", (*link, True) if expunge else link)

    # A write that ignores one part of its key would change one of these.
    neighbours = [(id1, link_type, other_id), (id1, other_type, id2), (other_id, link_type, id2)]
    writes = [
        deleted("hiding an absent link"),
        deleted("expunging an absent link", expunge=True),
        stored("adding a new link", "ADD_LINK", 1, _AWKWARD),
        stored("adding a link again", "ADD_LINK", 2, b""),
        stored("updating a link", "UPDATE_LINK", 3, bytes(range(255))),
        stored("updating a link to an earlier time", "UPDATE_LINK", -1),
        deleted("hiding a link"),
        deleted("hiding a hidden link"),
        stored("adding a hidden link again", "ADD_LINK", -2),
        deleted("hiding a link"),
        stored("updating a hidden link", "UPDATE_LINK", 4),
        deleted("expunging a link", expunge=True),
        stored("updating an absent link", "UPDATE_LINK", 5),
        deleted("hiding a link"),
        deleted("expunging a hidden link", expunge=True),
        stored("adding an expunged link again", "ADD_LINK", 6),
        Case("adding a link as hidden", "ADD_LINK", (*link, b"", _NOW_MS, 7, 0)),
        Case("updating a link's version", "UPDATE_LINK", (*link, b"", _NOW_MS, 8, 1)),
        stored("updating a link that has a version", "UPDATE_LINK", 7),
    ]
    first = [Case("adding a new link", "ADD_LINK", (*n, b"beside", _NOW_MS)) for n in neighbours]
    cases = [*first, *_with_looks(writes, key, [id2, other_id])]
    return Story(cases, (id1, id2, other_id), (link_type, other_type))


def _loaded_link(conn: Connection, key: ListKey) -> Iterator[Story]:
    links, _ = model.get_links_list(conn, *key, 0, LATEST, 0)
    for id2 in (link.id2 for link in links[-1:]):
        writes = [
            Case("updating a loaded link", "UPDATE_LINK", (*key, id2, b"updated", _NOW_MS)),
            Case("hiding a loaded link", "DELETE_LINK", (*key, id2)),
            Case("adding a loaded link again", "ADD_LINK", (*key, id2, b"added", _NOW_MS)),
        ]
        yield Story(_with_looks(writes, key, [id2]), (key[0], id2), key[1:])


def _ties(id1: int) -> Story:
    """A list whose order by time is neither that of its ids nor that of its writes."""
    key, later_ms = (id1, FIRST_LINK_TYPE), [1, 2, 1, 0, 3, 1, 2, -1]
    id2s = [*range(id1, id1 + len(later_ms) - 1), 0]  # Runs draw 0 too, which is no node's id.
    cases = [
        Case("adding a new link", "ADD_LINK", (*key, id2, bytes([number]), _NOW_MS + later))
        for number, (id2, later) in enumerate(zip(id2s, later_ms, strict=True))
    ]
    cases.append(Case("a link to itself and one to id 0", "MULTIGET_LINK", (*key, id2s)))
    cases += _windows("ties in time", key, _NOW_MS + 1)
    cases.append(Case("hiding a link", "DELETE_LINK", (*key, id2s[4])))
    cases += _windows("a hidden link", key, _NOW_MS + 3)
    cases.append(Case("an offset past the end", "GET_LINKS_LIST", (*key, 0, LATEST, len(id2s))))
    last = [Case("expunging each link", "DELETE_LINK", (*key, id2, True)) for id2 in id2s]
    return Story([*cases, *last, *_looks("an emptied list", key, id2s)], tuple(id2s), key[1:])


def _long_list(id1: int) -> Story:
    """Made here, since a small load has none over the limit, and runs let the hot lists grow."""
    length, key = LIST_LIMIT + 5, (id1, FIRST_LINK_TYPE)
    what, id2s = "a list over the limit", [*range(1, length + 1)]
    last_of_page_ms = _NOW_MS + id2s[-LIST_LIMIT] // 3
    cases = [
        Case(f"{_USUAL_MOST_IDS} ids", "MULTIGET_LINK", (*key, id2s[:_USUAL_MOST_IDS])),
        *_looks(what, key, id2s),
        Case(f"{what}, an offset of 1", "GET_LINKS_LIST", (*key, 0, LATEST, 1)),
        Case(f"{what}, its second page", "GET_LINKS_LIST", (*key, 0, last_of_page_ms, 1)),
        Case(f"adding to {what}", "ADD_LINK", (*key, id1, b"", _NOW_MS)),
        Case(f"updating the oldest link of {what}", "UPDATE_LINK", (*key, 1, b"old", _NOW_MS)),
        Case(f"hiding the oldest link of {what}", "DELETE_LINK", (*key, 1)),
    ]
    preparation = (
        f"INSERT INTO linkbench.linktable SELECT {id1}, n, {FIRST_LINK_TYPE}, 1,"
        f" '', {_NOW_MS} + n / 3, 0 FROM generate_series(1, {length}) AS n;"
        f" INSERT INTO linkbench.counttable VALUES ({id1}, {FIRST_LINK_TYPE}, {length}, 0, 0)"
    )
    return Story(cases, (id1, 1), key[1:], preparation)


def _life_of_nodes(nodes: list[int], unused: int) -> Story:
    payloads = [_AWKWARD, b"", bytes(range(256)) * 40]
    cases = [Case("adding a node", "ADD_NODE", (data, _NOW_S)) for data in payloads]
    largest = _AWKWARD.rjust(MAX_NODE_BYTES, b"x")
    cases.append(Case("adding the largest payload", "ADD_NODE", (largest, _NOW_S)))
    for node in nodes[:1]:
        for what, data in (("the largest payload", largest), ("an empty payload", b"")):
            cases.append(Case(f"updating a node to {what}", "UPDATE_NODE", (node, data, _NOW_S)))
            cases.append(Case(f"a node with {what}", "GET_NODE", (node,)))
    for node in (*nodes, unused):
        what = "a missing node" if node == unused else "a node"
        for write in [
            Case(f"updating {what}", "UPDATE_NODE", (node, payloads[2], _NOW_S)),
            Case(f"updating {what} again", "UPDATE_NODE", (node, _AWKWARD, _NOW_S - 1)),
            Case(f"deleting {what}", "DELETE_NODE", (node,)),
            Case("deleting a deleted node", "DELETE_NODE", (node,)),
            Case("updating a deleted node", "UPDATE_NODE", (node, b"", _NOW_S)),
        ]:
            cases += [write, Case(f"after {write.what}", "GET_NODE", (node,))]
    # The links of a deleted node stay, in both directions.
    pairs = [pair for node in nodes[:1] for pair in [(node, unused), (unused, node)]]
    links = [
        Case("adding a new link", "ADD_LINK", (id1, FIRST_LINK_TYPE, id2, b"", _NOW_MS))
        for id1, id2 in pairs
    ]
    return Story([*links, *cases], (*nodes, unused), (FIRST_LINK_TYPE,))
