"""What moved between two sides besides their speed, the largest first."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from operator import attrgetter
from statistics import fmean, mode
from typing import Literal

from rowhop.report import changes
from rowhop.results import plans
from rowhop.results.comparison import Comparison
from rowhop.results.evidence import CPU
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
    least_total: float
    """Over a whole run. The clock's ticks, or a session's start, can make a smaller difference."""


@dataclass(frozen=True)
class _Seen:
    """What the looks at the server saw of one operation, or of all, in one run."""

    samples: dict[str, float]
    calls_per_us: float
    """The rate of calls, added up over the looks. 0 if no wait was recorded."""
    mean_us: float


_COSTS = {
    "server_cpu_us": _Cost("Server CPU", " µs", 2, 1, 100_000),
    "client_cpu_us": _Cost("Driver CPU", " µs", 2, 1, 100_000),
    "wal_bytes": _Cost("WAL", " bytes", 20, 0.01, 100_000),
    "buffer_hits": _Cost("Buffers found in memory", "", 1, 0.5, 10_000),
    "buffer_reads": _Cost("Buffers read", "", 0.1, 10, 500),
}
_LEAST_RETRIES = 0.005
_LEAST_WAIT = 0.05
"""Of a call's mean time."""
_STANDARD_ERRORS = 3.5
_MOST_OPERATIONS = 3
_EXPLAINS_ALL = 1.0


def ranked(comparison: Comparison) -> list[Moved]:
    every = [
        *_rows(comparison),
        *_plans(comparison),
        *_waits(comparison),
        *_costs(comparison),
        *_retries(comparison),
    ]
    return sorted(every, key=lambda moved: -moved.weight)


def as_json(moved: Moved) -> dict[str, object]:
    return {name: value for name, value in asdict(moved).items() if name != "weight"}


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


def differing_plans(comparison: Comparison) -> dict[str, tuple[str, str]]:
    """Of each side's first run. The operations that changed most come first."""
    differing = plans.differing(comparison.baseline.measured[0], comparison.other.measured[0])
    order = [*(change.name for change in changes.ranked(comparison)), *differing]
    return {name: differing[name] for name in order if name in differing}


def _plans(comparison: Comparison) -> Iterator[Moved]:
    """A line for each of the operations that changed most, and one for all the others."""
    differing = differing_plans(comparison)
    told = [name for name in _changed(comparison) if name in differing][:_MOST_OPERATIONS]
    for name in told:
        before, after = (list(_steps(plans.shape(plan))) for plan in differing[name])
        only = [
            f" Only {side.name} has {_first_of([step for step in own if step not in other])}."
            for side, own, other in (
                (comparison.baseline, before, after),
                (comparison.other, after, before),
            )
            if set(own) - set(other)
        ]
        text = f"{name} has another plan.{''.join(only)}"
        yield Moved("plan", "plan", name, None, None, text, _EXPLAINS_ALL)
    if others := [name for name in differing if name not in told]:
        text = f"The plans {'also ' if told else ''}differ for {', '.join(others)}."
        yield Moved("plan", "plan", None, None, None, text, 0)


def _steps(shape: object) -> Iterator[str]:
    if isinstance(shape, tuple):
        for part in shape:
            yield from _steps(part)
    else:
        yield str(shape)


def _first_of(steps: Sequence[str]) -> str:
    """Those that name a table say most."""
    first, *rest = sorted(dict.fromkeys(steps), key=lambda step: " on " not in step)
    return f'"{first}"' + (f" and {len(rest)} more step(s)" if rest else "")


def _changed(comparison: Comparison) -> list[str]:
    return [change.name for change in changes.ranked(comparison) if changes.is_sure(change)]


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
    for name in _changed(comparison)[:_MOST_OPERATIONS]:
        yield from sorted(_waits_of(comparison, name), key=lambda moved: -moved.weight)[:1]


def _waits_of(comparison: Comparison, operation: str | None) -> Iterator[Moved]:
    """By the time that a call waits. A wait's share would also rise when the rest got faster."""
    sides = (comparison.baseline.measured, comparison.other.measured)
    seen = [[_seen(run, operation) for run in runs] for runs in sides]
    if not all(one.calls_per_us for side in seen for one in side):
        return
    # PostgreSQL 17 changed the capitals of many names, as from WALSync to WalSync.
    waits = (run.waits or {} for runs in sides for run in runs)
    spelt = {event.lower(): event for of_a_run in waits for event in of_a_run}
    longer_us = max(fmean(one.mean_us for one in side) for side in seen)
    chances = [sum(one.calls_per_us for one in side) for side in seen]
    expected = chances[0] / sum(chances)
    for event in sorted(
        {event for side in seen for one in side for event in one.samples} - {CPU.lower()}
    ):
        means = _apart(comparison, partial(_wait_us, event, operation), _LEAST_WAIT * longer_us)
        first, second = (sum(one.samples.get(event, 0) for one in side) for side in seen)
        # If nothing changed, each sample falls to a side as by a coin of that bias.
        error = math.sqrt((first + second) * expected * (1 - expected))
        if means and abs(first - expected * (first + second)) > _STANDARD_ERRORS * error:
            (before, after), name = means, spelt.get(event, event)
            text = (
                f"Waiting for {name} {_went(before, after)} from about {before:,.0f} to "
                f"{after:,.0f} µs for each {operation or 'operation'}."
            )
            weight = abs(after - before) / longer_us * _time_share(comparison, operation)
            yield Moved("wait", name, operation, before, after, text, min(weight, _EXPLAINS_ALL))


def _seen(run: Run, operation: str | None) -> _Seen:
    calls = run.operations.get(operation) if operation else run
    if not (calls and run.sampling and run.duration_s) or calls.waits is None:
        return _Seen({}, 0, 0)
    if isinstance(calls, Run):
        count, samples = run.attempted, run.sampling.samples
    else:
        count, samples = calls.count + calls.failed, calls.wait_samples or 0
    return _Seen(
        {event.lower(): share * samples for event, share in calls.waits.items()},
        run.sampling.looks * count / run.duration_s / 1e6,
        calls.service_us.mean or 1,
    )


def _wait_us(event: str, operation: str | None, run: Run) -> float:
    seen = _seen(run, operation)
    return seen.samples.get(event, 0) / seen.calls_per_us


def _time_share(comparison: Comparison, operation: str | None) -> float:
    if operation is None:
        return 1
    runs = [*comparison.baseline.measured, *comparison.other.measured]
    return max(run.operations[operation].time_share or 0 for run in runs)


def _costs(comparison: Comparison) -> Iterator[Moved]:
    calls = min(
        run.attempted for run in (*comparison.baseline.measured, *comparison.other.measured)
    )
    for name, cost in _COSTS.items():
        least = max(cost.least, cost.least_total / max(1, calls))
        means = _apart(comparison, attrgetter(f"cost.{name}"), least)
        if means and max(means) >= _LEAST_RATIO * min(means):
            before, after = means
            text = (
                f"{cost.title} for each operation {_went(before, after)} from {_amount(before)} "
                f"to {_amount(after)}{cost.unit}"
                + (f" ({after / before - 1:+,.0%})." if before else ".")
            )
            share = abs(after - before) * cost.typical_us / _longer_mean_us(comparison)
            weight = min(share, _EXPLAINS_ALL)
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
