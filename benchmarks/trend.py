"""How often `rowhop trend` marks a shift in seeded series: python -m benchmarks.trend"""

from collections.abc import Callable, Sequence

import numpy as np

from rowhop.results import levels
from rowhop.results.trend import RISK

_NOISE = 0.03
_NEAR = 2
"""A mark within so many points of a planted shift has found it."""

CASES: dict[str, tuple[int, str, dict[int, float]]] = {
    "10 points, no shift": (10, "plain", {}),
    "50 points, no shift": (50, "plain", {}),
    "200 points, no shift": (200, "plain", {}),
    "50 points, no shift, outliers": (50, "outliers", {}),
    "50 points, no shift, wandering": (50, "wandering", {}),
    "10 points, 20% halfway": (10, "plain", {5: 0.8}),
    "50 points, 10% halfway": (50, "plain", {25: 0.9}),
    "50 points, 6% halfway": (50, "plain", {25: 0.94}),
    "50 points, 10% halfway, outliers": (50, "outliers", {25: 0.9}),
    "50 points, 10% halfway, wandering": (50, "wandering", {25: 0.9}),
    "50 points, 20% in the last two": (50, "plain", {48: 0.8}),
    "50 points, 20% for five, then back": (50, "plain", {20: 0.8, 25: 1.25}),
}
"""The length, the kind of noise, and by what the level is multiplied from each position on."""


def series(case: str, seed: int) -> list[float]:
    length, kind, shifts = CASES[case]
    random = np.random.default_rng(seed)
    logs = random.normal(0, _NOISE, length)
    if kind == "outliers":  # One result in twenty is 30% lower.
        logs += np.log(0.7) * (random.random(length) < 0.05)
    if kind == "wandering":  # Each result keeps half of the last one's deviation.
        for at in range(1, length):
            logs[at] = 0.5 * logs[at - 1] + 0.75**0.5 * logs[at]
    for start, factor in shifts.items():
        logs[start:] += np.log(factor)
    return [float(value) for value in 1000 * np.exp(logs)]


def shares(
    case: str,
    trials: int,
    detect: Callable[[list[float]], Sequence[int]] = lambda values: levels.starts(values, RISK),
) -> tuple[float, float]:
    """Of the series in which every shift was found, and of those with a false mark."""
    planted, found, false = CASES[case][2], 0, 0
    for seed in range(trials):
        marks = detect(series(case, seed))
        found += all(any(abs(mark - at) <= _NEAR for mark in marks) for at in planted)
        false += any(all(abs(mark - at) > _NEAR for at in planted) for mark in marks)
    return found / trials, false / trials


if __name__ == "__main__":
    for name in CASES:
        found_share, false_share = shares(name, 1000)
        shown = f"{found_share:.1%}" if CASES[name][2] else "-"
        print(f"{name:36} found {shown:>6}  false {false_share:5.1%}")
