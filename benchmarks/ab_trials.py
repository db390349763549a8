"""How wide the intervals of `rowhop ab` are, how often it errs, and how small a change it finds."""

import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import click

from benchmarks import figures, gate_runs
from benchmarks.figures import Spread
from rowhop_core.errors import RowhopError

PLANTED = 0.05
WORKLOADS = ("linkbench", "snb")
_KINDS = ("busy", "idle", "planted")
_LONGEST_SPELL_S = 8


@dataclass(frozen=True)
class Trial:
    workload: str
    kind: str
    result: Any

    @property
    def figures(self) -> list[Any]:
        every = [self.result["throughput"], *self.result["operations"].values()]
        return [figure for figure in every if figure["interval"]]

    @property
    def half_width(self) -> float:
        low, high = self.result["throughput"]["interval"]
        return float(high - low) / 2 * 100

    @property
    def slowed(self) -> Any:
        return self.result["operations"][gate_runs.SUBJECTS[self.workload].operation]


def make(folder: Path, workloads: list[str], rounds: int, seconds: float) -> None:
    """Each round has a trial of each kind for each workload. Those in the folder are kept."""
    for workload in workloads:
        _load(folder, workload)
    for number in range(1, rounds + 1):
        for workload in workloads:
            for kind in _KINDS:
                out = folder / f"{workload}-{kind}-{number}"
                if (out / "ab.json").exists():
                    continue
                keys = ["--both", f"run.seed={number}", "--duration", str(seconds)]
                keys += ["--both", "run.plans=false"]  # They come after the measuring.
                if workload == "linkbench":  # The slowdown is planted in a routine.
                    keys += ["--both", "run.calls=routines"]
                if kind == "planted":
                    idle = _read(folder / f"{workload}-idle-{number}" / "ab.json")
                    keys += ["-b", f"setup={_plant(workload, idle.slowed['before'] * PLANTED)}"]
                with _busy_on_and_off() if kind == "busy" else nullcontext():
                    _rowhop(folder, workload, "ab", workload, *keys, "--out", str(out))
                trial = _read(out / "ab.json")
                click.echo(
                    f"{out.name}: {trial.result['throughput']['change']:+.1%} "
                    f"± {trial.half_width:.1f}%; {trial.slowed['change']:+.1%} in the operation, "
                    f"from {trial.slowed['interval'][0]:+.1%}",
                    err=True,
                )


def analyse(folder: Path) -> bool:
    trials = [_read(path) for path in sorted(folder.glob("*/ab.json"))]
    equal = [trial for trial in trials if trial.kind != "planted"]
    planted = [trial for trial in trials if trial.kind == "planted"]
    if not (equal and planted):
        raise RowhopError(f"{folder} does not hold a whole round of trials.")
    rows: list[list[object]] = [
        ["Equal sides", "Trials", "Throughput's interval, ±%", "Found a change", "Any excludes 0"]
    ]
    for workload, kind in dict.fromkeys((trial.workload, trial.kind) for trial in equal):
        alike = [trial for trial in equal if (trial.workload, trial.kind) == (workload, kind)]
        widths = Spread([trial.half_width for trial in alike])
        missed = sum(any(map(_excludes_zero, trial.figures)) for trial in alike)
        rows.append([f"{workload}, {kind}", len(alike), widths, _finding_a_change(alike), missed])
    figures.table(rows)
    for workload in dict.fromkeys(trial.workload for trial in planted):
        slowed = [trial.slowed for trial in planted if trial.workload == workload]
        click.echo(
            f"Planted in {workload}: found in {sum(s['interval'][0] > 0 for s in slowed)} of "
            f"{len(slowed)}, as a change of {Spread([s['change'] * 100 for s in slowed])}%"
        )
    widest = max(trial.half_width for trial in equal)
    found = statistics.fmean(trial.slowed["interval"][0] > 0 for trial in planted)
    alarms = _finding_a_change(equal) / len(equal)
    return all(
        [
            figures.verdict("The widest interval, ±%", widest, most=3),
            figures.verdict("The share of equal sides with a change", alarms, most=0.05),
            figures.verdict("The share of planted slowdowns found", found, least=0.8),
        ]
    )


def _load(folder: Path, workload: str) -> None:
    """Each side of a trial gets a copy of this."""
    if any(folder.glob(f"{workload}-idle-*")):
        return
    source = ["--nodes", "100000"]
    if workload == "snb":
        source = [str(folder / "snb-data")]
        if not Path(*source).exists():
            _rowhop(folder, workload, "snb", "generate", "--scale", "0.1", "--out", *source)
    try:
        _rowhop(folder, workload, workload, "load", *source, "--replace")
    finally:
        _rowhop(folder, workload, "server", "stop")


def _finding_a_change(trials: list[Trial]) -> int:
    changed = ("slower", "faster", "other work")
    return sum(any(figure["verdict"] in changed for figure in trial.figures) for trial in trials)


def _excludes_zero(figure: Any) -> bool:
    low, high = figure["interval"]
    return not low <= 0 <= high


def _read(path: Path) -> Trial:
    workload, kind, _ = path.parent.name.split("-")
    return Trial(workload, kind, json.loads(path.read_text()))


def _plant(workload: str, spin_us: float) -> str:
    routine = gate_runs.SUBJECTS[workload].routine
    return (
        f"DO $do$ BEGIN EXECUTE regexp_replace(pg_get_functiondef('{routine}'::regproc), "
        f"E'\\nBEGIN\\n', $spin$\nBEGIN\n{gate_runs.spin(spin_us)}\n$spin$); END $do$"
    )


def _rowhop(folder: Path, workload: str, *arguments: str) -> None:
    """Each workload has a private server of its own."""
    environment = {name: value for name, value in os.environ.items() if name != "ROWHOP_DSN"}
    environment |= {"ROWHOP_HOME": str(folder / f"{workload}-home"), "ROWHOP_REPORT": "0"}
    command = [sys.executable, "-m", "rowhop", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RowhopError(f"rowhop ended with status {done.returncode}:\n{done.stderr[-2000:]}")


@contextmanager
def _busy_on_and_off() -> Iterator[None]:
    process = multiprocessing.get_context("spawn").Process(target=_spin_and_rest, daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def _spin_and_rest() -> None:
    """It takes one core, for spells of random length."""
    random = Random()
    while True:
        until = time.monotonic() + random.uniform(0.2, _LONGEST_SPELL_S)
        while time.monotonic() < until:
            pass
        time.sleep(random.uniform(0.2, _LONGEST_SPELL_S))
