"""Where a series of results moved from one level to another."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rowhop.results.statistics import student

Logs: TypeAlias = NDArray[np.float64]

FEWEST_POINTS = 5
SHORTEST_LEVEL = 2
LEAST_SHIFT = 0.05
_LEAST_NOISE = 0.01
"""A few results can agree more closely than this by chance."""
_MEDIAN_STEP = 0.954
"""Between two draws of normal noise, in standard deviations."""
_OUTLIER = 4
"""Standard deviations from its neighbours."""
_MOST_CORRELATION = 0.8


def starts(values: Sequence[float], risk: float) -> list[int]:
    """The positions at which a new level begins. The values are above zero.

    `risk` is about the chance that a series with one level gets any.
    """
    if len(values) < FEWEST_POINTS:
        return []
    logs = np.log(values)
    noise = max(float(np.median(np.abs(np.diff(logs)))) / _MEDIAN_STEP, _LEAST_NOISE)
    logs = _without_outliers(logs, noise)
    cuts = _best_partition(logs, penalty=2 * math.log(len(logs)) * noise**2)
    while cuts:
        strengths = _strengths(logs, cuts, risk)
        if min(strengths) >= 1:
            break
        del cuts[int(np.argmin(strengths))]
        for number in range(len(cuts)):  # The others may now fit better elsewhere.
            start, _, end = [0, *cuts, len(logs)][number : number + 3]
            cuts[number] = start + _best_cut(logs[start:end])
    return cuts


def _without_outliers(logs: Logs, noise: float) -> Logs:
    """One or two odd results take the median of five neighbouring ones; at an end, of three."""
    middles = np.median(np.lib.stride_tricks.sliding_window_view(logs, 5), axis=1)
    middles = np.pad(middles, 2, constant_values=(np.median(logs[:3]), np.median(logs[-3:])))
    return np.where(np.abs(logs - middles) > _OUTLIER * noise, middles, logs)


def _best_partition(logs: Logs, penalty: float) -> list[int]:
    """The cuts that leave the least sum of squares, counting `penalty` for each."""
    sums = np.concatenate([[0], np.cumsum(logs - logs.mean())])
    gains, previous = np.full(len(sums), -math.inf), np.zeros(len(sums), dtype=int)
    gains[0] = 0
    for end in range(SHORTEST_LEVEL, len(sums)):
        first = np.arange(end - SHORTEST_LEVEL + 1)
        with_last_level = gains[first] + (sums[end] - sums[first]) ** 2 / (end - first) - penalty
        previous[end], gains[end] = np.argmax(with_last_level), with_last_level.max()
    cuts, cut = list[int](), len(logs)
    while cut := int(previous[cut]):
        cuts.insert(0, cut)
    return cuts


def _best_cut(logs: Logs) -> int:
    cuts = np.arange(SHORTEST_LEVEL, len(logs) - SHORTEST_LEVEL + 1)
    sums = np.cumsum(logs - logs.mean())[cuts - 1]
    return int(cuts[np.argmax(sums**2 / (cuts * (len(logs) - cuts)))])


def _strengths(logs: Logs, cuts: Sequence[int], risk: float) -> list[float]:
    """For each cut, its step as a share of the least step that counts, by Student's t."""
    levels = np.split(logs, cuts)
    rest = np.concatenate([level - level.mean() for level in levels])
    freedom, squares = len(logs) - len(levels), float(rest @ rest)
    variance = max(squares / freedom, _LEAST_NOISE**2)
    # Where the machine's speed wanders, neighbours are alike, and a mean of them is less sure.
    alike = min(max(float(rest[1:] @ rest[:-1]) / (squares or 1), 0), _MOST_CORRELATION)
    variance *= (1 + alike) / (1 - alike)
    # Each cut was the best of about as many places as there are results.
    critical = student(risk / len(logs), freedom)
    return [
        abs(float(after.mean() - before.mean()))
        / max(
            critical * math.sqrt(variance * (1 / len(before) + 1 / len(after))),
            math.log1p(LEAST_SHIFT),
        )
        for before, after in pairwise(levels)
    ]
