"""The traversal strategies side by side, and the kernels on a big graph."""

from pathlib import Path
from typing import get_args

import click

from benchmarks import figures, snb
from benchmarks.figures import Spread, short
from benchmarks.stage import Stage
from rowhop.suites.graph.options import Strategy
from rowhop.suites.graph.paths import STUDY

_SCRATCH = "kernels"


def strategies(stage: Stage, data: Path, repeats: int, requests: int) -> bool:
    """Mean ms with one client. Every strategy gets the same requests."""
    snb.ensure_ours(stage, data)
    stage.prewarm(snb.DATABASE, "snb")
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in get_args(Strategy)}
    for _ in range(repeats):
        for name, own in runs.items():
            options = ["--strategy", name, "-c", 1, "--requests", requests]
            record = stage.rowhop("traverse", "run", *options, on=snb.DATABASE).json
            own.append({t: record["operations"][t]["service_us"]["mean"] / 1000 for t in STUDY})
    times = {t: [Spread([run[t] for run in own]) for own in runs.values()] for t in STUDY}
    figures.table([["mean ms", *runs], *([t, *row] for t, row in times.items())])
    click.echo("These are not LDBC Benchmark Results.")
    ratios = [min(s.median for s in row[1:]) / row[0].median for row in list(times.values())[2:]]
    return figures.verdict("T3 to T7, least times as fast as the best client", min(ratios), least=1)


def kernels(stage: Stage, scales: list[int], seconds: int) -> None:
    rows: list[list[object]] = [
        ["scale", "load, s", "loader, MiB", "database, MiB", "ops/s", "driver, MiB"]
    ]
    for scale in scales:
        stage.drop(_SCRATCH)
        load = stage.rowhop("ssca", "load", "--scale", scale, on=_SCRATCH)
        run = stage.rowhop("ssca", "run", "-T", seconds, on=_SCRATCH)
        loading = [load.seconds, max(load.memory_mb), stage.size_mb(_SCRATCH)]
        rows.append(
            [scale, *map(short, [*loading, run.json["throughput_ops_s"], max(run.memory_mb)])]
        )
    stage.drop(_SCRATCH)
    figures.table(rows)
