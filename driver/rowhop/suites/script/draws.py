"""A script's random functions, with the distributions that pgbench's manual defines.

The generator's state is one number among the client's variables. So whatever restores those for
a retry also repeats the random values.
"""

import math
from statistics import NormalDist

from rowhop.suites.script.scrambling import SPLITMIX_STEP, splitmix
from rowhop.suites.script.values import HIGHEST, MASK, ScriptError, Variables

STATE = "random state"
"""No script can name this variable."""
_NORMAL = NormalDist()


def size_of(low: int, high: int) -> int:
    if low > high:
        raise ScriptError(f"the random range from {low} to {high} is empty")
    if high - low >= HIGHEST:
        raise ScriptError(f"the random range from {low} to {high} is too large")
    return high - low + 1


def uniform(variables: Variables, size: int) -> int:
    """Like the other distributions, it gives a number from 0 to `size` - 1."""
    if size >> 32:  # With only 64 bits, some numbers would come up more often than others.
        return (_bits(variables) << 64 | _bits(variables)) * size >> 128
    return _bits(variables) * size >> 64


def exponential(variables: Variables, size: int, steepness: float) -> int:
    if not steepness > 0:
        raise ScriptError(f"random_exponential needs a parameter above zero, not {steepness}")
    share = -math.log1p(_chance(variables) * math.expm1(-steepness)) / steepness
    return min(size - 1, int(share * size))


def gaussian(variables: Variables, size: int, deviations: float) -> int:
    if not deviations >= 2:
        raise ScriptError(f"random_gaussian needs a parameter of at least 2, not {deviations}")
    tail = _NORMAL.cdf(-deviations)
    point = _NORMAL.inv_cdf(tail + _chance(variables) * (1 - 2 * tail))
    return min(size - 1, int((1 + point / deviations) / 2 * size))


def zipfian(variables: Variables, size: int, skew: float) -> int:
    """By rejection from a Pareto distribution that is cut at `size`, so few draws are lost."""
    if not 1.001 <= skew <= 1000:
        raise ScriptError(f"random_zipfian needs a parameter from 1.001 to 1000, not {skew}")
    power = 1 - skew

    def excess(rank: int) -> float:
        """The Pareto distribution's weight of this rank, over the wanted one."""
        return -rank * math.expm1(power * math.log1p(1 / rank))

    cut, least = math.expm1(power * math.log1p(size)), excess(1)
    while True:
        rank = min(size, int(math.exp(math.log1p(_chance(variables) * cut) / power)))
        if _chance(variables) * excess(rank) <= least:
            return rank - 1


def _bits(variables: Variables) -> int:
    state = variables[STATE]
    assert type(state) is int
    variables[STATE] = state = state + SPLITMIX_STEP & MASK
    return splitmix(state)


def _chance(variables: Variables) -> float:
    """Above 0 and below 1."""
    return (_bits(variables) >> 11 | 1) * 2.0**-53
