"""Makes the real runs that the gate is tried on: equal ones, and ones with a planted slowdown."""

import shutil
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import click

import rowhop
from benchmarks.stage import Stage, loader_version
from rowhop.results.run import Run
from rowhop_core import database
from rowhop_core.errors import RowhopError

EQUAL = "equal"
PLANTED_PERCENTS = (10, 25, 100)
_COPY = "gate_copy"


@dataclass(frozen=True)
class Subject:
    workload: str
    operation: str
    """The one that is slowed down."""
    routine: str


SUBJECTS = {
    "linkbench": Subject("linkbench", "GET_NODE", "linkbench.get_node"),
    "snb": Subject("snb", "IS2", "snb.is2_recent_messages"),
}


def load(stage: Stage, workload: str, size: float) -> str:
    """Loads so many nodes, or SNB at that scale, unless it is there. Returns the database."""
    name, contents = f"gate_{workload}", (size, loader_version())
    if stage.holds(name, contents):
        return name
    stage.drop(name)
    if workload == "snb":
        # Runs read the update streams and parameters from this folder.
        shutil.rmtree(data := stage.folder / "gate-data", ignore_errors=True)
        stage.rowhop("snb", "generate", "--scale", size, "--out", data)
        stage.rowhop("snb", "load", data, on=name)
    else:
        stage.rowhop("linkbench", "load", "--nodes", int(size), on=name)
    stage.mark(name, contents)
    return name


def make(
    stage: Stage,
    subject: Subject,
    template: str,
    folder: Path,
    rounds: int,
    options: Mapping[str, object],
) -> None:
    """In each round, every size of slowdown gets one run, just after an equal run."""
    medians_us: list[float] = []
    plan = [percent for _ in range(rounds) for size in PLANTED_PERCENTS for percent in (0, size)]
    for number, percent in enumerate(plan, start=1):
        stage.copy(template, _COPY)
        if percent:
            # The latest equal runs follow the machine's drift.
            _plant(stage, subject.routine, statistics.median(medians_us[-3:]) * percent / 100)
        label = f"{percent}%" if percent else EQUAL
        own_options = {**options, "seed": number, "label": label}
        if subject.workload == "linkbench":  # The slowdown is in a routine.
            own_options["calls"] = "routines"
        run = _run(stage, subject, folder / f"{number:04}", own_options)
        median_us = run.operations[subject.operation].service_us.p50
        if median_us is None:
            raise RowhopError(f"A run never called {subject.operation}. Raise --seconds.")
        if not percent:
            medians_us.append(median_us)
        click.echo(
            f"{subject.workload} run {number} of {len(plan)}, {label}: "
            f"{run.throughput_ops_s:,.0f} ops/s, {subject.operation} {median_us} µs",
            err=True,
        )
    stage.drop(_COPY)


def spin(microseconds: float) -> str:
    """PL/pgSQL that takes that long. A sleep would be too coarse, and would leave a core free."""
    return (
        "DECLARE spin_until timestamptz := "
        f"clock_timestamp() + interval '{round(microseconds)} microseconds';\n"
        "BEGIN WHILE clock_timestamp() < spin_until LOOP END LOOP; END;"
    )


def _plant(stage: Stage, routine: str, spin_us: float) -> None:
    with database.connect(stage.dsn(_COPY)) as conn:
        source = database.scalar(conn, "SELECT pg_get_functiondef(%s::regproc)", routine)
        if "\nBEGIN\n" not in source:
            raise RowhopError(f"{routine} is not PL/pgSQL. Choose another routine in SUBJECTS.")
        conn.execute(source.replace("\nBEGIN\n", f"\nBEGIN\n{spin(spin_us)}\n", 1))


def _run(stage: Stage, subject: Subject, out: Path, options: Mapping[str, object]) -> Run:
    """Within this process, since starting the command would take a good part of a short run."""
    run = rowhop.run(subject.workload, dsn=stage.dsn(_COPY), out=out, **options)
    if run.status != "complete":
        raise RowhopError(f"The run in {out} is {run.status}: {run.error}")
    return run
