"""`rowhop audit`: every step of an audit, ending in a disclosure report."""

from typing import Any

import click

from rowhop.config.models import FOREVER_S, HIGHEST_RATE
from rowhop.report import text
from rowhop.server.postgres import PrivateServer
from rowhop.studies.audit import disclosure, steps
from rowhop.studies.audit.steps import AuditRequest
from rowhop.terminal import options
from rowhop.terminal.console import EXIT_STATUS, Reporter, show
from rowhop.terminal.options import PATH, Number
from rowhop_core.home import home
from rowhop_loader.snb.synthetic import generate


@click.command()
@click.option("--data", type=PATH, help="A Datagen folder or archive.  [default: generated]")
@click.option(
    "--scale",
    type=Number(generate.SMALLEST, generate.LARGEST),
    default=AuditRequest.scale,
    show_default=True,
    help="Of the generated data.",
)
@click.option("--validation", type=PATH, help="A validation file for that data.")
@click.option("--pricing", type=PATH, help="A TOML file that describes and prices the system.")
@click.option(
    "--layout",
    type=click.Choice(["partitioned", "plain"]),
    default=AuditRequest.layout,
    show_default=True,
)
@click.option("--replace", is_flag=True, help="With --dsn, replace data that is loaded there.")
@click.option(
    "-R",
    "--rate",
    type=Number(high=HIGHEST_RATE),
    help="Operations a second.  [default: 60% of full speed]",
)
@click.option("--tcr", type=Number(1e-12, 1e6), help="Or the time compression ratio.")
@click.option(
    "--rounds",
    type=click.IntRange(1, 10**6),
    default=AuditRequest.rounds,
    show_default=True,
    help="Of the ACID tests.",
)
@click.option(
    "--crash-after",
    "crash_after_s",
    type=Number(high=FOREVER_S),
    default=AuditRequest.crash_after_s,
    show_default=True,
    help="Seconds into a second run at which the server is killed.",
)
@options.running
@options.common
@click.pass_context
def audit(context: click.Context, /, dsn: str | None, as_json: bool, **chosen: Any) -> int:
    """Load, validate, test ACID, measure, crash and check; then write a disclosure report.

    The crash ends every session on the private server. The presets are audit-quick and audit-full.
    """
    pace = options.one_of(context, "rate", "tcr")
    chosen |= {name: None for name in ("rate", "tcr") if name != pace}
    named = options.named_dsn(dsn)
    found = steps.audit(
        PrivateServer(home()) if named is None else named,
        options.run_options(chosen),
        options.pick(AuditRequest, chosen),
        home(),
        Reporter(show_steps=False),
    )
    lines = [
        f"{rule:<20} {state:<12} {finding}"
        for rule, state, _, finding in disclosure.rules(found).rows
    ]
    if run := found["run"]:
        lines.append(f"\n{run['throughput_ops_s']:,.1f} ops/s, {text.share(run)} on time.")
    lines += [
        disclosure.tally(found),
        text.short_notice(found),
        f"The report is {found['folder']}/report.html",
    ]
    show(found, "\n".join(lines), as_json=as_json)
    return EXIT_STATUS[found["status"]]
