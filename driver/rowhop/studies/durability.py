"""After a crash: whether each acknowledged write is there in full, and no other in part."""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any

import psycopg

from rowhop.results.samples import Write
from rowhop.runner import calls
from rowhop.server import telemetry
from rowhop.suites.snb.operations import OPERATIONS
from rowhop_core.database import Connection, scalar
from rowhop_loader import schema

_AT_ONCE = 2000
_EXAMPLES = 5
_LONGEST_CHECKPOINT_GAP_S = 600


class Journal:
    """Every write of a run, kept in a file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, names: Sequence[str], writes: Sequence[Write]) -> None:
        pickle.dump([(names[write.operation], write) for write in writes], self._file)

    def __iter__(self) -> Iterator[tuple[str, Write]]:
        self._file.seek(0)
        while self._file.read(1):
            self._file.seek(-1, 1)
            yield from pickle.load(self._file)


@dataclass
class Findings:
    acknowledged: int = 0
    unknown: int = 0
    """Writes that got no answer, or an error."""
    lost: int = 0
    partial: int = 0
    examples: list[str] = field(default_factory=list)

    def count(self, write: Write) -> None:
        self.acknowledged += write.rows is not None
        self.unknown += write.rows is None

    def note(self, what: str, *, lost: bool) -> None:
        self.lost += lost
        self.partial += not lost
        if len(self.examples) < _EXAMPLES:
            self.examples.append(f"{'Lost' if lost else 'Partial'}: {what}")


def unsafe_settings(conn: Connection, data_set: str) -> list[str]:
    """What a power cut would show, though killing processes does not."""
    found = [f"{name} is off" for name in telemetry.describe(conn).durability_off]
    gap_s = scalar(
        conn, "SELECT setting::integer FROM pg_settings WHERE name = 'checkpoint_timeout'"
    )
    if gap_s > _LONGEST_CHECKPOINT_GAP_S:
        found.append(f"checkpoint_timeout is {gap_s} s, more than ten minutes")
    unlogged = conn.execute(
        "SELECT oid::regclass::text FROM pg_class WHERE relnamespace = to_regnamespace(%s)"
        " AND relkind = 'r' AND relpersistence <> 'p'",
        [data_set],
    )
    return found + [f"table {name} is unlogged" for (name,) in unlogged]


def check_snb(conn: Connection, journal: Journal) -> Findings:
    """Nothing overwrites an insert, so each is looked up with all its values."""
    findings, writes = Findings(), iter(journal)
    while chunk := list(islice(writes, _AT_ONCE)):
        for name in {name for name, _ in chunk}:
            own = [write for other, write in chunk if other == name]
            statement = OPERATIONS[name].statement
            query = schema.render("snb/written", "look_up", name, statement.parameter_types)
            with psycopg.RawCursor(conn) as cursor:
                cursor.executemany(query, [write.arguments for write in own], returning=True)
                for write in own:
                    [(whole,)] = cursor.fetchall() or [(None,)]
                    cursor.nextset()
                    findings.count(write)
                    if whole is False or (whole is None and write.rows is not None):
                        findings.note(calls.as_sql(statement, write.arguments), lost=whole is None)
    return findings


def check_linkbench(conn: Connection, journal: Journal) -> Findings:
    """A row must hold what one of the writes left that can have been the last to it."""
    findings = Findings()
    links: dict[tuple[Any, ...], list[tuple[Write, Any]]] = defaultdict(list)
    nodes: dict[tuple[Any, ...], list[tuple[Write, Any]]] = defaultdict(list)
    for name, write in journal:
        findings.count(write)
        values = None if name.startswith("DELETE") else tuple(write.arguments[-2:])
        if name.endswith("LINK"):
            links[tuple(write.arguments[:3])].append((write, values))
        elif name == "ADD_NODE" and write.rows:
            nodes[write.rows[0]].append((write, values))
        elif name != "ADD_NODE" and write.rows != [(False,)]:
            nodes[write.arguments[0],].append((write, values))
    for what, history in (("link", links), ("node", nodes)):
        with psycopg.RawCursor(conn) as cursor:
            cursor.executemany(schema.render("linkbench/written", what), history, returning=True)
            for key, writes in history.items():
                row = cursor.fetchone()
                cursor.nextset()
                if not _explained(writes, row):
                    findings.note(f"the last acknowledged write to {what} {key}", lost=True)
    return findings


def _explained(writes: list[tuple[Write, Any]], row: tuple[Any, ...] | None) -> bool:
    """`row` is data, time and visibility. A hidden link keeps the first two."""
    stores = [(write, values) for write, values in writes if values]
    if row and not _can_be_last(stores, row[:2]):
        return False
    return _can_be_last(writes, row[:2] if row and row[2] else None)


def _can_be_last(writes: list[tuple[Write, Any]], state: Any) -> bool:
    sent = [write.sent_ns for write, _ in writes if write.rows is not None]
    return not sent or any(
        values == state and (write.rows is None or write.ended_ns >= max(sent))
        for write, values in writes
    )
