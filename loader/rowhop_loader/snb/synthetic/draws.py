"""Random choices and ragged lists, an array at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rowhop_core.distributions import Floats, Integers, below

_STRIDE = 1_000_003  # A prime above any list's length.


class Weighted:
    """Draws positions in proportion to their weights."""

    def __init__(self, weights: Floats) -> None:
        self._bounds = np.cumsum(weights)[:-1] / weights.sum()

    def draw(self, random: Generator, count: int) -> Integers:
        return np.searchsorted(self._bounds, random.random(count))


def falling(count: int, shape: float, head: float) -> Weighted:
    """A power law. The larger `head`, the less its first few positions stand out."""
    return Weighted((np.arange(count) + head) ** -shape)


def rounded(random: Generator, means: Floats) -> Integers:
    """Whole numbers with these means."""
    return (means + random.random(len(means))).astype(np.int64)


def skewed(random: Generator, count: int, bound: int, power: float) -> Integers:
    """From 0 up to `bound`, with a mean of `bound / (power + 1)`."""
    return (bound * random.random(count) ** power).astype(np.int64)


def hashed(seed: int, first: Integers, second: Integers) -> Floats:
    """A uniform number for each pair, on which all processes agree without talking."""
    bits = np.full(len(first), seed % 2**64, dtype=np.uint64)
    for part in (first, second, first):
        bits = (bits ^ bits >> np.uint64(31)) + part.astype(np.uint64) + np.uint64(1)
        bits *= np.uint64(0x9E3779B97F4A7C15)
    return (bits >> np.uint64(11)) / 2.0**53


def spread(counts: Integers) -> tuple[Integers, Integers]:
    """For lists of these lengths laid end to end: each item's list, and its place in that."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def some_of(random: Generator, counts: Integers, sizes: Integers) -> tuple[Integers, Integers]:
    """For each list, so many different places below its size; as list numbers and places."""
    owner, step = spread(np.minimum(counts, sizes))
    return owner, (below(random, len(sizes), sizes)[owner] + step * _STRIDE) % sizes[owner]


@dataclass(frozen=True)
class Lists:
    """A list of whole numbers for each owner."""

    starts: Integers
    items: Integers

    @staticmethod
    def distinct(count: int, owners: Integers, items: Integers) -> "Lists":
        pairs = np.unique(owners << 32 | items)
        return Lists(np.searchsorted(pairs >> 32, np.arange(count + 1)), pairs & 0xFFFFFFFF)

    @property
    def sizes(self) -> Integers:
        return np.diff(self.starts)

    @property
    def owners(self) -> Integers:
        return np.repeat(np.arange(len(self.starts) - 1), self.sizes)

    def one_of(self, random: Generator, owners: Integers) -> Integers:
        """An item from the list of each of these owners, none of which may be empty."""
        places: Integers = self.starts[owners] + below(random, len(owners), self.sizes[owners])
        return self.items[places]
