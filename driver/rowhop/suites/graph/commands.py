"""`rowhop traverse` and `rowhop ssca`."""

from collections.abc import Callable
from typing import Any, get_args

import click

from rowhop.config import addresses
from rowhop.config.models import (
    HIGHEST_RATE,
    CacheOptions,
    ReadOptions,
    SscaOptions,
    Stampede,
    Strategy,
    TraverseOptions,
)
from rowhop.results.record import Record
from rowhop.suites.graph import benchmark as runner
from rowhop.terminal import options
from rowhop.terminal.console import Reporter, show, show_run
from rowhop.terminal.options import Number
from rowhop_core.errors import InputError
from rowhop_loader.ssca import load as loading
from rowhop_loader.ssca import rmat

_reading = options.together(
    click.option("--only", metavar="OPS", help="Such as T3,T5 or K1."),
    click.option(
        "--sources",
        type=click.IntRange(1, 10**6),
        default=ReadOptions.sources,
        show_default=True,
        help="How many vertices of each kind the requests start at.",
    ),
    click.option(
        "--skew",
        type=Number(high=10, zero=True),
        default=ReadOptions.skew,
        show_default=True,
        help="Zipf's exponent for the choice among them; 0 is uniform.",
    ),
    click.option(
        "--locality",
        type=Number(high=1, zero=True),
        default=ReadOptions.locality,
        show_default=True,
        help="The chance that a client's request is a fixed successor of its last.",
    ),
    click.option(
        "-R",
        "--rate",
        type=Number(high=HIGHEST_RATE),
        help="Requests a second in all.  [default: a closed loop]",
    ),
    options.requests,
    options.running,
    click.option("--cache", is_flag=True, help="Put a Redis in front of the database."),
    click.option(
        "--cache-url",
        metavar="URL",
        type=options.Address(addresses.check_cache),
        help="Use this Redis, not a private one.",
    ),
    click.option(
        "--cache-ttl",
        "cache_ttl_s",
        type=Number(0.001, 86_400),
        default=CacheOptions.cache_ttl_s,
        show_default=True,
        help="Seconds that an entry lives.",
    ),
    click.option(
        "--cache-size",
        type=click.IntRange(1, 10**9),
        default=CacheOptions.cache_size,
        show_default=True,
        help="Entries at most.",
    ),
    click.option(
        "--stampede",
        type=click.Choice(get_args(Stampede)),
        default=CacheOptions.stampede,
        show_default=True,
        help="Jittered expiry, single flight and early refresh; with topology, earlier for hubs.",
    ),
    click.option("--frequency-aware", is_flag=True, help="Keep often-used entries longer (LRFU)."),
    click.option(
        "--prefetch", is_flag=True, help="Load what usually comes next in the background."
    ),
    click.option("--overlap", is_flag=True, help="Cache single steps, which queries then share."),
    options.common,
)


@click.group()
def traverse() -> None:
    """Multi-hop traversals of the loaded SNB data."""


@traverse.command("run")
@click.option(
    "--path",
    "paths",
    multiple=True,
    help="A path of your own, such as person/knows/^hasCreator; repeat it for several.",
)
@click.option(
    "--strategy",
    type=click.Choice(get_args(Strategy)),
    default=TraverseOptions.strategy,
    show_default=True,
    help="One call, or breadth-first or depth-first from the client.",
)
@click.option(
    "--parallelism",
    type=click.IntRange(2, 64),
    default=TraverseOptions.parallelism,
    show_default=True,
    help="Connections of each client, for the parallel strategies.",
)
@_reading
@click.pass_context
def run_traversals(context: click.Context, /, **chosen: Any) -> int:
    """Run T1 to T7, or your own paths, and report their latencies."""
    return _run(context, runner.traverse, options.pick(TraverseOptions, chosen), chosen)


@click.group()
def ssca() -> None:
    """SSCA-style kernels on an R-MAT graph."""


@ssca.command()
@click.option(
    "--scale",
    type=click.IntRange(1, rmat.MAX_SCALE),
    default=10,
    show_default=True,
    help="The graph has 2^scale vertices.",
)
@click.option(
    "--edge-factor",
    type=click.IntRange(1, 10_000),
    default=8,
    show_default=True,
    help="Edges for each vertex.",
)
@click.option("--seed", type=options.SEED, default=1, show_default=True)
@options.loading
@options.common
def load(
    scale: int, edge_factor: int, seed: int, dsn: str | None, as_json: bool, **chosen: Any
) -> None:
    """Generate an R-MAT graph and load it."""
    reporter, graph = Reporter(), rmat.Rmat(scale, edge_factor, seed)
    server = options.resolve_dsn(dsn, reporter)
    loaded = loading.load(
        server, loading.LoadRequest(graph, free_bytes=options.room(dsn), **chosen), reporter
    )
    record = loaded.manifest
    document = {"seconds": round(loaded.seconds, 3), "rows": record.rows, "steps": record.steps}
    summary = (
        f"Loaded {record.rows['edges']:,} edges among {graph.vertices:,} vertices in "
        f"{loaded.seconds:.1f} s; {record.layout}."
    )
    show(document | {"layout": record.layout, **record.source}, summary, as_json=as_json)


@ssca.command("run")
@click.option(
    "--hops",
    type=click.IntRange(1, 100),
    default=SscaOptions.hops,
    show_default=True,
    help="Of K1, K2 and K4.",
)
@click.option(
    "--min-weight",
    type=click.IntRange(1, rmat.MAX_WEIGHT),
    default=SscaOptions.min_weight,
    show_default=True,
    help="Of K1's heavy edges.",
)
@click.option(
    "--budget",
    type=click.IntRange(0, 10**6),
    default=SscaOptions.budget,
    show_default=True,
    help="K3's bound on the weight of a path.",
)
@_reading
@click.pass_context
def run_kernels(context: click.Context, /, **chosen: Any) -> int:
    """Run K1 to K4 and report their latencies."""
    return _run(context, runner.ssca, options.pick(SscaOptions, chosen), chosen)


def _run(
    context: click.Context, run: Callable[..., Record], own: object, chosen: dict[str, Any]
) -> int:
    options.lift_duration(context, chosen)
    cache = options.pick(
        CacheOptions, chosen | {"cache": chosen["cache"] or bool(chosen["cache_url"])}
    )
    if cache.techniques and not cache.cache:
        raise InputError(
            f"{cache.techniques[0].capitalize()} is a technique of the cache. Add --cache."
        )
    reporter = Reporter(show_steps=False)
    if not cache.cache and cache != CacheOptions():
        reporter.note("Without --cache, --cache-ttl and --cache-size have no effect.")
    dsn, reading = options.resolve_dsn(chosen["dsn"], reporter), options.pick(ReadOptions, chosen)
    record = run(dsn, options.run_options(chosen), reading, own, cache, reporter)
    return show_run(record, as_json=chosen["as_json"])
