"""What moved between two sides besides their speed, the largest first."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from statistics import fmean, mode
from typing import Literal

from rowhop.report import changes
from rowhop.results.comparison import Comparison
from rowhop.results.evidence import CPU, Waits
from rowhop.results.run import Run

_LEAST_RATIO = 1.1


@dataclass(frozen=True)
class Moved:
    kind: Literal["plan", "rows", "wait", "cost", "retries"]
    name: str
    operation: str | None
    """None is all of them together."""
    before: float | None
    after: float | None
    text: str
    weight: float
    """Ranks it. About the share of an operation's time that it could account for."""


@dataclass(frozen=True)
class _Cost:
    title: str
    unit: str
    least: float
    """A smaller difference is not worth a line, whatever its ratio."""
    typical_us: float
    """The rough time that one unit takes. It is used for ranking only."""


_COSTS = {
    "server_cpu_us": _Cost("Server CPU", " µs", 2, 1),
    "client_cpu_us": _Cost("Driver CPU", " µs", 2, 1),
    "wal_bytes": _Cost("WAL", " bytes", 20, 0.01),
    "buffer_hits": _Cost("Buffers found in memory", "", 1, 0.5),
    "buffer_reads": _Cost("Buffers read", "", 0.1, 10),
}
_LEAST_RETRIES = 0.005
_LEAST_WAIT_SHARE = 0.05
_STANDARD_ERRORS = 4
_MOST_OPERATIONS = 3


def ranked(comparison: Comparison) -> list[Moved]:
    every = [*_rows(comparison), *_waits(comparison), *_costs(comparison), *_retries(comparison)]
    return sorted(every, key=lambda moved: -moved.weight)


def bottlenecks(comparison: Comparison) -> Iterator[str]:
    """For each side, the limit that most of its runs name."""
    for side in (comparison.baseline, comparison.other):
        if named := [run.bottleneck for run in side.measured if run.bottleneck]:
            kind = mode(limit.kind for limit in named)
            alike = [limit for limit in named if limit.kind == kind]
            count = len(side.measured)
            which = f", in {len(alike)} of {count} runs" if len(alike) < count else ""
            yield f"{side.name}{which}: {alike[0].text}"


def unknown(comparison: Comparison) -> list[str]:
    """What some run did not record, so that it may have moved unseen."""
    runs = [*comparison.baseline.measured, *comparison.other.measured]
    waits = ["Waits"] if any(run.waits is None for run in runs) else []
    return waits + [
        cost.title
        for name, cost in _COSTS.items()
        if any(getattr(run.cost, name) is None for run in runs)
    ]


def _rows(comparison: Comparison) -> Iterator[Moved]:
    for work in comparison.work:
        if work.differs:
            text = (
                f"{work.name} did other work: {work.measure} for each call went from "
                f"{work.before:,.2f} to {work.after:,.2f}."
            )
            yield Moved("rows", work.measure, work.name, work.before, work.after, text, math.inf)


def _waits(comparison: Comparison) -> Iterator[Moved]:
    """Every wait that moved overall, and the one that moved most in each changed operation."""
    yield from _waits_of(comparison, None)
    changed = [change.name for change in changes.ranked(comparison) if changes.is_sure(change)]
    for name in changed[:_MOST_OPERATIONS]:
        yield from sorted(_waits_of(comparison, name), key=lambda moved: -moved.weight)[:1]


def _waits_of(comparison: Comparison, operation: str | None) -> Iterator[Moved]:
    sides = (comparison.baseline.measured, comparison.other.measured)
    samples = [sum(_sampled(run, operation)[1] for run in runs) for runs in sides]
    events = {e for runs in sides for run in runs for e in _sampled(run, operation)[0] or ()}
    # The share of no wait at all is only what the waits leave over.
    for event in sorted(events - {CPU}) if all(samples) else ():
        means = _apart(comparison, partial(_share, event, operation), _LEAST_WAIT_SHARE)
        if not means:
            continue
        (before, after), both = means, fmean(means, samples)
        error = math.sqrt(both * (1 - both) * sum(1 / count for count in samples))
        if abs(after - before) > _STANDARD_ERRORS * error:
            text = (
                f"Waiting for {event} {_went(before, after)} from {before:.0%} to {after:.0%} of "
                f"the server's time{f' in {operation}' if operation else ''}."
            )
            weight = abs(after - before) * _time_share(comparison, operation)
            yield Moved("wait", event, operation, before, after, text, weight)


def _sampled(run: Run, operation: str | None) -> tuple[Waits | None, int]:
    if operation is None:
        return run.waits, run.sampling.samples if run.sampling else 0
    calls = run.operations.get(operation)
    return (calls.waits, calls.wait_samples or 0) if calls else (None, 0)


def _share(event: str, operation: str | None, run: Run) -> float | None:
    waits, _ = _sampled(run, operation)
    return waits.get(event, 0) if waits else None


def _time_share(comparison: Comparison, operation: str | None) -> float:
    if operation is None:
        return 1
    runs = [*comparison.baseline.measured, *comparison.other.measured]
    return max(run.operations[operation].time_share or 0 for run in runs)


def _costs(comparison: Comparison) -> Iterator[Moved]:
    for name, cost in _COSTS.items():
        means = _apart(comparison, attrgetter(f"cost.{name}"), cost.least)
        if means and max(means) >= _LEAST_RATIO * min(means):
            before, after = means
            text = (
                f"{cost.title} for each operation {_went(before, after)} from {_amount(before)} "
                f"to {_amount(after)}{cost.unit}"
                + (f" ({after / before - 1:+,.0%})." if before else ".")
            )
            weight = abs(after - before) * cost.typical_us / _longer_mean_us(comparison)
            yield Moved("cost", name, None, before, after, text, weight)


def _retries(comparison: Comparison) -> Iterator[Moved]:
    means = _apart(comparison, lambda run: run.retries / max(1, run.attempted), _LEAST_RETRIES)
    if means and max(means) >= _LEAST_RATIO * min(means):
        before, after = means
        text = (
            f"Retries {_went(before, after)} from {_amount(100 * before)} to "
            f"{_amount(100 * after)} for each 100 operations."
        )
        weight = abs(after - before) / (1 + max(means))
        yield Moved("retries", "retries", None, before, after, text, weight)


def _apart(
    comparison: Comparison, figure: Callable[[Run], float | None], least: float
) -> tuple[float, float] | None:
    """Both sides' means, if they are `least` apart and no run lies among the other side's."""
    before, after = (
        _known(side.measured, figure) for side in (comparison.baseline, comparison.other)
    )
    if not (before and after) or (min(before) <= max(after) and min(after) <= max(before)):
        return None
    means = fmean(before), fmean(after)
    return means if max(means) - min(means) >= least else None


def _known(runs: Sequence[Run], figure: Callable[[Run], float | None]) -> list[float]:
    """Empty unless every run has it."""
    values = [value for run in runs if (value := figure(run)) is not None]
    return values if len(values) == len(runs) else []


def _longer_mean_us(comparison: Comparison) -> float:
    sides = (comparison.baseline, comparison.other)
    return max(fmean(run.service_us.mean or 1 for run in side.measured) for side in sides)


def _went(before: float, after: float) -> str:
    return "rose" if after > before else "fell"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 0.1 else f"{value:.2f}"
