"""Random numbers that depend on a key alone, so that rows can be made in any order, anywhere."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rowhop_core.distributions import Floats, Integers

Keys: TypeAlias = NDArray[np.uint64]

_STEP = np.uint64(0x9E3779B97F4A7C15)


def root(seed: int, purpose: int) -> Keys:
    return derive(derive(np.array([seed % 2**64], np.uint64), 0), purpose)


def derive(keys: Keys, numbers: Integers | int) -> Keys:
    """That output of the SplitMix64 stream which starts at each key: 64 random bits, or a key."""
    mixed: Keys = keys + np.atleast_1d(numbers + 1).astype(np.uint64) * _STEP
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def spread(keys: Keys, counts: Integers) -> Keys:
    """So many derived keys for each key, all in a row."""
    firsts = (np.cumsum(counts) - counts).astype(np.uint64)
    return derive(np.repeat(keys - firsts * _STEP, counts), np.arange(counts.sum()))


def uniforms(keys: Keys) -> tuple[Floats, Floats]:
    """Two independent numbers from 0 up to 1 for each key."""
    halves = keys.astype("<u8", copy=False).view("<u4") * 2.0**-32
    return halves[0::2], halves[1::2]
