"""SNB's implementations side by side in one database, as Markdown tables."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import click

import rowhop
from benchmarks import figures
from benchmarks.figures import short
from benchmarks.stage import Stage
from rowhop.results.run import Operation as Calls
from rowhop.suites.snb.choice import choose
from rowhop.suites.snb.operations import COMPLEX, OPERATIONS, in_category
from rowhop_core import database
from rowhop_core.errors import RowhopError
from rowhop_loader.snb import folders

_DATABASE = "implementations"
_PARAMETER_ROWS = 15
"""Of each complex read. SF0.1 has no more."""
_SECONDS_FOR_A_READ = 1.0
_MOST_PASSES = 20
# What to run, then how many calls to warm up with and how many to measure. INS1 is too rare to get
# enough calls among the other inserts, so a later run of its own replaces that figure.
_COUNTED_RUNS = (("short", 210, 1400), ("inserts", 300, 3000), ("INS1", 10, 50))
# The kit's own tables in a schema are no part of the design.
_SCHEMA_MB = """
SELECT sum(pg_total_relation_size(oid)) / 2 ^ 20 FROM pg_class
WHERE relnamespace = %s::regnamespace AND relkind = 'r' AND relname !~ '^(manifest$|rowhop_)'
"""


@dataclass(frozen=True)
class _Side:
    """A loaded implementation."""

    stage: Stage
    given: str
    schema: str
    lacks: Mapping[str, str]
    load_s: float
    size_mb: float

    def run(self, **options: object) -> rowhop.Run:
        """In this process: starting a command for each would take longer than most runs."""
        with tempfile.TemporaryDirectory(dir=self.stage.folder) as folder:
            dsn, out = self.stage.dsn(_DATABASE), Path(folder, "run")
            run = rowhop.run("snb", implementation=self.given, dsn=dsn, out=out, **options)
        errors = [run.error, *(calls.first_error for calls in run.operations.values())]
        if error := next(filter(None, errors), None):
            raise RowhopError(f"A run of {self.given} failed: {error}")
        return run

    def counted(self, only: str, warmup: int, calls: int, **options: object) -> dict[str, Calls]:
        """One client makes so many calls, which are the same for every implementation."""
        run = self.run(only=only, clients=1, warmup_operations=warmup, operations=calls, **options)
        return run.operations

    def complex_read(self, name: str, parameters: Path) -> Calls:
        """Whole passes over the parameters, so that a slow side and a fast one get the same."""
        rows = len((parameters / _parameter_file(name)).read_bytes().splitlines()) - 1
        first = self.counted(name, 0, rows, parameters=parameters)[name]
        pass_s = rows * (first.service_us.mean or 1) / 1e6
        passes = min(int(_SECONDS_FOR_A_READ / pass_s), _MOST_PASSES)
        if not passes:  # Beside calls this slow, a new connection's first ones cost little more.
            return first
        return self.counted(name, rows, passes * rows, parameters=parameters)[name]

    def make_ready(self) -> None:
        self.stage.rowhop("snb", "reset", "--implementation", self.given, on=_DATABASE)
        self.stage.prewarm(_DATABASE, self.schema)
        self.stage.settle()

    def mix(self, clients: int, seconds: float) -> float:
        self.make_ready()
        run = self.run(clients=clients, duration=seconds, warmup=seconds / 5)
        if run.ended_early:
            raise RowhopError("The update stream ran out. Use fewer --seconds, or a longer one.")
        return run.throughput_ops_s


def compare(
    stage: Stage, data: Path, names: Sequence[str], repeats: int, clients: int, seconds: float
) -> None:
    """Those of `names` whose extensions the server lacks are left out."""
    stage.drop(_DATABASE)
    sides = [_load(stage, data, name) for name in dict.fromkeys(names) if _can_load(stage, name)]
    if not sides:
        raise RowhopError("This server can load none of them. Name another in ROWHOP_PG_BIN.")
    latencies = _latencies(sides, data)
    rates = figures.alternate({s.given: partial(s.mix, clients, seconds) for s in sides}, repeats)
    with database.connect(stage.dsn(_DATABASE)) as conn:
        version = database.scalar(conn, "SHOW server_version")
    stage.drop(_DATABASE)

    headings = [f"`{side.given}`" for side in sides]
    mixes = [f"{rates[s.given]}{', a partial mix' if s.lacks else ''}" for s in sides]
    _markdown(
        ["", *headings],
        [
            ["Load, s", *(short(side.load_s) for side in sides)],
            ["Tables and indexes, MiB", *(short(side.size_mb) for side in sides)],
            [f"The mix with {clients} clients, ops/s", *mixes],
        ],
    )
    _markdown(
        ["Median ms (calls)", *headings],
        ([name, *(_cell(latencies[s.given].get(name)) for s in sides)] for name in OPERATIONS),
    )
    click.echo(f"{data.name} on PostgreSQL {version}. These are not LDBC Benchmark Results.")


def require_same_rows(name: str, by_side: Mapping[str, Calls]) -> None:
    """A side that returns fewer rows for the same calls must not pass for a faster one."""
    means = {side: calls.rows / calls.count for side, calls in by_side.items() if calls.count}
    if len(set(means.values())) > 1:
        found = ", ".join(f"{mean:g} from {side}" for side, mean in means.items())
        raise RowhopError(
            f"The same calls of {name} gave different numbers of rows, on average {found}. "
            "Check each side with `rowhop snb validate --implementation`."
        )


def _can_load(stage: Stage, name: str) -> bool:
    folder = choose(name).folder_used
    with database.connect(stage.dsn(_DATABASE)) as conn:
        available = {one for (one,) in conn.execute("SELECT name FROM pg_available_extensions")}
    absent = sorted(set(folder.extensions if folder else []) - available)
    if absent:
        click.echo(f"{name} is left out: the server lacks the extension {absent[0]}.", err=True)
    return not absent


def _load(stage: Stage, data: Path, name: str) -> _Side:
    implementation = choose(name)
    stage.settle()
    seconds = stage.rowhop("snb", "load", data, "--implementation", name, on=_DATABASE).seconds
    click.echo(f"loaded {name} in {short(seconds)} s", err=True)
    with database.connect(stage.dsn(_DATABASE)) as conn:
        size_mb = float(database.scalar(conn, _SCHEMA_MB, implementation.schema))
    return _Side(stage, name, implementation.schema, implementation.lacks, seconds, size_mb)


def _latencies(sides: Sequence[_Side], data: Path) -> dict[str, dict[str, Calls]]:
    """By side and operation. The sides take turns, so that a drift of the machine hits all."""
    found: dict[str, dict[str, Calls]] = {side.given: {} for side in sides}
    for side in sides:
        side.make_ready()
    with tempfile.TemporaryDirectory() as parameters:
        for name in (read.name for read in in_category(COMPLEX)):
            click.echo(f"timing {name}", err=True)
            with (folders.parameters_folder(data) / _parameter_file(name)).open("rb") as every:
                first_rows = b"".join(islice(every, 1 + _PARAMETER_ROWS))
            Path(parameters, _parameter_file(name)).write_bytes(first_rows)
            for side in sides:
                if name not in side.lacks:
                    found[side.given][name] = side.complex_read(name, Path(parameters))
    for only, warmup, calls in _COUNTED_RUNS:
        click.echo(f"timing {only}", err=True)
        for side in sides:
            if only not in side.lacks:
                found[side.given] |= side.counted(only, warmup, calls)
    for name in OPERATIONS:
        if not name.startswith("INS"):
            require_same_rows(name, {side: own[name] for side, own in found.items() if name in own})
    return found


def _parameter_file(read: str) -> str:
    return f"interactive_{read.removeprefix('IC')}_param.txt"


def _cell(calls: Calls | None) -> str:
    if calls is None:
        return "not run"
    median_us = calls.service_us.p50
    return "no calls" if median_us is None else f"{short(median_us / 1000)} ({calls.count:,})"


def _markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in [headings, ["---", *["---:"] * (len(headings) - 1)], *rows]:
        click.echo(f"| {' | '.join(row)} |")
    click.echo()
