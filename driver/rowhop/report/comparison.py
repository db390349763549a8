"""A comparison as text, as tables for a page, and as JSON."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from rowhop.report import text
from rowhop.report.document import Table
from rowhop.results import gate
from rowhop.results.comparison import ALL, RISK, SAME_WITHIN, THROUGHPUT, Change, Comparison
from rowhop.results.gate import Figure, Outcome

LEGEND = (
    "Times are in ms, as geometric means of the runs, and are service times unless they say "
    f"response. The intervals are wide enough for chance to fail the gate in under {RISK:.0%} of "
    "comparisons, unless the machine's speed jumps between runs."
)
_WIDTH = 100


def as_json(comparison: Comparison, outcome: Outcome) -> dict[str, object]:
    return {
        "baseline": [run.run_id for run in comparison.baseline.runs],
        "runs": [run.run_id for run in comparison.other.runs],
        "changes": list(map(asdict, comparison.changes)),
        "overall": list(map(asdict, comparison.overall)),
        "responses": list(map(asdict, comparison.responses)),
        "on_time": asdict(comparison.on_time) if comparison.on_time else None,
        "work": list(map(asdict, comparison.work)),
        "differences": comparison.differences,
        "warnings": comparison.warnings,
        "regressions": outcome.regressions,
        "unjudged": list(map(asdict, outcome.unjudged)),
        "failed": outcome.failed,
    }


def render(judged: Sequence[tuple[Comparison, Outcome]]) -> str:
    parts = ["\n".join(lines) for pair in judged for lines in _sections(*pair)]
    notice = text.short_notice(judged[0][0].other.runs[0].notice)
    return "\n\n".join(filter(None, [*parts, textwrap.fill(LEGEND, _WIDTH), notice]))


def headline(comparison: Comparison, outcome: Outcome) -> list[str]:
    """The verdict, and then what it rests on or leaves open, a sentence each."""
    over = "" if outcome.limit is None else f" over {outcome.limit * 100:g}%"
    tolerated = f"{(SAME_WITHIN if outcome.limit is None else outcome.limit) * 100:g}%"
    cleared, unjudged = len(outcome.cleared), len(outcome.unjudged)
    if outcome.regressions:
        lines = [f"REGRESSION{over}: {', '.join(outcome.regressions)}"]
    elif not unjudged:
        lines = [f"No regression{over} found."]
    elif cleared:
        lines = [
            f"INCONCLUSIVE: a slowdown over {tolerated} is ruled out for only {cleared} of "
            f"{cleared + unjudged} figures."
        ]
    else:
        lines = [f"INCONCLUSIVE: these runs neither show nor rule out a slowdown over {tolerated}."]
    if (on_time := comparison.on_time) and gate.ON_TIME in outcome.regressions:
        behind = sum(run.fell_behind for run in comparison.other.measured)
        lines.append(
            f"This side was late where the baseline was not: {text.share(on_time.after)} on time, "
            f"against {text.share(on_time.before)}"
            + (f", and {behind} run(s) fell behind the offered rate." if behind else ".")
        )
    lines += [
        f"{work.name} did other work, so its speed says nothing: {work.measure} for each call "
        f"went from {work.before:,.2f} to {work.after:,.2f}."
        for work in comparison.work
        if work.differs
    ]
    if unjudged:
        lines.append(f"Could not be judged: {_listed(outcome.unjudged)}.")
        if outcome.strict:
            lines.append("--strict fails on that. Make more repeats or longer runs.")
    return lines


def table(comparison: Comparison) -> Table:
    """Every figure, with what each call returned beside its median."""
    returned = {
        work.name: f"{work.before:,.2f} -> {work.after:,.2f}"
        + {"rows": " rows", "result size": " in size", "found share": " found"}[work.measure]
        for work in comparison.work
    }
    throughput, *operations = comparison.changes
    rows = [[*_row(change), ""] for change in (throughput, *comparison.overall)]
    for change in operations:
        rows.append(
            [*_row(change), returned.get(change.name, "") if change.figure == "p50" else ""]
        )
    if on_time := comparison.on_time:
        shares = [text.share(on_time.before), text.share(on_time.after)]
        rows.append([gate.ON_TIME, *shares, "-", "-", on_time.verdict, ""])
    rows += [[*_row(change), ""] for change in comparison.responses]
    return Table(["", "baseline", "this", "change", "interval", "verdict", "each call"], rows)


def interval(change: Change) -> str:
    if not change.interval:
        return "-"
    low, high = change.interval
    return f"{low:+,.0%} to {high:+,.0%}" if high < 1000 else f"{low:+,.0%} or more"


def _sections(comparison: Comparison, outcome: Outcome) -> Iterator[list[str]]:
    before, after = (
        f"{side.name} ({len(side.runs)} {'run' if len(side.runs) == 1 else 'runs'})"
        for side in (comparison.baseline, comparison.other)
    )
    verdict, *reasons = headline(comparison, outcome)
    yield [
        f"{after} against the baseline {before}",
        verdict,
        *(textwrap.fill(line, _WIDTH, subsequent_indent="  ") for line in reasons),
    ]
    figures = table(comparison)
    yield list(text.aligned([figures.heading, *figures.rows]))
    yield [
        "Settings that differ:" if comparison.differences else "No setting differs.",
        *(
            f"  {key}: {json.dumps(a, ensure_ascii=False)} -> {json.dumps(b, ensure_ascii=False)}"
            for key, (a, b) in comparison.differences.items()
        ),
    ]
    yield [f"Warning: {warning}" for warning in comparison.warnings]


def _listed(figures: Sequence[Figure]) -> str:
    names: dict[str, list[str]] = {}
    for figure in figures:
        names.setdefault(figure.figure, []).append(figure.name)
    return "; ".join(
        THROUGHPUT if of == [THROUGHPUT] else f"{figure} of {', '.join(of)}"
        for figure, of in names.items()
    )


def _row(change: Change) -> list[str]:
    name = f"{'all' if change.name == ALL else change.name} {change.figure}"
    if change.pooled:
        name += ", pooled"
    if change.before is None or change.after is None or change.change is None:
        return [name, "-", "-", "-", "-", change.verdict]
    sides = (change.before, change.after)
    values = [f"{v:,.1f}" if change.name == THROUGHPUT else f"{v / 1000:,.3f}" for v in sides]
    return [name, *values, f"{change.change:+,.1%}", interval(change), change.verdict]
