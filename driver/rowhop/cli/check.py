"""`rowhop check`: derived data, isolation, and crash recovery."""

from typing import Any

import click

from rowhop.config.models import FOREVER_S, RunOptions
from rowhop.server.postgres import PrivateServer
from rowhop.studies import check_reports as report
from rowhop.studies import recovery as crashing
from rowhop.studies.acid import suite
from rowhop.suites.snb import notice
from rowhop.terminal import options
from rowhop.terminal.console import EXIT_STATUS, Reporter, show
from rowhop_core.errors import InputError
from rowhop_core.home import home
from rowhop_loader import consistency as consistency_checks


@click.group()
def check() -> None:
    """Checks of the data and of the server."""


@check.command()
@options.common
def consistency(dsn: str | None, as_json: bool) -> int:
    """Recompute all derived data, and follow every reference."""
    reporter = Reporter(show_steps=False)
    dsn = options.resolve_dsn(dsn, reporter)
    findings = consistency_checks.check(dsn, reporter)
    synthetic = consistency_checks.is_synthetic(dsn)
    violations = sum(finding.violations for finding in findings)
    width = max(len(finding.name) for finding in findings)
    lines = [
        f"{f.name:<{width}}  "
        + (f"FAILED: {f.violations:,} wrong, such as {f.example}" if f.violations else "ok")
        for f in findings
    ]
    lines.append("The data is not consistent." if violations else "The data is consistent.")
    lines += [notice.SYNTHETIC] * synthetic
    document = {
        "passed": not violations,
        "violations": violations,
        "checks": {f.name: {"violations": f.violations, "example": f.example} for f in findings},
        "synthetic": synthetic,
    }
    show(document, "\n".join(lines), as_json=as_json)
    return 1 if violations else 0


@check.command()
@click.option(
    "--isolation",
    type=click.Choice([*suite.LEVELS, "all"]),
    default=RunOptions.isolation,
    show_default=True,
)
@click.option("--rounds", type=click.IntRange(1, 10**6), default=1, show_default=True)
@click.option("--seed", type=int, default=RunOptions.seed, show_default=True)
@options.common
def acid(isolation: str, rounds: int, seed: int, dsn: str | None, as_json: bool) -> int:
    """Run the atomicity and isolation tests, on tables of their own."""
    reporter = Reporter(show_steps=False)
    levels = [level for level in suite.LEVELS if isolation in (level, "all")]
    found = suite.run(options.resolve_dsn(dsn, reporter), levels, rounds, seed, reporter)
    show(found, report.as_text(report.acid(found)), as_json=as_json)
    return int(not found["passed"])


@check.command()
@click.option(
    "--workload",
    "workloads",
    type=click.Choice(crashing.WORKLOADS),
    multiple=True,
    default=crashing.WORKLOADS,
    help="[default: both]",
)
@click.option(
    "--crashes", type=click.IntRange(1, 10**6), default=1, show_default=True, help="For each."
)
@click.option(
    "--within",
    type=options.Number(high=FOREVER_S),
    default=3.0,
    show_default=True,
    help="The server dies at a random moment within so many seconds of the first write.",
)
@options.clients
@options.isolation
@click.option("--seed", type=int, default=RunOptions.seed, show_default=True)
@options.common
def recovery(
    workloads: list[str], crashes: int, within: float, dsn: str | None, as_json: bool, **run: Any
) -> int:
    """Kill the private server in mid-run, restart it, and look for every acknowledged write.

    Every session on that server ends. It runs on the loaded data, or else on a small set.
    """
    if options.named_dsn(dsn) is not None:
        raise InputError(
            "This check kills the server, so it runs only on the private one. "
            "Leave out --dsn, and unset ROWHOP_DSN."
        )
    request = crashing.RecoveryRequest(workloads, crashes, (within / 10, within))
    found = crashing.check(
        PrivateServer(home()),
        RunOptions(progress_s=0, **run),
        request,
        home() / "data",
        Reporter(show_steps=False),
    )
    show(found, report.as_text(report.recovery(found)), as_json=as_json)
    return EXIT_STATUS[found["status"]] or int(not found["passed"])
