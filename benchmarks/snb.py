"""SNB beside LDBC's PostgreSQL implementation: the load and the whole mix."""

from functools import partial
from pathlib import Path

import click

from benchmarks import figures, ldbc_peer
from benchmarks.ldbc_peer import LdbcPeer
from benchmarks.stage import Stage, loader_version
from rowhop_core import database
from rowhop_core.errors import RowhopError
from rowhop_loader import manifest
from rowhop_loader.manifest import Manifest

DATABASE = "snb"


def load_ours(stage: Stage, data: Path, name: str = DATABASE) -> float:
    stage.drop(name)
    stage.settle()
    seconds = stage.rowhop("snb", "load", data, on=name).seconds
    stage.mark(name, (data, loader_version()))
    return seconds


def ensure_ours(stage: Stage, data: Path, name: str = DATABASE) -> Manifest:
    """Loaded from `data` by this version of the kit, and not written to."""
    if not stage.holds(name, (data, loader_version())):
        load_ours(stage, data, name)
    with database.connect(stage.dsn(name)) as conn:
        loaded = manifest.require(conn, "snb")
    if loaded.kit_wrote:
        stage.rowhop("snb", "reset", on=name)
    return loaded


def full_speed(stage: Stage, name: str, clients: int, seconds: float) -> float:
    """Operations a second of the whole mix, on fresh data in that database."""
    stage.prewarm(name, "snb")
    stage.settle()
    options = ["--max-speed", "-c", clients, "-T", seconds, "--warmup", seconds / 5]
    record = stage.rowhop("snb", "run", *options, on=name).json
    if record["ended_early"]:
        raise RowhopError("The update stream ran out. Use fewer --seconds, or a longer one.")
    for warning in record["warnings"]:
        click.echo(f"Warning: {warning}")
    return float(record["throughput_ops_s"])


def load(peer: LdbcPeer, repeats: int) -> bool:
    stage = peer.stage
    sides: figures.Sides = {"reference": peer.load, "rowhop": partial(load_ours, stage, peer.data)}
    seconds = figures.alternate(sides, repeats)
    sizes = {"reference": stage.size_mb(ldbc_peer.DATABASE), "rowhop": stage.size_mb(DATABASE)}
    figures.table(
        [["", "seconds", "MiB"], *([s, seconds[s], figures.short(sizes[s])] for s in sides)]
    )
    speed = seconds["reference"].median / seconds["rowhop"].median
    return all(
        [
            figures.verdict("Times as fast", speed, least=1),
            figures.verdict("Times the size", sizes["rowhop"] / sizes["reference"], most=2),
        ]
    )


def mix(peer: LdbcPeer, repeats: int, clients: list[int], seconds: float) -> bool:
    stage = peer.stage
    peer.ensure_loaded()
    persons = ensure_ours(stage, peer.data).rows["persons"]

    def ours(count: int, duration: float = seconds) -> float:
        ensure_ours(stage, peer.data)
        return full_speed(stage, DATABASE, count, duration)

    def theirs(count: int, duration: float = seconds) -> float:
        # Its runs are counted, not timed. This is about its rate on two cores.
        return peer.mix(count, round(100 * duration), persons)

    counts = {
        side: figures.best_of(side, clients, partial(measure, duration=seconds / 3))
        for side, measure in (("reference", theirs), ("rowhop", ours))
    }
    sides = {
        "reference": partial(theirs, counts["reference"]),
        "rowhop": partial(ours, counts["rowhop"]),
    }
    rates = figures.alternate(sides, repeats)
    figures.table(
        [["", "clients", "ops/s"], *([side, counts[side], rates[side]] for side in sides)]
    )
    click.echo(
        f"A run of the reference is about {100 * seconds:,.0f} operations; ours, {seconds:g} s."
    )
    click.echo("These are not LDBC Benchmark Results.")
    return figures.verdict(
        "Times as fast", rates["rowhop"].median / rates["reference"].median, least=20
    )
