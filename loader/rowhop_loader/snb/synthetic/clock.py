"""Simulated time, in milliseconds since 1970, and the ids that carry it."""

import numpy as np
from numpy.random import Generator

from rowhop_core.distributions import Integers, below

HOUR = 3_600_000
DAY = 24 * HOUR
MONTH = 30 * DAY
START = 1_262_304_000_000  # 2010-01-01
END = 1_356_998_400_000  # 2013-01-01. What would happen later is left out.
CUT = START + (END - START) * 9 // 10
"""What happens before this is in the tables, and the rest in the update streams."""
GAP = 10_000
"""The least time from an event to one that depends on it."""

_PERIOD = (END - START) // 18 + 1


def after(random: Generator, times: Integers) -> Integers:
    """For each time, a uniform one between it and the end."""
    return times + GAP + below(random, len(times), np.maximum(END - GAP - times, 0))


def ids(times: Integers, numbers: Integers) -> Integers:
    """As in Datagen, the high bits are a period of about two months, so ids roughly follow time."""
    return (times - START) // _PERIOD << 41 | numbers
