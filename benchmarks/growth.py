"""How the kit behaves as the data grows, and as a run goes on."""

import shutil
import statistics
from collections import defaultdict
from functools import partial
from itertools import accumulate
from pathlib import Path

import click
from hdrh.histogram import HdrHistogram

from benchmarks import figures, snb
from benchmarks.figures import short
from benchmarks.stage import Stage
from rowhop.results.latency import HIGHEST_US
from rowhop.results.run import Run
from rowhop.suites import stored_runs
from rowhop_core.errors import RowhopError
from rowhop_loader.snb import sizes
from rowhop_loader.snb.synthetic import generate

_SCRATCH = "growth"
_GENERATED = "generated"
_STRETCHES = 5


def generated(stage: Stage, scale: float) -> Path:
    request = generate.GenerateRequest(scale, stage.folder / f"generated-sf{scale:g}")
    if not generate.is_generated(request):
        shutil.rmtree(request.out, ignore_errors=True)
        made = stage.rowhop("snb", "generate", "--scale", scale, "--out", request.out)
        click.echo(
            f"Generated SF{scale:g} in {made.seconds:.0f} s and {max(made.memory_mb):.0f} MiB."
        )
    return request.out


def beside_datagen(stage: Stage, data: Path, repeats: int, seconds: float) -> bool:
    """The generator's network beside a real one of the same scale."""
    real = snb.ensure_ours(stage, data).rows
    folder = generated(stage, sizes.scale_factor(real["persons"]))
    ours = snb.ensure_ours(stage, folder, _GENERATED).rows
    rounds = [
        [_medians_ms(_read_latencies(stage, name, seconds)) for name in (snb.DATABASE, _GENERATED)]
        for _ in range(repeats)
    ]
    reads = [name for name in rounds[0][0] if name.startswith("IC")]
    medians = [
        {name: statistics.median(run[name] for run in side) for name in reads}
        for side in zip(*rounds, strict=True)
    ]
    figures.table(
        [
            ["", "Datagen", "generated"],
            *([name, f"{real[name]:,}", f"{ours[name]:,}"] for name in real),
            *([f"{name}, median ms", *(short(side[name]) for side in medians)] for name in reads),
        ]
    )
    off = max(abs(ours[name] / real[name] - 1) for name in real)
    factor = max(max(a[n] / b[n] for n in reads) for a, b in (medians, medians[::-1]))
    return all(
        [
            figures.verdict("Counts differ by, in %", 100 * off, most=15),
            figures.verdict("Medians differ by a factor of", factor, most=2),
        ]
    )


def snb_by_scale(stage: Stage, scales: list[float], seconds: float) -> None:
    columns = []
    for scale in scales:
        folder = generated(stage, scale)
        stage.drop(_SCRATCH)
        stage.settle()
        load = stage.rowhop("snb", "load", folder, on=_SCRATCH)
        rows, size = sum(load.json["rows"].values()), stage.size_mb(_SCRATCH)
        stage.settle()
        medians = _medians_ms(_read_latencies(stage, _SCRATCH, seconds))
        columns.append(
            {
                "scale": f"SF{scale:g}",
                **_load_figures(rows, load.seconds, max(load.memory_mb), size),
                **{f"{step}, s": short(s) for step, s in load.json["steps"].items()},
                **{f"{name}, median ms": short(ms) for name, ms in medians.items()},
            }
        )
        stage.drop(_SCRATCH)
    _side_by_side(columns)


def linkbench_by_size(stage: Stage, graphs: list[int], seconds: float) -> None:
    columns = []
    for nodes in graphs:
        stage.drop(_SCRATCH)
        stage.settle()
        load = stage.rowhop("linkbench", "load", "--nodes", nodes, on=_SCRATCH)
        rows, size = sum(load.json["rows"].values()), stage.size_mb(_SCRATCH)
        stage.settle()
        run = stage.rowhop("linkbench", "run", "-T", seconds, on=_SCRATCH)
        columns.append(
            {
                "nodes": f"{nodes:,}",
                **_load_figures(rows, load.seconds, max(load.memory_mb), size),
                "requests/s": short(run.json["throughput_ops_s"]),
                "driver, MiB": short(max(run.memory_mb)),
                **{f"{name}, median ms": short(ms) for name, ms in _medians_ms(run.json).items()},
            }
        )
        stage.drop(_SCRATCH)
    _side_by_side(columns)


def endurance(stage: Stage, scale: float, minutes: float) -> bool:
    """A long run beside one a twentieth as long."""
    folder, runs = generated(stage, scale), []
    for seconds in (3 * minutes, 60 * minutes):
        snb.ensure_ours(stage, folder, _GENERATED)
        stage.settle()
        runs.append(stage.rowhop("snb", "run", "-T", seconds, "--warmup", 5, on=_GENERATED))
    record = stored_runs.parse(runs[1].json)
    if record.ended_early:
        raise RowhopError("The update stream ran out. Use a larger --scale, or fewer --minutes.")
    parts = _stretches(record)
    rates = [sum(h.get_total_count() for h in part.values()) / seconds for seconds, part in parts]
    figures.table(
        [
            ["until second", *accumulate(seconds for seconds, _ in parts)],
            ["ops/s", *map(short, rates)],
            *(
                [f"{name}, median ms", *(_median(part.get(name)) for _, part in parts)]
                for name in record.operations
            ),
        ]
    )
    peaks = [max(run.memory_mb) for run in runs]
    for run, peak in zip(runs, peaks, strict=True):
        rate = short(run.json["throughput_ops_s"])
        click.echo(f"{run.json['duration_s']:.0f} s: {rate} ops/s, driver at most {peak:.0f} MiB")
    return all(
        [
            figures.verdict("Times the memory", peaks[1] / peaks[0], most=1.1),
            figures.verdict("Last rate, as a share of the first", rates[-1] / rates[0], least=0.8),
        ]
    )


def _stretches(record: Run) -> list[tuple[int, dict[str, HdrHistogram]]]:
    """Equal runs of whole seconds: the length of each, and each operation's latencies in it."""
    length = max(1, int(record.duration_s) // _STRETCHES)
    new = partial(HdrHistogram, 1, HIGHEST_US, 3)
    parts: list[dict[str, HdrHistogram]] = [
        defaultdict(new) for _ in range(int(record.duration_s) // length)
    ]
    for line in Path(record.folder, "latency.hlog").read_text("ascii").splitlines():
        if line.startswith("Tag="):
            name, start_s, _, _, encoded = line.removeprefix("Tag=").split(",")
            if (number := int(float(start_s)) // length) < len(parts):
                parts[number][name].decode_and_add(encoded)
    return [(length, part) for part in parts]


def _median(latencies: HdrHistogram | None) -> str:
    return "no data" if latencies is None else short(latencies.get_value_at_percentile(50) / 1000)


def _read_latencies(stage: Stage, name: str, seconds: float) -> Run:
    options = ["--config", "snb-read-latency", "-T", seconds, "--warmup", seconds / 2]
    return stored_runs.parse(stage.rowhop("snb", "run", *options, on=name).json)


def _medians_ms(record: Run) -> dict[str, float]:
    operations = record.operations.items()
    return {name: us / 1000 for name, calls in operations if (us := calls.service_us.p50)}


def _load_figures(rows: int, seconds: float, memory_mb: float, size_mb: float) -> dict[str, str]:
    return {
        "rows": f"{rows:,}",
        "load, s": short(seconds),
        "µs for a row": short(seconds / rows * 1e6),
        "loader, MiB": short(memory_mb),
        "database, MiB": short(size_mb),
    }


def _side_by_side(columns: list[dict[str, str]]) -> None:
    figures.table(
        [name, *(column.get(name, "no data") for column in columns)] for name in columns[0]
    )
