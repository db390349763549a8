"""Results over time: which runs make one line, its points, and where its level shifted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import geometric_mean, median
from typing import Literal, Self

from rowhop.results import figures, lateness, levels, settings
from rowhop.results.comparison import ALL, THROUGHPUT
from rowhop.results.run import Run
from rowhop.results.stored import Amount, Facts, Stored

RISK = 0.02
"""That chance marks a shift in a line's main figure, and again in any of its operations."""


class Result(Stored):
    """What a trend needs of a run. The index keeps it, so the run's folder may be elsewhere."""

    run_id: str
    started_at: str
    workload: str
    tags: dict[str, str]
    conditions: Facts
    """What the runs of one line have in common."""
    under_test: Facts
    """What may change along a line, and so may explain a shift."""
    kept_to_schedule: bool
    sliced: bool = False
    figures: dict[str, Amount]
    """Throughput, and the median service time in µs of all operations and of each common one."""

    @classmethod
    def of(cls, run: Run) -> Self:
        medians = {ALL: run.service_us.p50} | {
            name: calls.service_us.p50
            for name, calls in run.operations.items()
            if calls.count >= figures.ENOUGH_CALLS
        }
        conditions, under_test = settings.for_a_trend(run)
        measured = {THROUGHPUT: run.throughput_ops_s, **medians}
        return cls(
            run_id=run.run_id,
            started_at=run.started_at,
            workload=run.workload,
            tags=run.tags,
            conditions=conditions,
            under_test=under_test,
            sliced=run.is_sliced,
            kept_to_schedule=lateness.kept_up([run]),
            figures={name: value for name, value in measured.items() if value},
        )


@dataclass(frozen=True)
class Point:
    name: str
    """The tag's value, or else the run's id."""
    results: list[Result]

    def values(self, figure: str) -> list[float]:
        return [result.figures[figure] for result in self.results if figure in result.figures]

    def mean(self, figure: str) -> float | None:
        return geometric_mean(values) if (values := self.values(figure)) else None


@dataclass(frozen=True)
class Shift:
    name: str
    """Of the figure."""
    last_before: str
    at: str
    """The first point of the new level."""
    before: float
    after: float
    change: float
    verdict: Literal["slower", "faster"]
    differences: settings.Differences
    """What was under test and differs between those two points."""


@dataclass(frozen=True)
class Line:
    figure: str
    """Throughput; or the median of all operations, if a schedule set the throughput."""
    points: list[Point]
    shifts: list[Shift]
    operation_shifts: list[Shift]

    @property
    def latest(self) -> Result:
        return self.points[-1].results[-1]


def lines(results: Sequence[Result], by: str | None) -> list[Line]:
    """The line with the newest run comes first. With `by`, every result must have that tag."""
    groups: list[tuple[list[Facts], list[Result]]] = []
    for result in sorted(results, key=lambda result: result.started_at):
        # An old run lacks some conditions and can match two new ones, so all kinds are asked.
        for kinds, members in groups:
            if not any(settings.differing_facts(kind, result.conditions) for kind in kinds):
                kinds += [] if result.conditions in kinds else [result.conditions]
                members.append(result)
                break
        else:
            groups.append(([result.conditions], [result]))
    groups.sort(key=lambda group: group[1][-1].started_at, reverse=True)
    return [_line(members, by) for _, members in groups]


def _line(results: Sequence[Result], by: str | None) -> Line:
    repeats: dict[str, list[Result]] = {}
    for result in results:
        repeats.setdefault(result.tags[by] if by else result.run_id, []).append(result)
    points = [Point(*each) for each in repeats.items()]
    figure = ALL if any(result.kept_to_schedule for result in results) else THROUGHPUT
    names = dict.fromkeys(name for result in results for name in result.figures)
    operations = [name for name in names if name not in (THROUGHPUT, ALL)]
    return Line(
        figure,
        points,
        list(_shifts(points, figure, RISK)),
        [shift for name in operations for shift in _shifts(points, name, RISK / len(operations))],
    )


def _shifts(points: Sequence[Point], figure: str, risk: float) -> Iterator[Shift]:
    points = [point for point in points if point.values(figure)]
    means = [geometric_mean(point.values(figure)) for point in points]
    cuts = levels.starts(means, risk)
    steady = [median(means[start:end]) for start, end in pairwise([0, *cuts, len(means)]) if end]
    for cut, (before, after) in zip(cuts, pairwise(steady), strict=True):
        last, first = points[cut - 1], points[cut]
        yield Shift(
            figure,
            last.name,
            first.name,
            before,
            after,
            after / before - 1,
            "faster" if (after > before) == (figure == THROUGHPUT) else "slower",
            settings.differing_facts(last.results[0].under_test, first.results[0].under_test),
        )
