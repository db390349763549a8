"""A comparison's changes at a glance: one sentence, and a chart of their intervals."""

import math
from collections.abc import Sequence

from rowhop.report import comparison as report
from rowhop.report.document import Interval, Intervals, Text, Tone
from rowhop.results.comparison import ALL, MEDIAN, SAME_WITHIN, THROUGHPUT, Change, Comparison

_TONES: dict[str, Tone] = {"faster": "good", "slower": "bad"}
_REACHES = (1.1, 1.25, 1.5, 2, 3, 5, 10, 30, 100, 1000)
"""How many times slower or faster the ends of the axis may stand for."""
_MOST_NAMED = 3
_TEXT_COLUMNS = 21


def sentence(comparison: Comparison) -> Text:
    """What became of the throughput, and of the operations that changed most."""
    change, clauses = comparison.throughput, []
    for verdict in ("slower", "faster"):
        if changed := [c for c in ranked(comparison) if c.verdict == verdict]:
            names = [f"{c.name} ({c.change:+,.1%})" for c in changed[:_MOST_NAMED]]
            names += [f"{len(changed) - len(names)} more"] if changed[_MOST_NAMED:] else []
            clauses.append(f"{_and(names)} {'is' if len(changed) == 1 else 'are'} {verdict}")
    operations = f" By median time, {'; '.join(clauses)}." if clauses else ""
    verdicts = {c.verdict for c in (change, *comparison.medians.values())} & _TONES.keys()
    tone = _TONES[verdicts.pop()] if len(verdicts) == 1 else "warning" if verdicts else "plain"
    return Text(_throughput(comparison) + operations, tone)


def ranked(comparison: Comparison) -> list[Change]:
    """The operations' medians that were measured: the sure changes first, then by size."""
    measured = [change for change in comparison.medians.values() if change.interval]
    return sorted(measured, key=lambda change: (not is_sure(change), -abs(_gain(change))))


def is_sure(change: Change) -> bool:
    return change.verdict in _TONES or report.is_small_but_sure(change)


def chart(changes: Sequence[Change]) -> Intervals:
    """Faster is to the right, whether that is more throughput or less time. The axis is one of
    ratios, so that half and twice the speed are equally far from the middle."""
    changes = [change for change in changes if change.interval]
    needed = max((abs(_gain(change)) for change in changes), default=0)
    ends = sorted(max(map(abs, _ends(change))) for change in changes) or [0]
    # Half of the intervals fit whole. The widest would squeeze all the others.
    needed = max(1.05 * needed, ends[len(ends) // 2])
    reach = next((r for r in _REACHES if math.log(r) >= needed), _REACHES[-1])

    def place(gain: float) -> float:
        return 0.5 + gain / (2 * math.log(reach))

    rows = [
        Interval(
            _name(change),
            f"{change.change:+,.1%}",
            f"({report.interval(change)}) {report.verdict(change)}",
            _TONES.get(change.verdict, "plain"),
            min(1, max(0, place(_gain(change)))),
            *map(place, _ends(change)),
        )
        for change in changes
    ]
    band = math.log1p(SAME_WITHIN) / math.log(reach)
    return Intervals(rows, (f"{reach:g}x slower", f"{reach:g}x faster"), band)


def as_text(drawn: Intervals) -> str:
    names = max(len(row.name) for row in drawn.rows)
    values = max(len(row.value) for row in drawn.rows)
    left, right = drawn.ends
    lines = [f"{left:>{names + 1 + _TEXT_COLUMNS // 2}} | {right}"]
    for row in drawn.rows:
        cells = [" "] * _TEXT_COLUMNS
        low, at, high = (
            round(min(1, max(0, place)) * (_TEXT_COLUMNS - 1))
            for place in (row.low, row.at, row.high)
        )
        cells[low : high + 1] = "-" * (high + 1 - low)
        cells[_TEXT_COLUMNS // 2] = "|"
        cells[0] = "<" if row.low < 0 else cells[0]
        cells[-1] = ">" if row.high > 1 else cells[-1]
        cells[at] = "o"
        lines.append(f"{row.name:{names}}  {''.join(cells)} {row.value:>{values}} {row.note}")
    return "\n".join(lines)


def _throughput(comparison: Comparison) -> str:
    change, before, after = comparison.throughput, comparison.baseline.name, comparison.other.name
    if change.change is None:
        return f"The throughputs of {after} and {before} cannot be compared: too few calls."
    figure = f"{change.change:+,.1%} ({report.interval(change)})"
    if change.verdict in _TONES:
        return f"{after} is {change.verdict} than {before}: throughput {figure}."
    if report.is_small_but_sure(change):
        return (
            f"{after} is slightly {'slower' if report.is_worse(change) else 'faster'} than "
            f"{before}: throughput {figure}, which is sure, but within the {SAME_WITHIN:.0%} that "
            "counts as no change."
        )
    return {
        "no change": f"{after} is as fast as {before}, within {SAME_WITHIN:.0%}: throughput "
        f"{figure}.",
        "other work": f"{after} did other work than {before}, so its throughput says nothing.",
        "offered rate": f"A schedule set the throughput, so only times tell {after} from {before}.",
    }.get(
        change.verdict,
        f"It is not settled whether {after} is faster than {before}: throughput {figure}.",
    )


def _name(change: Change) -> str:
    if change.name == THROUGHPUT:
        return THROUGHPUT
    if change.name == ALL or change.figure != MEDIAN:
        return f"{'all' if change.name == ALL else change.name} {change.figure}"
    return change.name


def _gain(change: Change, value: float | None = None) -> float:
    """The logarithm of how many times faster it became."""
    ratio = max(1 + ((change.change or 0) if value is None else value), 1e-9)
    return math.log(ratio) if change.name == THROUGHPUT else -math.log(ratio)


def _ends(change: Change) -> list[float]:
    return sorted(_gain(change, end) for end in change.interval or ())


def _and(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]
