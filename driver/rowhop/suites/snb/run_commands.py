"""`rowhop snb run` and `rowhop snb search`."""

from pathlib import Path
from typing import Any

import click

from rowhop.config.models import FOREVER_S, HIGHEST_RATE, SnbOptions
from rowhop.suites.snb import benchmark as runner
from rowhop.suites.snb import official, scale, search_report
from rowhop.suites.snb import search as searching
from rowhop.terminal import options
from rowhop.terminal.console import EXIT_STATUS, Reporter, show, show_run
from rowhop.terminal.options import PATH, Number
from rowhop_core.errors import InputError

inputs = options.together(
    click.option("--updates", type=PATH, help="The folder of update streams."),
    click.option("--parameters", type=PATH, help="The folder of substitution parameters."),
)

_workload = options.together(
    inputs,
    click.option(
        "--only", metavar="OPS", help="Such as IC1,IC2,IS1, or complex, short, reads, inserts."
    ),
    click.option(
        "--scale", type=Number(), help="Refuse to run unless the data has this scale factor."
    ),
    click.option(
        "--frequencies",
        type=click.Choice(list(scale.SCALES)),
        help="Use this scale's read frequencies.  [default: the data's, or SF1's below that]",
    ),
    click.option(
        "--update-interleave",
        "update_interleave_ms",
        type=click.IntRange(1, scale.LONGEST_INTERLEAVE_MS),
        help="Simulated ms between updates.  [default: from updateStream.properties]",
    ),
    click.option(
        "--dissipation",
        type=Number(0.01, 1),
        default=SnbOptions.dissipation,
        show_default=True,
        help="How fast a walk of short reads dies out.",
    ),
)


@click.command()
@click.option(
    "--max-speed", is_flag=True, help="Keep the order and the mix, but no clock (default)."
)
@click.option("-R", "--rate", type=Number(high=HIGHEST_RATE), help="Operations a second.")
@click.option("--tcr", type=Number(1e-12, 1e6), help="Time compression ratio; smaller is faster.")
@options.running
@click.option(
    "--operations",
    type=click.IntRange(1, 2**60),
    help="Stop after about so many, short reads included. Alone, it lifts the default duration.",
)
@click.option(
    "--warmup-operations", type=click.IntRange(0, 2**60), help="With --operations, the warm-up."
)
@_workload
@click.option("--ldbc-results", is_flag=True, help="Write the official driver's result files too.")
@click.option(
    "--properties",
    type=PATH,
    multiple=True,
    help="Take options from this file of the official driver; flags and presets win.",
)
@options.common
@click.pass_context
def run(
    context: click.Context,
    /,
    properties: list[Path],
    dsn: str | None,
    as_json: bool,
    **chosen: Any,
) -> int:
    """Run the Interactive workload and report its latencies."""
    reporter = Reporter(show_steps=False)
    pace = options.one_of(context, "max_speed", "rate", "tcr")
    chosen |= {name: None for name in ("rate", "tcr") if name != pace}
    if properties:
        found, warnings = official.read_options(properties)
        for warning in warnings:
            reporter.note(warning)
        overruled = {name for name in chosen if options.is_given(context, name)}
        if pace:
            overruled.add("tcr")
        chosen |= {name: value for name, value in found.items() if name not in overruled}
        chosen["origins"] = {k: v for k, v in found["origins"].items() if k not in overruled}
    if chosen["operations"]:
        if chosen["warmup_s"]:
            raise InputError("A run of so many operations takes --warmup-operations, not --warmup.")
        if not options.is_given(context, "duration_s"):
            chosen["duration_s"] = FOREVER_S
    elif chosen["warmup_operations"]:
        raise InputError("--warmup-operations goes with --operations. Add that, or use --warmup.")
    server = options.resolve_dsn(dsn, reporter)
    workload = options.pick(SnbOptions, chosen)
    record = runner.run(server, options.run_options(chosen), workload, reporter)
    return show_run(record, as_json=as_json)


@click.command()
@click.option(
    "--start", type=Number(high=HIGHEST_RATE), help="The first rate.  [default: measured]"
)
@click.option(
    "--precision",
    type=Number(0.1, 100),
    default=searching.SearchRequest.precision,
    show_default=True,
    help="Stop once a passing and a failing rate are within this many percent.",
)
@click.option(
    "--trials",
    type=click.IntRange(1, 100),
    default=searching.SearchRequest.trials,
    show_default=True,
    help="At most so many.",
)
@click.option("--each-class", is_flag=True, help="Hold every class of operations to the rule.")
@options.running
@_workload
@options.common
def search(dsn: str | None, as_json: bool, **chosen: Any) -> int:
    """Find the highest rate at which 95% of the operations start within a second.

    Each trial is a run of --duration seconds on freshly reset data.
    """
    reporter = Reporter(show_steps=False)
    found = searching.search(
        options.resolve_dsn(dsn, reporter),
        options.run_options(chosen),
        options.pick(SnbOptions, chosen),
        options.pick(searching.SearchRequest, chosen),
        reporter,
    )
    show(found, search_report.as_text(found), as_json=as_json)
    return EXIT_STATUS[found["status"]]
