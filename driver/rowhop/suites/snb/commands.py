"""The commands of `rowhop snb` besides `load` and `run`."""

import time
from dataclasses import asdict, replace

from rowhop.config.models import RunOptions
from rowhop.runner import execution
from rowhop.server.choice import ServerOptions
from rowhop.suites.snb import data_commands, notice, search_report
from rowhop.suites.snb import search as searching
from rowhop.suites.snb.checks import explain as explaining
from rowhop.suites.snb.checks import validate as validation
from rowhop.suites.snb.checks import validation_report
from rowhop.suites.snb.choice import choose
from rowhop.suites.snb.implementation import Implementation
from rowhop.suites.snb.options import SnbOptions
from rowhop.terminal.command import EXIT_STATUS, Invocation, command
from rowhop_core import database
from rowhop_core.options import declared
from rowhop_core.progress import Steps

_OF_THE_MIX = "updates parameters only scale frequencies update_interleave_ms dissipation"
_IMPLEMENTATION = declared(SnbOptions, "implementation")


def _implementation(call: Invocation) -> Implementation:
    return choose(call.options(SnbOptions).implementation)


@command(
    searching.SearchRequest,
    RunOptions,
    declared(SnbOptions, *_OF_THE_MIX.split()),
    _IMPLEMENTATION,
    ServerOptions,
)
def search(call: Invocation) -> int:
    """Find the highest rate at which 95% of the operations start within a second.

    Each trial is a run of --duration seconds on freshly reset data.
    """
    options, request = execution.run_options(call.given), call.options(searching.SearchRequest)
    dsn = call.server().dsn
    result = searching.search(dsn, options, call.options(SnbOptions), request, call.progress)
    call.show(result, search_report.as_text(result))
    return EXIT_STATUS[result.status]


@command(
    validation.ValidationRequest,
    declared(RunOptions, "isolation", "timeout_s", "pooler", "queries"),
    _IMPLEMENTATION,
    ServerOptions,
)
def validate(call: Invocation) -> int:
    """Check the answers: against a validation FILE in the official format, or else the kit's own.

    Without a file, the cases are made from the loaded data, and from inserts that cause ties and
    meet the reads' bounds exactly.
    """
    request, implementation = call.options(validation.ValidationRequest), _implementation(call)
    say = call.progress.note if call.as_json else call.progress.result
    result = validation.validate(
        implementation,
        call.server().dsn,
        replace(call.options(RunOptions), clients=1),
        request,
        call.progress,
        validation_report.MismatchLines(say, from_file=bool(request.file)),
    )
    lines = validation_report.lines(result, implementation, request)
    call.show(validation_report.as_json(result, implementation), "\n".join(lines))
    return 1 if result.mismatches else 0


@command(explaining.ExplainRequest, _IMPLEMENTATION, ServerOptions)
def explain(call: Invocation) -> None:
    """Show the plans inside an operation's routine, such as IC5, as they ran.

    VALUES are its arguments, spelt as in Datagen's files. An insert is rolled back.
    """
    request = call.options(explaining.ExplainRequest)
    shown = explaining.explain(_implementation(call), call.server().dsn, request)
    lines = [shown.call, *shown.plans, f"{shown.rows:,} row(s). Measuring slows these plans down."]
    call.show(asdict(shown), "\n\n".join([*lines, notice.SYNTHETIC] if shown.synthetic else lines))


@command(_IMPLEMENTATION, ServerOptions, shows_steps=True)
def reset(call: Invocation) -> None:
    """Remove every row added since the load, and check all the others."""
    dsn, implementation = call.server().dsn, _implementation(call)
    with database.exclusive(dsn, implementation.schema) as conn:
        implementation.ready(conn)
        removed = implementation.freshness.reset(conn, dsn, steps := Steps(call.progress))
        seconds = time.monotonic() - steps.began
    call.show(
        {"seconds": round(seconds, 3), "removed": removed, "steps": steps.seconds},
        f"Removed {sum(removed.values()):,} rows in {seconds:.1f} s. The data is as it was loaded.",
    )


ALL = [data_commands.generate, data_commands.fetch, search, validate, explain, reset]
