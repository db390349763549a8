"""Whether a run's throughput held one level, and if not, when and how far it moved."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SHORTEST_RUN_S = 5
FEWEST_CALLS = 200
_SHORTEST_SHIFT_S = 2
_MOST_STRETCHES = 240
_LEAST_GAP = 0.25
"""Between the two levels, as a share of the higher. Twice this is never called steady."""
_LEAST_EFFECT = 0.05
"""Of the shorter-lived level on the run's throughput."""
_LEAST_NOISE = 0.08
"""Of one second's count. A few seconds can agree more closely than that by chance."""
_CALLS_IN_A_BURST = 3
"""Calls come in groups, such as SNB's walks, so small counts vary more than Poisson's."""
_STANDARD_ERRORS = 5
_MEDIAN_STEP = 0.954
"""Between two draws of normal noise, in standard deviations."""


@dataclass(frozen=True)
class Shift:
    """From `start_s` to `end_s` the throughput was `ops_s`, and at other times `other_ops_s`."""

    start_s: int
    end_s: int
    ops_s: float
    other_ops_s: float


def judge(each_second: Sequence[int]) -> tuple[bool | None, Shift | None]:
    """Whether the run was steady (None if it cannot tell), and its shift if it was not.

    It finds the period that differs most from the rest. That is a shift if it is large, moves
    the run's throughput, and stands out from the noise between one second and the next.
    """
    if len(each_second) < SHORTEST_RUN_S or sum(each_second) < FEWEST_CALLS:
        return None, None
    step_s = math.ceil(len(each_second) / _MOST_STRETCHES)
    count = len(each_second) // step_s
    rates = np.array(each_second[: count * step_s], dtype=float).reshape(count, step_s).mean(axis=1)
    start, end = _most_different(rates, math.ceil(_SHORTEST_SHIFT_S / step_s))
    inside = np.zeros(count, dtype=bool)
    inside[start:end] = True
    level, other = float(rates[inside].mean()), float(rates[~inside].mean())
    gap, mean = abs(level - other), float(rates.mean())
    # The median step between neighbours counts neither a slow climb nor other dips as noise.
    steps = np.diff(rates)[inside[1:] == inside[:-1]]
    noise = max(
        float(np.median(np.abs(steps))) / _MEDIAN_STEP,
        _LEAST_NOISE * mean,
        math.sqrt(_CALLS_IN_A_BURST * mean / step_s),
    )
    alike = int((abs(rates - level) < abs(rates - other)).sum())  # A dip may come several times.
    size = gap / max(level, other, 1)
    if size < _LEAST_GAP or gap * min(alike, count - alike) / count < _LEAST_EFFECT * mean:
        return True, None
    if gap < _STANDARD_ERRORS * noise * math.sqrt(1 / (end - start) + 1 / (count - end + start)):
        return (True if size < 2 * _LEAST_GAP else None), None
    end_s = len(each_second) if end == count else end * step_s
    return False, Shift(start * step_s, end_s, round(level, 1), round(other, 1))


def _most_different(rates: NDArray[np.float64], least: int) -> tuple[int, int]:
    """The period that explains most of the variance. It begins after the first stretch, since a
    different beginning is the same as a different remainder."""
    count = len(rates)
    sums = np.concatenate([[0], np.cumsum(rates - rates.mean())])
    starts, ends = np.triu_indices(count + 1, least)
    allowed = (starts > 0) & (count - (ends - starts) >= least)
    starts, ends = starts[allowed], ends[allowed]
    lengths = ends - starts
    best = int(np.argmax((sums[ends] - sums[starts]) ** 2 / (lengths * (count - lengths))))
    return int(starts[best]), int(ends[best])
