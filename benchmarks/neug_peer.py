"""SNB's reads beside NeuG, a graph engine that runs inside this process."""

import importlib
import statistics
import tempfile
import time
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from benchmarks import figures, snb, snb_reads
from benchmarks.figures import Spread, short
from benchmarks.stage import Stage
from rowhop.engine.contract import Rows
from rowhop.suites.snb.operations import OPERATIONS, Operation
from rowhop_core import fields
from rowhop_core.database import Connection
from rowhop_core.errors import RowhopError

_GRAPH = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def compare(stage: Stage, data: Path, repeats: int, sample: int) -> bool:
    snb.ensure_ours(stage, data)
    rows: list[list[object]] = [["ms", "NeuG", "rowhop", "less the round trip", "times as long"]]
    ratios, trips = {}, []
    with snb_reads.connect(stage, snb.DATABASE) as conn, _graph(conn, stage.folder) as graph:
        for read, chosen in _samples(conn, data, sample):
            for values in chosen:  # This is also the warm-up.
                answer = snb_reads.timed_routine(conn, read, values)[1]
                require_same(read, values, _timed(graph, read, values)[1], answer)
            rounds = [
                (
                    statistics.mean(_timed(graph, read, values)[0] for values in chosen),
                    statistics.mean(snb_reads.timed_routine(conn, read, v)[0] for v in chosen),
                    statistics.mean(snb_reads.timed(conn, "SELECT %s", [1])[0] for _ in chosen),
                )
                for _ in range(repeats)
            ]
            theirs, ours, trip = map(Spread, zip(*rounds, strict=True))
            trips.append(trip.median)
            net = ours.median - trip.median
            ratios[read.name] = net / theirs.median
            rows.append([read.name, theirs, ours, short(net), short(ratios[read.name])])
    figures.table(rows)
    click.echo(f"A round trip, SELECT $1, took {Spread(trips)} ms.")
    click.echo("These are not LDBC Benchmark Results.")
    return figures.verdict("Times as long in IC13", ratios["IC13"], most=1)


def require_same(read: Operation, values: Sequence[object], theirs: Rows, ours: Rows) -> None:
    one, other = ([list(map(_plain, row)) for row in rows] for rows in (theirs, ours))
    if one != other:
        raise RowhopError(f"{read.name}{tuple(values)}: NeuG gives {one}, rowhop {other}.")


def _plain(value: object) -> object:
    if isinstance(value, list):
        return sorted(value)
    return fields.epoch_ms(value) if isinstance(value, datetime) else value


def _samples(conn: Connection, data: Path, count: int) -> Iterator[tuple[Operation, Rows]]:
    """The short reads take IC8's persons, and the messages that IS2 finds for those."""
    chosen = {read.name: rows for read, rows in snb_reads.samples(data, count)}
    persons = chosen["IC8"]
    newest = [snb_reads.timed_routine(conn, OPERATIONS["IS2"], person)[1] for person in persons]
    by_entity = {"person": persons, "message": [row[:1] for rows in newest for row in rows]}
    for name in _GRAPH["reads"]:
        read = OPERATIONS[name]
        yield read, chosen.get(name) or by_entity[str(read.arguments[0].refers_to)]


@contextmanager
def _graph(conn: Connection, work: Path) -> Iterator[Any]:
    try:
        neug = importlib.import_module("neug")
    except ModuleNotFoundError:
        raise RowhopError("NeuG is not installed. Run `pip install neug`.") from None
    with (
        tempfile.TemporaryDirectory(dir=work) as folder,
        closing(neug.Database(f"{folder}/graph", checkpoint_on_close=False)) as engine,
        engine.connect() as graph,
    ):
        for name, table in _GRAPH["tables"].items():
            path = Path(folder, "rows.csv")
            export = f"COPY ({table['rows']}) TO STDOUT (HEADER, DELIMITER '|')"
            with path.open("wb") as file, conn.cursor().copy(export) as blocks:
                file.writelines(blocks)
            kind = "REL" if table["columns"].startswith("FROM") else "NODE"
            graph.execute(f"CREATE {kind} TABLE {name}({table['columns']})")
            graph.execute(f'COPY {name} FROM "{path}" (quoting = false)')
        yield graph


def _timed(graph: Any, read: Operation, values: Sequence[object]) -> tuple[float, Rows]:
    arguments = {f"p{place}": _plain(value) for place, value in enumerate(values, start=1)}
    started = time.perf_counter()
    rows = list(graph.execute(_GRAPH["reads"][read.name], "read", arguments))
    return (time.perf_counter() - started) * 1000, rows
