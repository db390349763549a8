"""A comparison as text and as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from rowhop.report import text
from rowhop.results.comparison import RISK, THROUGHPUT, Change, Comparison
from rowhop.results.record import Record


def regressions(found: Comparison, limit: float | None) -> list[str]:
    """With a limit, what fails the gate; without, what is surely slower."""
    if limit is None:
        return list(dict.fromkeys(c.name for c in found.changes if c.verdict == "slower"))
    names = [change.name for change in found.changes if change.exceeds(limit)]
    # A run that broke down can look fast, or leave nothing to compare with.
    broken = any(run["status"] != "complete" for run in [*found.baseline.runs, *found.other.runs])
    failing = min(run["failed"] for run in found.other.runs) > max(
        run["failed"] for run in found.baseline.runs
    )
    return [*dict.fromkeys(names), *(["failures"] if broken or failing else [])]


def as_json(found: Comparison, limit: float | None) -> Record:
    return {
        "baseline": [run["run_id"] for run in found.baseline.runs],
        "runs": [run["run_id"] for run in found.other.runs],
        "changes": list(map(asdict, found.changes)),
        "differences": found.differences,
        "warnings": found.warnings,
        "regressions": regressions(found, limit),
    }


def render(comparisons: Sequence[Comparison], limit: float | None) -> str:
    parts = ["\n".join(part) for found in comparisons for part in _sections(found, limit) if part]
    legend = (
        f"Service times in ms, as geometric means of the runs. All intervals together hold with "
        f"{1 - RISK:.0%} confidence."
    )
    return "\n\n".join(
        filter(None, [*parts, legend, text.short_notice(comparisons[0].other.runs[0])])
    )


def _sections(found: Comparison, limit: float | None) -> Iterator[list[str]]:
    before, after = (
        f"{s.name} ({len(s.runs)} run{'s' * (len(s.runs) > 1)})"
        for s in (found.baseline, found.other)
    )
    yield [f"{after} against the baseline {before}", _verdict(found, limit)]
    heading = ["", "baseline", "this", "change", "interval", "verdict"]
    yield list(text.aligned([heading, *map(_row, found.changes)]))
    yield [
        "Settings that differ:" if found.differences else "No setting differs.",
        *(
            f"  {key}: {json.dumps(a, ensure_ascii=False)} -> {json.dumps(b, ensure_ascii=False)}"
            for key, (a, b) in found.differences.items()
        ),
    ]
    yield [f"Warning: {warning}" for warning in found.warnings]


def _verdict(found: Comparison, limit: float | None) -> str:
    over = "" if limit is None else f" over {limit * 100:g}%"
    if names := regressions(found, limit):
        return f"REGRESSION{over}: {', '.join(names)}"
    unsure = sum(change.verdict == "inconclusive" for change in found.changes)
    return f"No regression{over} found." + f" {unsure} figure(s) are inconclusive." * bool(unsure)


def _row(change: Change) -> list[str]:
    name = f"{change.name} {change.figure}"
    if change.before is None or change.after is None or change.change is None:
        return [name, "-", "-", "-", "-", change.verdict]
    sides = (change.before, change.after)
    values = [f"{v:,.1f}" if change.name == THROUGHPUT else f"{v / 1000:,.3f}" for v in sides]
    interval = "no repeats"
    if change.interval:
        low, high = change.interval
        interval = f"{low:+.0%} to {high:+.0%}" if high < 1000 else "unbounded"
    return [name, *values, f"{change.change:+.1%}", interval, change.verdict]
