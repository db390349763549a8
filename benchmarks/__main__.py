"""One command for each figure in docs/performance.md. It exits 1 if a target is missed."""

import sys
from collections.abc import Callable
from datetime import UTC, datetime
from functools import reduce
from pathlib import Path
from typing import TypeVar, get_args

import click

from benchmarks import (
    ab_trials,
    driver_cpu,
    gate,
    gate_runs,
    graph_reads,
    growth,
    linkbench,
    neug_peer,
    release,
    repeat,
    snb,
    snb_reads,
)
from benchmarks import implementations as side_by_side
from benchmarks import stage as staging
from benchmarks.ldbc_peer import LdbcPeer
from benchmarks.linkbench_peer import LinkbenchPeer
from benchmarks.pgbench_peer import PgbenchPeer
from rowhop.config.models import Isolation
from rowhop.suites.linkbench.settings.workload import PROFILES
from rowhop.terminal import entry
from rowhop_core.home import home
from rowhop_loader.snb.load import SHIPPED

F = TypeVar("F", bound=Callable[..., object])


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    return lambda function: reduce(lambda done, add: add(done), reversed(decorators), function)


_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
_COUNT = click.IntRange(min=1)
_repeats = click.option("--repeats", type=_COUNT, default=3, show_default=True)
_clients = click.option(
    "--clients",
    type=_COUNT,
    multiple=True,
    default=[4, 8, 16],
    show_default=True,
    help="Each side gets the best of these; repeat the option.",
)
_data = click.option(
    "--data",
    type=_FOLDER,
    required=True,
    help="CsvMergeForeign with string dates, in one part, readable by the server's account.",
)
_ldbc = together(
    click.option(
        "--peer", type=_FOLDER, required=True, help="ldbc_snb_interactive_v1_impls, built."
    ),
    _data,
    _repeats,
)
_earlier = together(
    click.option(
        "--release", "checkout", type=_FOLDER, required=True, help="A checkout of that commit."
    ),
    click.option("--data", type=_FOLDER, required=True, help="With update streams and parameters."),
    _repeats,
)
_java = together(
    click.option("--peer", type=_FOLDER, required=True, help="mdcallag/linkbench, built."),
    click.option("--profile", type=click.Choice(PROFILES), default=PROFILES[0], show_default=True),
    click.option("--nodes", type=_COUNT, default=1_000_000, show_default=True),
    _repeats,
)


def _seconds(default: int) -> Callable[[F], F]:
    return click.option(
        "--seconds", type=_COUNT, default=default, show_default=True, help="Of each run."
    )


@click.group("python -m benchmarks", context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--work",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Holds a server of its own, and what was loaded.  [default: $ROWHOP_HOME/benchmarks]",
)
@click.pass_context
def main(context: click.Context, work: Path | None) -> None:
    """Measure the kit. Leave the machine idle meanwhile."""
    context.obj = work or home() / "benchmarks"


@main.result_callback()
def _status(met: bool | None, **_: object) -> int:
    return int(met is False)


def _stage() -> staging.Stage:
    context = click.get_current_context()
    return context.with_resource(staging.opened(context.obj))


@main.command()
@_ldbc
def snb_load(peer: Path, data: Path, repeats: int) -> bool:
    """Load time and size, beside LDBC's PostgreSQL implementation."""
    return snb.load(LdbcPeer(_stage(), peer, data), repeats)


@main.command()
@_ldbc
@_clients
@_seconds(30)
def snb_mix(peer: Path, data: Path, repeats: int, clients: list[int], seconds: int) -> bool:
    """Throughput of the whole workload, beside it and its driver."""
    return snb.mix(LdbcPeer(_stage(), peer, data), repeats, clients, seconds)


@main.command("snb-reads")
@_ldbc
@click.option("--sample", type=_COUNT, default=10, show_default=True, help="Rows of parameters.")
def snb_curated_reads(peer: Path, data: Path, repeats: int, sample: int) -> bool:
    """Latency of each complex read, beside it."""
    return snb_reads.curated(LdbcPeer(_stage(), peer, data), repeats, sample)


@main.command()
@_ldbc
def snb_worst(peer: Path, data: Path, repeats: int) -> bool:
    """The same for loners, hubs and unreachable pairs."""
    return snb_reads.worst(LdbcPeer(_stage(), peer, data), repeats)


@main.command()
@click.option("--data", type=_FOLDER, required=True, help="With parameters.")
@_repeats
@click.option("--sample", type=_COUNT, default=20, show_default=True, help="Rows of parameters.")
def neug(data: Path, repeats: int, sample: int) -> bool:
    """Latency of SNB's reads, beside the graph engine NeuG. It needs `pip install neug`."""
    return neug_peer.compare(_stage(), data, repeats, sample)


@main.command()
@_earlier
def release_load(checkout: Path, data: Path, repeats: int) -> bool:
    """SNB's load time and size, beside an earlier commit of the kit."""
    return release.Sides(_stage(), checkout, data).load(repeats)


@main.command()
@_earlier
@_clients
@_seconds(20)
def release_mix(checkout: Path, data: Path, repeats: int, clients: list[int], seconds: int) -> bool:
    """SNB's throughput, beside that commit."""
    return release.Sides(_stage(), checkout, data).mix(repeats, clients, seconds)


@main.command()
@_earlier
@click.option("--sample", type=_COUNT, default=100, show_default=True, help="Rows of parameters.")
def release_reads(checkout: Path, data: Path, repeats: int, sample: int) -> bool:
    """Latency of each complex read, beside that commit. Their answers must be the same."""
    return release.Sides(_stage(), checkout, data).reads(repeats, sample)


@main.command()
@click.option("--data", type=_FOLDER, required=True, help="With update streams and parameters.")
@click.option(
    "--implementation",
    "names",
    type=click.Choice(SHIPPED),
    multiple=True,
    default=list(SHIPPED),
    help="Repeat it for several.  [default: all whose extensions the server has]",
)
@_repeats
@click.option("--clients", type=_COUNT, default=4, show_default=True, help="For the mix.")
@_seconds(8)
def implementations(data: Path, names: list[str], repeats: int, clients: int, seconds: int) -> None:
    """Load time, size, latencies and throughput of SNB's implementations, as Markdown."""
    side_by_side.compare(_stage(), data, names, repeats, clients, seconds)


@main.command()
@click.option("--small", type=_FOLDER, required=True, help="Data of SF0.1, with update streams.")
@click.option("--large", type=_FOLDER, required=True, help="The same of SF1.")
@_repeats
@_seconds(2)
def snb_repeat(small: Path, large: Path, repeats: int, seconds: int) -> bool:
    """How long a short run takes after another, at two scales."""
    return repeat.compare(_stage(), [small, large], repeats, seconds)


@main.command()
@_java
def linkbench_load(peer: Path, profile: str, nodes: int, repeats: int) -> bool:
    """Load time, beside Java LinkBench."""
    return linkbench.load(LinkbenchPeer(_stage(), peer, profile, nodes), repeats)


@main.command()
@_java
@_clients
@_seconds(20)
def linkbench_requests(
    peer: Path, profile: str, nodes: int, repeats: int, clients: list[int], seconds: int
) -> bool:
    """Throughput, beside Java LinkBench."""
    return linkbench.requests(
        LinkbenchPeer(_stage(), peer, profile, nodes), repeats, clients, seconds
    )


@main.command("driver-cpu")
@_repeats
@click.option("--clients", type=_COUNT, default=4, show_default=True)
@_seconds(10)
def driver_cost(repeats: int, clients: int, seconds: int) -> bool:
    """CPU for a one-row call, beside pgbench."""
    return driver_cpu.compare(_stage(), repeats, clients, seconds)


@main.command()
@_repeats
@click.option("--scale", type=_COUNT, default=10, show_default=True, help="Of pgbench's tables.")
@click.option("--clients", type=_COUNT, default=8, show_default=True)
@click.option(
    "--isolation",
    type=click.Choice(get_args(Isolation)),
    default="read-committed",
    show_default=True,
    help="Of both sides. At the other levels, their pauses before a retry differ too.",
)
@_seconds(10)
def scripts(repeats: int, scale: int, clients: int, isolation: str, seconds: int) -> bool:
    """Throughput of pgbench's built-in scripts, beside pgbench."""
    return PgbenchPeer(_stage(), scale, clients, seconds, isolation).compare(repeats)


@main.command()
@click.option("--scale", type=float, default=1, show_default=True)
@click.option("--minutes", type=float, default=20, show_default=True)
def endurance(scale: float, minutes: float) -> bool:
    """Driver memory and throughput over a long SNB run."""
    return growth.endurance(_stage(), scale, minutes)


@main.command()
@_data
@_repeats
@_seconds(6)
def generator(data: Path, repeats: int, seconds: int) -> bool:
    """Counts and latencies of generated data, beside Datagen's."""
    return growth.beside_datagen(_stage(), data, repeats, seconds)


@main.command()
@click.option("--scale", type=float, multiple=True, default=[0.1, 1, 10], show_default=True)
@_seconds(15)
def snb_growth(scale: list[float], seconds: int) -> None:
    """Load time, memory and latency at several scales of generated data."""
    growth.snb_by_scale(_stage(), scale, seconds)


@main.command()
@click.option("--nodes", type=_COUNT, multiple=True, default=[10**6, 10**7], show_default=True)
@_seconds(30)
def linkbench_growth(nodes: list[int], seconds: int) -> None:
    """The same for LinkBench."""
    growth.linkbench_by_size(_stage(), nodes, seconds)


@main.command()
@_data
@_repeats
@click.option("--requests", type=_COUNT, default=700, show_default=True, help="Of each run.")
def traversals(data: Path, repeats: int, requests: int) -> bool:
    """The server-side strategy beside the client-side ones."""
    return graph_reads.strategies(_stage(), data, repeats, requests)


@main.command()
@click.option("--scale", type=_COUNT, multiple=True, default=[14, 20], show_default=True)
@_seconds(10)
def ssca_growth(scale: list[int], seconds: int) -> None:
    """Load time, memory and throughput of the kernels at several scales."""
    graph_reads.kernels(_stage(), scale, seconds)


@main.command()
@click.option("--peer", type=_FOLDER, required=True, help="ldbc_snb_interactive_v1_impls, built.")
@click.option("--data", type=_FOLDER, required=True)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def official_validation(peer: Path, data: Path, file: Path) -> bool:
    """LDBC's own driver and connector validate our routines."""
    snb.ensure_ours(stage := _stage(), data, "official")
    try:
        return LdbcPeer(stage, peer, data).validate("official", file)
    finally:
        stage.drop("official")


@main.command("gate")
@click.option(
    "--out",
    type=click.Path(resolve_path=True, path_type=Path),
    help="A new folder that keeps the runs.  [default: gate-<time> in the work folder]",
)
@click.option("--analyse", "kept", type=_FOLDER, help="Make no runs, and use those kept there.")
@click.option(
    "--workload",
    "workloads",
    type=click.Choice(list(gate_runs.SUBJECTS)),
    multiple=True,
    default=list(gate_runs.SUBJECTS),
    help="Repeat it for several.  [default: all]",
)
@click.option(
    "--rounds",
    type=_COUNT,
    default=19,
    show_default=True,
    help="Each has three equal runs, and one for each size of slowdown.",
)
@click.option(
    "--seconds",
    type=click.FloatRange(min=0.1),
    default=1.2,
    show_default=True,
    help="Measured in each run, after a warm-up a third as long.",
)
@click.option("--clients", type=_COUNT, default=2, show_default=True)
@click.option("--nodes", type=_COUNT, default=100_000, show_default=True, help="For LinkBench.")
@click.option("--scale", type=float, default=0.1, show_default=True, help="For SNB.")
def gate_rates(
    out: Path | None,
    kept: Path | None,
    workloads: list[str],
    rounds: int,
    seconds: float,
    clients: int,
    nodes: int,
    scale: float,
) -> bool:
    """How often `compare --fail-over` fails equal runs, and finds a planted slowdown."""
    if kept:
        return gate.analyse(kept)
    if out and out.exists():
        raise click.UsageError(f"{out} exists. Name a new --out, or give it to --analyse.")
    stage = _stage()
    out = out or stage.folder / f"gate-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    click.echo(f"The runs are kept in {out}")
    options = {"clients": clients, "duration": seconds, "warmup": round(seconds / 3, 3)}
    for name in dict.fromkeys(workloads):
        template = gate_runs.load(stage, name, scale if name == "snb" else nodes)
        gate_runs.make(stage, gate_runs.SUBJECTS[name], template, out / name, rounds, options)
    return gate.analyse(out)


@main.command("ab")
@click.option(
    "--workload",
    "workloads",
    type=click.Choice(ab_trials.WORKLOADS),
    multiple=True,
    default=ab_trials.WORKLOADS,
    help="Repeat it for several.  [default: all]",
)
@click.option(
    "--rounds",
    type=_COUNT,
    default=5,
    show_default=True,
    help="Each has equal sides on the idle machine and beside a busy program, and a slowdown.",
)
@_seconds(60)
@click.pass_obj
def ab_rates(work: Path, workloads: list[str], rounds: int, seconds: int) -> bool:
    """How sure `rowhop ab` is. It carries on from the trials in `ab` in the work folder."""
    ab_trials.make(work / "ab", list(dict.fromkeys(workloads)), rounds, seconds)
    return ab_trials.analyse(work / "ab")


if __name__ == "__main__":
    sys.exit(entry.invoke(main, sys.argv[1:]))
