"""How far two sets of repeats can tell a ratio."""

import math
import statistics
from collections.abc import Sequence
from functools import cache

import numpy as np

_STEPS = 20_000


def ratio(
    before: Sequence[float], after: Sequence[float], risk: float
) -> tuple[float, tuple[float, float] | None]:
    """Of the geometric means, with Student's interval on the logarithms where there are repeats.

    `risk` is the chance that the interval misses the true ratio.
    """
    sides = [[math.log(value) for value in side] for side in (before, after)]
    means = [statistics.fmean(side) for side in sides]
    shift, freedom = means[1] - means[0], len(before) + len(after) - 2
    if not freedom:
        return math.exp(shift), None
    squares = sum((x - mean) ** 2 for side, mean in zip(sides, means, strict=True) for x in side)
    error = math.sqrt(squares / freedom * (1 / len(before) + 1 / len(after)))
    margin = min(student(risk, freedom) * error, 50)
    return math.exp(shift), (math.exp(shift - margin), math.exp(shift + margin))


@cache
def student(risk: float, freedom: int) -> float:
    """The two-sided critical value. Where t = sqrt(n) tan x, x has a density of cos(x)^(n - 1)."""
    edges = np.linspace(0, math.pi / 2, _STEPS + 1)
    mass = np.cumsum([0, *np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)])
    return math.sqrt(freedom) * math.tan(float(np.interp((1 - risk) * mass[-1], mass, edges)))
