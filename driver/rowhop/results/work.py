"""Whether two sides did the same work, going by what their calls returned.

A record has each operation's total of rows, but not their spread. So the test rests on how much
one call can return: a difference counts only if a few large results cannot explain it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Literal, TypeAlias

from rowhop.results.figures import Sides, operation_names
from rowhop.results.record import Record

Measure: TypeAlias = Literal["rows", "result size", "found share"]

_STANDARD_ERRORS = 4.0
_ROW_LIMITS = {
    **dict.fromkeys(["IC1", "IC2", "IC3", "IC5", "IC7", "IC8", "IC9", "IC12"], 20),
    **dict.fromkeys(["IC4", "IC6", "IC10", "IC11", "IS2"], 10),
    **dict.fromkeys(["IC13", "IS1", "IS4", "IS5", "IS6", "COUNT_LINK"], 1),
}
_LISTS, _LIST_LIMIT = "GET_LINKS_LIST", 10_000
# Over that many list reads, a graph of this profile gives more rows for each than that, even if
# no read meets a hub. So fewer show a list that was cut short, however long the other side's are.
_LIST_FLOORS = {"paper": [(500, 0.55), (4000, 1.0)], "current": [(400, 1.0)]}
_CALLS_SURE_OF_A_ROW = 30
_SOURCES_THAT_MATTER_WITH_SKEW = 10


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
class _Returned:
    """By one side's calls of an operation."""

    runs: Sequence[Record]
    calls: int
    mean: float


def compare(sides: Sides) -> list[Work]:
    return [work for name in operation_names(sides) for work in _of_operation(sides, name)]


def _of_operation(sides: Sides, name: str) -> Iterator[Work]:
    sides = (_calling(sides[0], name), _calling(sides[1], name))
    if not all(sides):
        return
    workload = sides[0][0]["workload"]

    def recorded(key: str) -> Callable[[Record], float | None]:
        return lambda run: run.get(workload, {}).get(key, {}).get(name)

    def rows(run: Record) -> float:
        return float(run["operations"][name]["rows"] / run["operations"][name]["count"])

    if workload in ("traverse", "ssca"):
        # Rows depend on the strategy and the cache. The answer's size does not.
        yield from _judged(sides, name, "result size", recorded("mean_result_size"), _sizes_differ)
    elif name == _LISTS:
        yield from _judged(sides, name, "rows", rows, _lists_differ)
    elif name in _ROW_LIMITS:
        yield from _judged(sides, name, "rows", rows, partial(_limited_differ, _ROW_LIMITS[name]))
    elif name != "MULTIGET_LINK" and recorded("found_share")(sides[0][0]) is not None:
        yield from _judged(sides, name, "found share", recorded("found_share"), _shares_differ)
    elif any(rows(run) for runs in sides for run in runs):
        yield from _judged(sides, name, "rows", rows, _unlimited_differ)


def _calling(runs: Sequence[Record], name: str) -> list[Record]:
    return [run for run in runs if run["operations"].get(name, {}).get("count")]


def _judged(
    sides: Sides,
    name: str,
    measure: Measure,
    for_each_call: Callable[[Record], float | None],
    differ: Callable[[_Returned, _Returned], bool],
) -> Iterator[Work]:
    """`differ` gets the side that returned less, then the other."""
    returned = []
    for runs in sides:
        means = [mean for run in runs if (mean := for_each_call(run)) is not None]
        if len(means) < len(runs):
            return
        counts = [run["operations"][name]["count"] for run in runs]
        returned.append(_Returned(runs, sum(counts), fmean(means, counts)))
    less, more = sorted(returned, key=lambda side: side.mean)
    differs = less.mean < more.mean and differ(less, more)
    yield Work(name, measure, returned[0].mean, returned[1].mean, differs)


def _limited_differ(limit: int, less: _Returned, more: _Returned, ratio: float = 1.25) -> bool:
    """Results of at most `limit` rows vary most if each is full or empty, like a coin's sides."""
    limit_seen = max(limit, more.mean)
    angles = [2 * math.asin(math.sqrt(side.mean / limit_seen)) for side in (less, more)]
    error = math.sqrt(1 / less.calls + 1 / more.calls)
    return more.mean >= ratio * less.mean and angles[1] - angles[0] > _STANDARD_ERRORS * error


def _unlimited_differ(less: _Returned, more: _Returned, ratio: float = 2.0) -> bool:
    """Allows for rows that all come from one call in ten, and in lumps of 20 or more."""
    ratio = max(ratio, 4.0) if _graphs_aged_apart(less, more) else ratio
    return _limited_differ(max(20, math.ceil(10 * more.mean)), less, more, ratio)


def _sizes_differ(less: _Returned, more: _Returned) -> bool:
    runs = [*less.runs, *more.runs]
    if len({run["options"]["seed"] for run in runs}) == 1:
        return _unlimited_differ(less, more)
    # Each seed draws its own sources, and more calls of the same few say nothing new.
    options = [run[run["workload"]]["options"] for run in runs]
    sources = min(chosen["sources"] for chosen in options)
    if any(chosen["skew"] for chosen in options):
        sources = min(sources, _SOURCES_THAT_MATTER_WITH_SKEW)
    less, more = (_Returned(s.runs, min(s.calls, sources), s.mean) for s in (less, more))
    return _unlimited_differ(less, more)


def _shares_differ(less: _Returned, more: _Returned) -> bool:
    """Requests delete nodes and add links, so what they find drifts as a graph is used."""
    gap, ratio = (0.25, 4.0) if _graphs_aged_apart(less, more) else (0.15, 1.5)
    # Requests return to the same hot nodes, so two of them say about as much as one fair draw.
    less, more = (_Returned(s.runs, math.ceil(s.calls / 2), s.mean) for s in (less, more))
    return more.mean - less.mean >= gap and _limited_differ(1, less, more, ratio)


def _lists_differ(less: _Returned, more: _Returned) -> bool:
    """Most lists have one link or none, and a few have 10,000: the mean swings severalfold."""
    if not less.mean and min(less.calls, more.calls) >= _CALLS_SURE_OF_A_ROW and more.mean >= 0.2:
        return True
    grew = _age(more) > 1.5 * _age(less)
    floors = _LIST_FLOORS.get(less.runs[0].get("profile", ""), [])
    if more.mean > max(1, less.mean * (4 if grew else 1.5)) and any(
        less.calls >= calls and less.mean <= floor for calls, floor in floors
    ):
        return True
    # History queries come in chains once a client has met a hub, so they are no fair sample.
    history = sum(run["linkbench"]["history_queries"] for run in more.runs)
    more = _Returned(more.runs, more.calls, max(0, more.mean - history * _LIST_LIMIT / more.calls))
    longest = max(run["linkbench"]["max_degree"] or _LIST_LIMIT for run in more.runs)
    if grew and less.mean > 1:  # Requests can make a quick graph's hot lists any length.
        return False
    return _limited_differ(min(longest, _LIST_LIMIT), less, more, ratio=4.0)


def _age(side: _Returned) -> float:
    """The requests that a LinkBench graph had served by the middle of a run, on average."""
    return fmean(
        run["linkbench"]["requests_before"] + run["succeeded"] / 2 if "linkbench" in run else 0
        for run in side.runs
    )


def _graphs_aged_apart(first: _Returned, second: _Returned) -> bool:
    younger, older = sorted(map(_age, (first, second)))
    return older > 1.5 * younger
