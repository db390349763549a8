"""A comparison as a headline, as a table and as JSON."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from rowhop.report import text
from rowhop.report.document import Table
from rowhop.results import gate, repeats
from rowhop.results.comparison import ALL, RISK, SAME_WITHIN, THROUGHPUT, Change, Comparison
from rowhop.results.gate import Figure, Outcome
from rowhop.results.repeats import Needed

LEGEND = (
    "Times are in ms, as geometric means of the runs, and are service times unless they say "
    f"response. The intervals are wide enough for chance to fail the gate in under {RISK:.0%} of "
    "comparisons, unless the machine's speed jumps between runs."
)
_NARROW = 0.1
"""The ends of a narrower interval get a decimal."""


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
    lines += lateness(comparison, outcome)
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


def to_settle(needed: Sequence[Needed] | None) -> Iterator[str]:
    """One sentence, or none if more repeats have nothing to settle."""
    if needed is None:
        yield (
            f"To settle the rest, first make {repeats.FEWEST} repeats of each side, in turn. Fewer "
            "do not show how much runs vary, and so not how many more it takes."
        )
    elif needed:
        counts = sorted((one.repeats for one in needed), key=lambda count: count or math.inf)
        takes = {
            one.name: one.repeats for one in needed if one.name == THROUGHPUT or not counts[1:]
        }
        if counts[1:]:
            half = counts[(len(counts) - 1) // 2]
            takes |= {"half of the open figures": half} if half != counts[-1] else {}
            takes[f"all {len(counts)} open figures"] = counts[-1]
        parts = (
            f"{f'about {count}' if count else f'more than {repeats.MOST}'} for {what}"
            for what, count in takes.items()
        )
        yield (
            "If the changes and the spread stay as they are, it takes this many repeats of each "
            f"side, made in turn, to settle them: {'; '.join(parts)}."
        )


def lateness(comparison: Comparison, outcome: Outcome) -> Iterator[str]:
    if (on_time := comparison.on_time) and gate.ON_TIME in outcome.regressions:
        behind = sum(run.fell_behind for run in comparison.other.measured)
        yield (
            f"This side was late where the baseline was not: {text.share(on_time.after)} on time, "
            f"against {text.share(on_time.before)}"
            + (f", and {behind} run(s) fell behind the offered rate." if behind else ".")
        )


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
    heading = ["", "baseline", "this", "change", "interval", "verdict", "each call"]
    return Table(heading, rows, main_columns=["change", "verdict"])


def interval(change: Change) -> str:
    if not change.interval:
        return "-"
    low, high = change.interval
    if high >= 1000:
        return f"{low:+,.0%} or more"
    decimals = 1 if high - low < _NARROW else 0
    return f"{low:+,.{decimals}%} to {high:+,.{decimals}%}"


def is_small_but_sure(change: Change) -> bool:
    if change.verdict != "no change" or not change.interval:
        return False
    return change.interval[0] > 0 or change.interval[1] < 0


def verdict(change: Change) -> str:
    if not is_small_but_sure(change):
        return change.verdict
    return f"{'slower' if is_worse(change) else 'faster'}, under {SAME_WITHIN:.0%}"


def is_worse(change: Change) -> bool:
    return ((change.change or 0) > 0) != (change.name == THROUGHPUT)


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
    return [name, *values, f"{change.change:+,.1%}", interval(change), verdict(change)]
