"""`rowhop linkbench`: load, run and reset."""

from dataclasses import replace
from typing import Any

import click

from rowhop.config.models import HIGHEST_RATE, LinkbenchOptions
from rowhop.report import text
from rowhop.suites.linkbench import benchmark as runner
from rowhop.suites.linkbench import spread_load
from rowhop.suites.linkbench.load_times import LoadTimes
from rowhop.suites.linkbench.settings import curves, profiles
from rowhop.suites.linkbench.settings.workload import MAX_NODES, PROFILES
from rowhop.terminal import options
from rowhop.terminal.console import Reporter, show, show_run
from rowhop.terminal.options import Number
from rowhop_core import database
from rowhop_loader.linkbench import load as loading
from rowhop_loader.linkbench.degrees import DegreeRule

_NODES = click.IntRange(1, MAX_NODES)


@click.group()
def linkbench() -> None:
    """LinkBench's load and request phases."""


@linkbench.command()
@click.option("--nodes", type=_NODES, default=1_000_000, show_default=True)
@click.option("--profile", type=click.Choice(PROFILES), default=PROFILES[0], show_default=True)
@click.option(
    "--max-degree",
    type=click.IntRange(1, 2**40),
    help="Cap each node's links, for a quick graph. Otherwise one node has a million or more.",
)
@click.option("--distribution", type=options.PATH, help="A Distribution.dat with the degree curve.")
@click.option("--seed", type=options.SEED, default=1, show_default=True)
@click.option(
    "--partitions",
    type=click.IntRange(1, 1024),
    default=loading.Storage.partitions,
    show_default=True,
    help="Hash partitions of each table, or its shards on Citus.",
)
@options.loading
@options.scheduler
@options.common
def load(
    profile: str, scheduler: str | None, dsn: str | None, as_json: bool, **chosen: Any
) -> None:
    """Generate a graph and load it."""
    sizes = {name: chosen.pop(name) for name in ("nodes", "max_degree", "seed")}
    graph = replace(profiles.graph(profile), **sizes)
    if distribution := chosen.pop("distribution"):
        graph = replace(graph, degree=DegreeRule("real", curves.read(distribution)))
    reporter, times = Reporter(), LoadTimes()
    server = options.resolve_dsn(dsn, reporter)
    storage, name = (
        loading.Storage(free_bytes=options.room(dsn), **chosen),
        profiles.name_of_graph(graph),
    )
    with spread_load.filler(scheduler, server) as fill:
        loaded = loading.load(server, graph, name, storage, reporter, times.record, fill)
    record, operations = loaded.manifest, {k: v.as_json() for k, v in times.operations().items()}
    links_s = record.rows["links"] / loaded.seconds
    document = {
        "seconds": round(loaded.seconds, 3),
        "rows": record.rows,
        "links_per_s": round(links_s, 1),
        "steps": record.steps,
        "layout": record.layout,
        **record.source,
        "operations": operations,
    }
    counts = ", ".join(f"{count:,} {name}" for name, count in record.rows.items())
    lines = [
        f"{text.describe_graph(record.source)}; {record.layout}",
        *(text.bucket_line(name, own) for name, own in operations.items() if own["count"]),
        f"Loaded {counts} in {loaded.seconds:.1f} s: {links_s:,.0f} links/s, all steps included.",
    ]
    show(document, "\n".join(lines), as_json=as_json)


@linkbench.command()
@click.option(
    "-R",
    "--rate",
    type=Number(high=HIGHEST_RATE),
    help="Requests a second over all clients, as a Poisson process.  [default: a closed loop]",
)
@options.requests
@options.running
@click.option(
    "--max-failures",
    type=int,
    default=LinkbenchOptions.max_failures,
    show_default=True,
    help="Failed requests that a client may have before the run is aborted; -1 for any number.",
)
@click.option("--reset", is_flag=True, help="Reset the graph first.")
@click.option("--nodes", type=_NODES, help="Refuse to run unless the graph has this size.")
@click.option("--profile", type=click.Choice(PROFILES), help="Likewise, for its profile.")
@click.option(
    "--write-uncorr",
    is_flag=True,
    help="Give writes the skew that LinkBench's workload file describes but Java never applies.",
)
@options.common
@click.pass_context
def run(context: click.Context, /, dsn: str | None, as_json: bool, **chosen: Any) -> int:
    """Run the request phase and report its latencies."""
    options.lift_duration(context, chosen)
    if chosen["max_failures"] < 0:
        chosen["max_failures"] = None
    reporter = Reporter(show_steps=False)
    dsn = options.resolve_dsn(dsn, reporter)
    record = runner.run(
        dsn, options.run_options(chosen), options.pick(LinkbenchOptions, chosen), reporter
    )
    return show_run(record, as_json=as_json)


@linkbench.command()
@options.jobs
@options.common
def reset(jobs: int | None, dsn: str | None, as_json: bool) -> None:
    """Bring the graph back to its state just after the load."""
    reporter = Reporter()
    dsn = options.resolve_dsn(dsn, reporter)
    with database.exclusive(dsn, loading.SCHEMA) as conn:
        done = loading.reset(conn, dsn, reporter, jobs)
    record = done.manifest
    document = {"seconds": round(done.seconds, 3), "rows": record.rows, "steps": record.steps}
    summary = f"{text.describe_graph(record.source)}. Back as loaded, in {done.seconds:.1f} s."
    show(document, summary, as_json=as_json)
