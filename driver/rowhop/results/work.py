"""Whether two sides did the same work, going by what their calls returned.

A record has each operation's total of rows, but not their spread. So the test rests on how much
one call can return: a difference counts only if a few large results cannot explain it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Generic, Literal, TypeAlias, TypeVar

from rowhop.results.figures import Sides, operation_names
from rowhop.results.run import Run

R = TypeVar("R", bound=Run)
Measure: TypeAlias = Literal["rows", "result size", "found share"]

_STANDARD_ERRORS = 4.0


@dataclass(frozen=True)
class Work:
    """What one call of an operation returned, on average."""

    name: str
    measure: Measure
    before: float
    after: float
    differs: bool
    """Whether the sides clearly did other work."""


@dataclass(frozen=True)
class Returned(Generic[R]):
    """By one side's calls of an operation."""

    runs: Sequence[R]
    calls: int
    mean: float


def compare(sides: Sides) -> list[Work]:
    works = []
    for name in operation_names(sides):
        before, after = (
            [run for run in runs if name in run.operations and run.operations[name].count]
            for runs in sides
        )
        if not (before and after):
            continue
        work = before[0].compare_work((before, after), name)
        if not work and any(run.operations[name].rows for run in (*before, *after)):
            work = judged((before, after), name, unlimited_differ)
        works += [work] if work else []
    return works


def judged(
    sides: tuple[Sequence[R], Sequence[R]],
    name: str,
    differ: Callable[[Returned[R], Returned[R]], bool],
    measure: Measure = "rows",
    recorded: Callable[[R], Mapping[str, float]] | None = None,
) -> Work | None:
    """`differ` gets the side that returned less, then the other.

    `recorded` gives a run's means by operation, for any measure but rows.
    """
    returned = []
    for runs in sides:
        calls = [run.operations[name] for run in runs]
        if recorded and not all(name in recorded(run) for run in runs):
            return None
        means = [recorded(r)[name] for r in runs] if recorded else [c.rows / c.count for c in calls]
        counts = [operation.count for operation in calls]
        returned.append(Returned(runs, sum(counts), fmean(means, counts)))
    less, more = sorted(returned, key=lambda side: side.mean)
    differs = less.mean < more.mean and differ(less, more)
    return Work(name, measure, returned[0].mean, returned[1].mean, differs)


def limited_differ(limit: int, less: Returned[R], more: Returned[R], ratio: float = 1.25) -> bool:
    """Results of at most `limit` rows vary most if each is full or empty, like a coin's sides."""
    limit_seen = max(limit, more.mean)
    angles = [2 * math.asin(math.sqrt(side.mean / limit_seen)) for side in (less, more)]
    error = math.sqrt(1 / less.calls + 1 / more.calls)
    return more.mean >= ratio * less.mean and angles[1] - angles[0] > _STANDARD_ERRORS * error


def unlimited_differ(less: Returned[R], more: Returned[R], ratio: float = 2.0) -> bool:
    """Allows for rows that all come from one call in ten, and in lumps of 20 or more."""
    return limited_differ(max(20, math.ceil(10 * more.mean)), less, more, ratio)
