"""What each request must return and leave behind, worked out without any of the routines."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from psycopg.rows import args_row

from rowhop.engine.contract import Arguments
from rowhop.suites.linkbench.workload.statements import LIST_LIMIT
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_loader.linkbench.graph import NODE_TYPE

_ADDED_VERSION, _UPDATED_VERSION = 1, 2


class Link(NamedTuple):
    id1: int
    id2: int
    link_type: int
    visibility: int
    data: bytes
    time: int
    version: int


class Node(NamedTuple):
    id: int
    type: int
    version: int
    time: int
    data: bytes


ListKey: TypeAlias = tuple[int, int]
"""An id1 and a link type."""
LinkKey: TypeAlias = tuple[int, int, int]
"""An id1, a link type and an id2."""


@dataclass
class Part:
    """The rows of the three tables that concern a few nodes."""

    links: dict[LinkKey, Link] = field(default_factory=dict)
    counts: dict[ListKey, int] = field(default_factory=dict)
    nodes: dict[int, Node] = field(default_factory=dict)

    def apply(self, operation: str, arguments: Arguments) -> bool:
        """Make any write but ADD_NODE, and say whether it met a row."""
        if operation.endswith("_NODE"):
            return self._write_node(operation, arguments)
        id1, link_type, id2, *rest = arguments
        old = self.links.pop((id1, link_type, id2), None)
        if operation == "DELETE_LINK":
            expunge = any(rest)
            new = old._replace(visibility=0) if old and not expunge else None
        else:
            data, time, *optional = rest
            version, visibility = optional or (0, 1)
            new = Link(id1, id2, link_type, visibility, data, time, version)
        if new:
            self.links[id1, link_type, id2] = new
        if change := (new.visibility if new else 0) - (old.visibility if old else 0):
            self.counts[id1, link_type] = self.counts.get((id1, link_type), 0) + change
        return old is not None

    def add_node(self, node_id: int, data: bytes, time: int) -> None:
        self.nodes[node_id] = Node(node_id, NODE_TYPE, _ADDED_VERSION, time, data)

    def _write_node(self, operation: str, arguments: Arguments) -> bool:
        node_id, *rest = arguments
        if node_id not in self.nodes or self.nodes[node_id].type != NODE_TYPE:
            return False
        if operation == "DELETE_NODE":
            del self.nodes[node_id]
        else:
            data, time = rest
            self.nodes[node_id] = Node(node_id, NODE_TYPE, _UPDATED_VERSION, time, data)
        return True


def read_part(conn: Connection, ids: Collection[int], link_types: Collection[int]) -> Part:
    """These nodes, their counts, and their links to each other."""
    wanted = [*ids], [*link_types]
    links = _links(
        conn, "id1 = ANY (%s) AND link_type = ANY (%s) AND id2 = ANY (%s)", *wanted, [*ids]
    )
    counts = conn.execute(
        "SELECT id, link_type, count FROM linkbench.counttable"
        " WHERE id = ANY (%s) AND link_type = ANY (%s)",
        wanted,
    )
    return Part(
        {(link.id1, link.link_type, link.id2): link for link in links},
        {(id1, link_type): count for id1, link_type, count in counts},
        {node.id: node for node in _nodes(conn, "id = ANY (%s)", [*ids])},
    )


def store(conn: Connection, old: Part, new: Part) -> None:
    """Bring the tables from one state to the other."""
    for key, _ in old.links.items() - new.links.items():
        conn.execute(
            "DELETE FROM linkbench.linktable WHERE (id1, link_type, id2) = (%s, %s, %s)", key
        )
    for node_id, _ in old.nodes.items() - new.nodes.items():
        conn.execute("DELETE FROM linkbench.nodetable WHERE id = %s", [node_id])
    for table, rows in (
        ("linktable", {*new.links.values()} - {*old.links.values()}),
        ("nodetable", {*new.nodes.values()} - {*old.nodes.values()}),
    ):
        for row in rows:
            places = ", ".join("%s" for _ in row)
            conn.execute(f"INSERT INTO linkbench.{table} VALUES ({places})", row)
    for (id1, link_type), count in new.counts.items() - old.counts.items():
        conn.execute(
            "INSERT INTO linkbench.counttable VALUES (%s, %s, %s, 0, 0)"
            " ON CONFLICT (id, link_type) DO UPDATE SET count = excluded.count",
            [id1, link_type, count],
        )


def get_node(conn: Connection, node_id: int) -> list[Node]:
    return _nodes(conn, "id = %s AND type = %s", node_id, NODE_TYPE)


def count_link(conn: Connection, id1: int, link_type: int) -> int:
    query = "SELECT count FROM linkbench.counttable WHERE id = %s AND link_type = %s"
    return int(database.scalar(conn, query, id1, link_type) or 0)


def multiget_link(conn: Connection, id1: int, link_type: int, id2s: list[int]) -> list[Link]:
    condition = "id1 = %s AND link_type = %s AND id2 = ANY (%s) ORDER BY id2"
    return _links(conn, condition, id1, link_type, id2s)


def get_links_list(
    conn: Connection,
    id1: int,
    link_type: int,
    min_time: int,
    max_time: int,
    offset: int,
    limit: int = LIST_LIMIT,
) -> tuple[list[Link], list[Link]]:
    """One right answer, and the links that any right answer is made of: ties may swap."""
    newest = _links(
        conn,
        "id1 = %s AND link_type = %s AND visibility = 1 AND time >= %s AND time <= %s"
        " ORDER BY time DESC FETCH FIRST %s ROWS WITH TIES",
        *(id1, link_type, min_time, max_time, offset + limit),
    )
    return newest[offset : offset + limit], newest


def _links(conn: Connection, condition: str, *values: object) -> list[Link]:
    query = f"SELECT {', '.join(Link._fields)} FROM linkbench.linktable WHERE {condition}"
    return conn.cursor(row_factory=args_row(Link)).execute(query, values).fetchall()


def _nodes(conn: Connection, condition: str, *values: object) -> list[Node]:
    query = f"SELECT {', '.join(Node._fields)} FROM linkbench.nodetable WHERE {condition}"
    return conn.cursor(row_factory=args_row(Node)).execute(query, values).fetchall()
