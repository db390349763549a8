"""`rowhop check`: derived data, isolation, and crash recovery."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import click

from rowhop.config.models import Isolation, RunOptions
from rowhop.report import document
from rowhop.server.choice import ServerOptions
from rowhop.server.postgres import PrivateServer
from rowhop.studies import check_reports
from rowhop.studies import consistency as checking
from rowhop.studies import recovery as crashing
from rowhop.studies.acid import suite
from rowhop.terminal.command import EXIT_STATUS, Invocation, command
from rowhop_core.errors import InputError
from rowhop_core.home import home
from rowhop_core.options import Option, declared


@dataclass(frozen=True)
class _AcidOptions:
    isolation: Annotated[Literal[Isolation, "all"], Option("The level to test.")] = "serializable"
    rounds: Annotated[int, Option("How many times to run each test.", low=1, high=10**6)] = 1


_CRASHES = declared(crashing.RecoveryRequest, "workloads", "crashes", "within")


@command(ServerOptions)
def consistency(call: Invocation) -> int:
    """Recompute all derived data, and follow every reference."""
    dsn = call.server().dsn
    findings = checking.check(dsn, call.progress)
    synthetic = any(loaded.source.get("synthetic") for loaded in checking.loaded(dsn).values())
    unchecked = checking.unchecked(dsn, findings)
    violations = sum(finding.violations for finding in findings)
    call.show(
        {
            "passed": not violations,
            "violations": violations,
            "checks": {
                f.name: {"violations": f.violations, "example": f.example} for f in findings
            },
            "unchecked": unchecked,
            "synthetic": synthetic,
        },
        "\n".join(check_reports.consistency(findings, unchecked, synthetic=synthetic)),
    )
    return 1 if violations else 0


@command(_AcidOptions, declared(RunOptions, "seed"), ServerOptions)
def acid(call: Invocation) -> int:
    """Run the atomicity and isolation tests, on tables of their own."""
    options, seed = call.options(_AcidOptions), call.options(RunOptions).seed
    levels = [level for level in suite.LEVELS if options.isolation in (level, "all")]
    result = suite.run(call.server().dsn, levels, options.rounds, seed, call.progress)
    call.show(result, document.as_text(check_reports.acid(result)))
    return 0 if result.passed else 1


@command(_CRASHES, declared(RunOptions, "clients", "isolation", "seed"), ServerOptions)
def recovery(call: Invocation) -> int:
    """Kill the private server in mid-run, restart it, and look for every acknowledged write.

    Every session on that server ends. It runs on the loaded data, or else on a small set.
    """
    if call.options(ServerOptions).named is not None:
        raise InputError(
            "This check kills the server, so it runs only on the private one. "
            "Leave out --dsn, and unset ROWHOP_DSN."
        )
    options = replace(call.options(RunOptions), progress_s=0)
    request = call.options(crashing.RecoveryRequest)
    result = crashing.check(PrivateServer(home()), options, request, call.progress)
    call.show(result, document.as_text(check_reports.recovery(result)))
    return EXIT_STATUS[result.status] or int(not result.passed)


check = click.Group(
    "check", [consistency, acid, recovery], help="Checks of the data and the server."
)
