"""The commands of `rowhop linkbench` besides `load` and `run`."""

from dataclasses import asdict

from rowhop.config.models import RunOptions
from rowhop.server.choice import ServerOptions
from rowhop.suites.linkbench import selection
from rowhop.suites.linkbench.checks import explain as explaining
from rowhop.suites.linkbench.checks import rehearsal
from rowhop.suites.linkbench.checks import validate as validation
from rowhop.suites.linkbench.options import LinkbenchOptions
from rowhop.suites.linkbench.results import Graph
from rowhop.terminal.command import Invocation, command
from rowhop_core import database
from rowhop_core.options import declared
from rowhop_loader.linkbench import load as loading
from rowhop_loader.pipeline import LoadOptions

_SHOWN_FOR_EACH = 3
_LONGEST_VALUE = 60
_WHAT_RAN = {
    "direct": "The kit's direct statements ran. To check the routines, add --calls routines.",
    "routines": "The database's own routines ran.",
}


@command(
    declared(RunOptions, "queries", "timeout_s"),
    declared(LinkbenchOptions, "only", "calls"),
    ServerOptions,
)
def validate(call: Invocation) -> int:
    """Check what the requests return and write, on cases made from the loaded graph.

    It checks your --queries, and for the other requests the SQL that a run would send. Every write
    is rolled back.
    """
    options, chosen = call.options(RunOptions), call.options(LinkbenchOptions)
    names = selection.select(chosen.only)
    with rehearsal.started(call.server().dsn, options.queries, chosen.calls) as stage:
        for caveat in stage.own.caveats:
            call.progress.note(caveat)
        result = validation.validate(stage, names, options.timeout_s, call.progress)
    checked, failed = result.checked.total(), result.failed
    first = [
        mismatch
        for name in names
        for mismatch in [m for m in result.mismatches if m.case.operation == name][:_SHOWN_FOR_EACH]
    ]
    own = [name for name in names if name in stage.own.sql]
    document = {
        "checked": checked,
        "mismatches": failed.total(),
        "operations": {n: {"checked": result.checked[n], "mismatches": failed[n]} for n in names},
        "first_mismatches": list(map(_as_json, first)),
        "queries": own,
        "calls": stage.way.name,
    }
    lines = [
        *map(_as_line, first),
        *(f"{n}: {failed[n]:,} of {result.checked[n]:,} wrong." for n in names if failed[n]),
        f"Validation {'FAILED' if failed else 'passed'}: {checked:,} checked, "
        f"{failed.total():,} mismatch{'' if failed.total() == 1 else 'es'}.",
        f"{', '.join(own)} ran your own SQL." if own else _WHAT_RAN[stage.way.name],
    ]
    if unchecked := [name for name in stage.own.sql if name not in names]:
        lines.append(f"--only left out your {', '.join(unchecked)}.")
    call.show(document, "\n".join(lines))
    return 1 if failed else 0


def _as_json(mismatch: validation.Mismatch) -> dict[str, object]:
    case, values = mismatch.case, mismatch.difference._asdict().items()
    plain = {name: f"\\x{v.hex()}" if isinstance(v, bytes) else v for name, v in values}
    return {"operation": case.operation, "case": case.what, "call": mismatch.call, **plain}


def _as_line(mismatch: validation.Mismatch) -> str:
    row, field, expected, actual, key = mismatch.difference
    place = f"row {row}, {field}" if row else f"{field} of {key}" if key else field
    wrong = f"{place}: expected {_shortened(expected)}, got {_shortened(actual)}"
    if field == "error":
        wrong = f"error: {actual}"
    return f"{mismatch.case.operation} ({mismatch.case.what}): {wrong}"


def _shortened(value: object) -> str:
    text = f"\\x{value.hex()}" if isinstance(value, bytes) else str(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


@command(explaining.ExplainRequest, ServerOptions)
def explain(call: Invocation) -> None:
    """Show the plans of the requests, such as GET_LINKS_LIST, as they ran.

    Without an OPERATION it shows all ten. Every write is rolled back.
    """
    shown, caveats = explaining.explain(call.server().dsn, call.options(explaining.ExplainRequest))
    for caveat in caveats:
        call.progress.note(caveat)
    parts = [
        part
        for name, one in shown.items()
        for part in (f"{name}: {one.call}", *one.plans, f"{one.rows:,} row(s).")
    ]
    call.show(
        {"operations": {name: asdict(one) for name, one in shown.items()}},
        "\n\n".join([*parts, "Measuring slows these plans down."]),
    )


@command(declared(LoadOptions, "jobs"), ServerOptions, shows_steps=True)
def reset(call: Invocation) -> None:
    """Bring the graph back to its state just after the load."""
    dsn = call.server().dsn
    with database.exclusive(dsn, loading.SCHEMA) as conn:
        done = loading.reset(conn, dsn, call.progress, call.options(LoadOptions).jobs)
    loaded, graph = done.manifest, Graph.model_validate(done.manifest.source)
    call.show(
        {"seconds": round(done.seconds, 3), "rows": loaded.rows, "steps": loaded.steps},
        f"{graph.in_words()}. Back as loaded, in {done.seconds:.1f} s.",
    )
