"""Each complex read beside the reference's, with one client, on usual and extreme parameters."""

import re
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
import psycopg
from psycopg.abc import Params

from benchmarks import figures, ldbc_peer, snb
from benchmarks.figures import Spread, short
from benchmarks.ldbc_peer import LdbcPeer
from benchmarks.stage import Stage
from rowhop.engine.contract import Rows
from rowhop.suites.snb.operations import COMPLEX, Operation, in_category
from rowhop.suites.snb.tuned import Tuned
from rowhop.suites.snb.workload import inputs
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import RowhopError
from rowhop_loader.snb import folders

_PATIENCE_MS = 10_000
_WORST_PATIENCE_MS = 500
"""A reference that is cancelled counts as taking this long, which is in its favour."""
_OURS = {"default_transaction_isolation": "serializable", "default_transaction_read_only": "on"}
_STATEMENTS = Tuned().statements
_COMPARED = {
    **dict.fromkeys(["IC3", "IC4", "IC5", "IC6"], (0, -1)),
    "IC2": (0, 3),
    "IC8": (0, 4),
    "IC9": (0, 3),
    "IC10": (0, 3),
    "IC14": (-1,),
}
_COUNTS_OTHERWISE = ("IC12",)  # The reference counts matching tags, not comments.
_RANKED = """
SELECT p.id FROM snb.person AS p
CROSS JOIN LATERAL (SELECT count(*) AS friends FROM snb.knows WHERE person_id = p.id) AS k
CROSS JOIN LATERAL (SELECT count(*) AS messages FROM snb.message WHERE creator_id = p.id) AS m
ORDER BY {}, p.id LIMIT 2
"""
_PERSONS = {
    "no friends": "friends, messages DESC",
    "one friend": "friends <> 1, messages",
    "most friends": "friends DESC",
    "most messages": "messages DESC",
}


@dataclass(frozen=True)
class _Sides:
    """Both are called in the same way: prepared, through psycopg, with every row decoded."""

    peer: LdbcPeer
    theirs: Connection
    ours: Connection
    patience_ms: int

    def reference(self, read: Operation, values: Sequence[object]) -> tuple[float, Rows | None]:
        try:
            return timed(self.theirs, *self.peer.call(read, values))
        except psycopg.errors.QueryCanceled:
            return self.patience_ms, None

    def rowhop(self, read: Operation, values: Sequence[object]) -> tuple[float, Rows]:
        return timed_routine(self.ours, read, values)


def connect(stage: Stage, name: str) -> Connection:
    """To the kit's tables in that database, as the driver reads them."""
    stage.prewarm(name, "snb")
    conn = database.connect(stage.dsn(name), _OURS)
    conn.prepare_threshold = 0
    return conn


def timed_routine(
    conn: Connection, read: Operation, values: Sequence[object]
) -> tuple[float, Rows]:
    statement = _STATEMENTS[read.name]
    types = iter(statement.parameter_types)
    return timed(conn, re.sub(r"\$\d+", lambda _: f"%s::{next(types)}", statement.sql), values)


def samples(data: Path, count: int) -> Iterator[tuple[Operation, Rows]]:
    """Each complex read, with so many rows from all over its parameter file."""
    for read, every in _parameters(data):
        yield read, every[:: max(1, len(every) // count)][:count]


def curated(peer: LdbcPeer, repeats: int, sample: int) -> bool:
    rows: list[list[object]] = [["ms", "reference", "rowhop", "times as fast"]]
    ratios = []
    with _connected(peer, _PATIENCE_MS) as sides:
        for read, chosen in samples(peer.data, sample):
            for values in chosen:  # This is also the warm-up.
                require_same(
                    read, values, sides.reference(read, values)[1], sides.rowhop(read, values)[1]
                )
            means: tuple[list[float], list[float]] = [], []
            for _ in range(repeats):
                for side_means, call in zip(means, (sides.reference, sides.rowhop), strict=True):
                    side_means.append(statistics.mean(call(read, values)[0] for values in chosen))
            theirs, ours = map(Spread, means)
            ratios.append(theirs.median / ours.median)
            rows.append([read.name, theirs, ours, short(ratios[-1])])
    figures.table(rows)
    return all(
        [
            figures.verdict("Geometric mean", statistics.geometric_mean(ratios), least=10),
            figures.verdict("Least", min(ratios), least=1),
        ]
    )


def worst(peer: LdbcPeer, repeats: int) -> bool:
    rows: list[list[object]] = [
        ["ms", "cases", "closest case", "reference", "rowhop", "slowest of these", "rowhop"]
    ]
    margins = []
    with _connected(peer, _WORST_PATIENCE_MS) as sides:
        persons = {
            kind: [id_ for (id_,) in sides.ours.execute(_RANKED.format(order))]
            for kind, order in _PERSONS.items()
        }
        for read, every in _parameters(peer.data):
            cases = [
                (kind, *_medians(sides, read, values, repeats))
                for kind, values in _extreme_cases(read, every, persons)
            ]
            kind, theirs, ours = max(cases, key=lambda case: case[2] - case[1])
            slowest = max(cases, key=lambda case: case[2])
            margins.append(ours - theirs)
            rows.append(
                [
                    read.name,
                    len(cases),
                    kind,
                    short(theirs),
                    short(ours),
                    slowest[0],
                    short(slowest[2]),
                ]
            )
    figures.table(rows)
    return figures.verdict("Most ms behind the reference", max(margins), most=2)


def _extreme_cases(
    read: Operation, every: Rows, persons: dict[str, list[int]]
) -> Iterator[tuple[str, Sequence[object]]]:
    if read.arguments[-1].refers_to == "person" and len(read.arguments) == 2:
        for first, (one, _) in persons.items():
            for second, (_, other) in persons.items():
                yield f"{first} to {second}", (one, other)
        return
    # The smallest and the largest of the other arguments, such as the earliest and latest date.
    ordered = sorted(tuple(values[1:]) for values in every)
    rests = {ordered[0], ordered[-1]}
    for kind, ids in persons.items():
        yield from ((kind, (id_, *rest)) for id_ in ids for rest in sorted(rests))


def _medians(
    sides: _Sides, read: Operation, values: Sequence[object], repeats: int
) -> tuple[float, float]:
    first, answer = sides.reference(read, values)
    require_same(read, values, answer, sides.rowhop(read, values)[1])
    theirs, ours = [first], [sides.rowhop(read, values)[0] for _ in range(repeats)]
    # A reference that is far behind even if its cache was cold needs no more runs.
    if theirs[0] < min(10 * max(ours) + 20, _WORST_PATIENCE_MS):
        theirs = [sides.reference(read, values)[0] for _ in range(repeats)]
    return statistics.median(theirs), statistics.median(ours)


@contextmanager
def _connected(peer: LdbcPeer, patience_ms: int) -> Iterator[_Sides]:
    peer.ensure_loaded()
    snb.ensure_ours(peer.stage, peer.data)
    peer.stage.prewarm(ldbc_peer.DATABASE, "public")
    limit = {"statement_timeout": str(patience_ms)}
    with (
        database.connect(peer.stage.dsn(ldbc_peer.DATABASE), limit) as theirs,
        connect(peer.stage, snb.DATABASE) as ours,
    ):
        theirs.prepare_threshold = 0
        yield _Sides(peer, theirs, ours, patience_ms)
    click.echo(f"A reference that takes {patience_ms:,} ms is cancelled, and counts as that.")
    click.echo("These are not LDBC Benchmark Results.")


def _parameters(data: Path) -> Iterator[tuple[Operation, Rows]]:
    reads = in_category(COMPLEX)
    rows = inputs.read_parameters(folders.parameters_folder(data), reads)
    return ((read, [row.arguments for row in rows[read.name]]) for read in reads)


def timed(conn: Connection, query: str, arguments: Params) -> tuple[float, Rows]:
    started = time.perf_counter()
    rows = conn.execute(query, arguments).fetchall()
    return (time.perf_counter() - started) * 1000, rows


def require_same(
    read: Operation, values: Sequence[object], theirs: Rows | None, ours: Rows
) -> None:
    """A wrong answer must not pass for a fast one. A cancelled reference has none to compare."""
    if theirs is None or read.name in _COUNTS_OTHERWISE:
        return
    # The two differ in shape. These are the ids or names, and the counts or weights.
    columns = _COMPARED.get(read.name, (0,))
    one, other = ([[row[at] for at in columns] for row in rows] for rows in (theirs, ours))
    if one != other:
        raise RowhopError(f"{read.name}{tuple(values)}: the reference gives {one}, rowhop {other}.")
