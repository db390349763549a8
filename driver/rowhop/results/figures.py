"""The figures that a comparison reads from two sides' runs, each with its sampling error."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Literal, TypeAlias

import numpy as np

from rowhop.results import hlog, statistics
from rowhop.results.run import Operation, Run, Stats
from rowhop.results.statistics import Measured, Sample

Sides: TypeAlias = tuple[Sequence[Run], Sequence[Run]]
"""The baseline's runs, and the other side's."""
Measure: TypeAlias = Literal["service_us", "response_us"]

ENOUGH_CALLS = 20
"""With fewer in any run, an operation's calls are pooled over the repeats."""
FEWEST_POOLED_CALLS = 3

_LEAST_QUARTILE_RATIO = 2.0
"""A few calls can be alike by chance, so pooled ones are taken to spread at least this much."""
# For each percentile: its share of the calls above it, and the same for the next lower one.
_TAILS = {"p90": (0.1, "p50", 0.5), "p95": (0.05, "p90", 0.1), "p99": (0.01, "p95", 0.05)}
_CALLS_BEYOND = 10


def operation_names(sides: Sides) -> list[str]:
    return list(dict.fromkeys(name for runs in sides for run in runs for name in run.operations))


def throughput(sides: Sides) -> Measured | None:
    if not all(run.throughput_ops_s for runs in sides for run in runs):
        return None
    before, after = (Sample([math.log(run.throughput_ops_s) for run in runs]) for runs in sides)
    return Measured(before, after)


def medians(sides: Sides) -> dict[str, Measured]:
    """Of service time, for each operation that both sides called a few times or more."""
    names = operation_names(sides)
    rare = [
        name
        for name in names
        if any(_count(run, name) < ENOUGH_CALLS for runs in sides for run in runs)
    ]
    pooled = [
        name
        for name in rare
        if all(sum(_count(run, name) for run in runs) >= FEWEST_POOLED_CALLS for runs in sides)
    ]
    calls = [[_calls(run, pooled) for run in runs] for runs in sides]
    measured = {}
    for name in names:
        if name in pooled:
            before, after = (_pooled([run[name] for run in side]) for side in calls)
            measured[name] = Measured(before, after, _family(sides, name), is_peer=False)
        elif name not in rare:
            before, after = (_median([run.operations[name] for run in runs]) for runs in sides)
            measured[name] = Measured(before, after, _family(sides, name))
    return measured


def tails(sides: Sides, measure: Measure, percentile: str) -> dict[str, Measured]:
    """Such as p99 of `service_us`, for each operation that has enough calls in every run."""
    measured = {}
    for name in operation_names(sides):
        before, after = (
            _tail(
                [
                    (_count(run, name), getattr(run.operations.get(name), measure, None))
                    for run in runs
                ],
                percentile,
            )
            for runs in sides
        )
        if before and after:
            measured[name] = Measured(before, after, _family(sides, name))
    return measured


def overall(sides: Sides, measure: Measure, percentile: str) -> Measured | None:
    """A percentile of all operations together."""
    before, after = (
        _tail([(run.succeeded, getattr(run, measure)) for run in runs], percentile)
        for runs in sides
    )
    return Measured(before, after) if before and after else None


def _log(microseconds: float | None) -> float:
    return math.log(max(microseconds or 0, 1))


def _count(run: Run, name: str) -> int:
    return run.operations[name].count if name in run.operations else 0


def _family(sides: Sides, name: str) -> str:
    return next(run.operations[name].category for run in sides[0] if name in run.operations)


def _median(operations: Sequence[Operation]) -> Sample:
    variances = [
        statistics.median_variance(_log(quartiles.p25), _log(quartiles.p75), operation.count)
        for operation in operations
        if (quartiles := operation.service_quartiles_us)
    ]
    return Sample([_log(operation.service_us.p50) for operation in operations], fmean(variances))


def _tail(of_each_run: Sequence[tuple[int, Stats | None]], percentile: str) -> Sample | None:
    """From each run's number of calls, and their times."""
    # A median of all operations has no quartiles on record, so its p90 shows the spread.
    beyond, neighbour, beyond_neighbour = _TAILS.get(percentile, (0.5, "p90", 0.1))
    values, variances = [], []
    for count, times in of_each_run:
        if not times or count * beyond < _CALLS_BEYOND:
            return None
        values.append(_log(times[percentile]))
        slope = (values[-1] - _log(times[neighbour])) / math.log(beyond_neighbour / beyond)
        variances.append(slope**2 * (1 - beyond) / (beyond * count))
    return Sample(values, fmean(variances))


def _pooled(calls_of_runs: Sequence[Sequence[float]]) -> Sample:
    logs = [_log(call) for calls in calls_of_runs for call in calls]
    lower, middle, upper = np.quantile(logs, [0.25, 0.5, 0.75]).tolist()
    upper = max(upper, lower + math.log(_LEAST_QUARTILE_RATIO))
    return Sample([middle], statistics.median_variance(lower, upper, len(logs)))


def _calls(run: Run, names: Sequence[str]) -> dict[str, Sequence[float]]:
    """The service times of some operations: from the run's log, if that is there and whole."""
    path = Path(run.folder, "latency.hlog")
    logged = hlog.read(path, names) if names and path.is_file() else {}
    calls: dict[str, Sequence[float]] = {}
    for name in names:
        calls[name] = logged.get(name, [])
        if len(calls[name]) != _count(run, name):
            calls[name] = _interpolated_calls(run.operations.get(name))
    return calls


def _interpolated_calls(operation: Operation | None) -> list[float]:
    """As many times as there were calls, between the recorded percentiles. Exact up to five."""
    if not (operation and operation.count and operation.service_quartiles_us):
        return []
    count, times = (
        operation.count,
        dict(operation.service_us) | dict(operation.service_quartiles_us),
    )
    by_rank = {math.ceil(count * p / 100): times[f"p{p}"] for p in (25, 50, 75, 90, 95, 99)}
    by_rank |= {1: times["min"], count: times["max"]}
    ranks = sorted(by_rank)
    logs = np.interp(np.arange(1, count + 1), ranks, [_log(by_rank[rank]) for rank in ranks])
    return [math.exp(value) for value in logs]
