"""The commands of `rowhop snb` besides `load` and `run`."""

import json
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated

from rowhop.config.models import RunOptions
from rowhop.report import text
from rowhop.runner import execution
from rowhop.server.choice import ServerOptions
from rowhop.suites.snb import data_commands, notice, search_report
from rowhop.suites.snb import search as searching
from rowhop.suites.snb.checks import explain as explaining
from rowhop.suites.snb.checks import validate as validation
from rowhop.suites.snb.choice import choose
from rowhop.suites.snb.implementation import Implementation
from rowhop.suites.snb.options import SnbOptions
from rowhop.terminal.command import EXIT_STATUS, Invocation, command
from rowhop_core import database
from rowhop_core.options import Option, declared
from rowhop_core.progress import Steps

_OF_THE_MIX = "updates parameters only scale frequencies update_interleave_ms dissipation"
_IMPLEMENTATION = declared(SnbOptions, "implementation")


@dataclass(frozen=True)
class _Replay:
    file: Annotated[Path, Option("The validation file.", form="argument")]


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
    _Replay,
    declared(RunOptions, "isolation", "timeout_s", "pooler", "queries"),
    _IMPLEMENTATION,
    ServerOptions,
)
def validate(call: Invocation) -> int:
    """Replay a validation file in the official format, and compare the answers."""
    say = call.progress.note if call.as_json else call.progress.result

    def on_mismatch(mismatch: validation.Mismatch) -> None:
        row, field, expected, actual = mismatch.difference
        place = f"row {row}, {field}" if row else field
        values = (json.dumps(value, ensure_ascii=False) for value in (expected, actual))
        line = f"line {mismatch.line}: {mismatch.operation}: {place}: "
        say(line + "expected {}, got {}".format(*values))

    options, file = replace(call.options(RunOptions), clients=1), call.options(_Replay).file
    dsn, implementation = call.server().dsn, _implementation(call)
    result = validation.validate(implementation, dsn, options, file, call.progress, on_mismatch)
    checked, mismatches = result.checked.total(), result.mismatches.total()
    document = {
        "checked": checked,
        "mismatches": mismatches,
        "lacking": result.lacking,
        "operations": {
            name: {"checked": count, "mismatches": result.mismatches[name]}
            for name, count in result.checked.items()
        },
        "first_mismatches": [
            {"line": wrong.line, "operation": wrong.operation, **wrong.difference._asdict()}
            for wrong in result.first_mismatches
        ],
        "pooler": asdict(result.route),
        "queries": result.own_queries,
        "synthetic": result.synthetic,
        "notice": notice.NOT_LDBC_RESULTS,
    }
    lines = [
        f"Validation {'FAILED' if mismatches else 'passed'}: "
        f"{checked:,} checked, {mismatches:,} mismatch{'' if mismatches == 1 else 'es'}.",
        f"The file lacks, and so does not check: {', '.join(result.lacking)}."
        if result.lacking
        else "The file covers all 29 operations.",
        *(f"{name} ran your own SQL." for name in result.own_queries),
        *text.describe_pooler(result.route),
        notice.short(synthetic=result.synthetic),
    ]
    call.show(document, "\n".join(lines))
    return 1 if mismatches else 0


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
    """Remove every row added since the load."""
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
