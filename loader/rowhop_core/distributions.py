"""Seeded samplers and LinkBench's shuffler, an array at a time.

Everything is made from a generator's uniform numbers or raw bits, which stay the same from one
numpy release to the next. A reset regenerates the graph, and relies on that.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.random import PCG64, Generator
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Sampler: TypeAlias = Callable[[Generator, int], Integers]

_SUMMED_TERMS = 100_000


def generator(*seed: int) -> Generator:
    """An independent stream for each tuple of whole numbers."""
    # Every part takes two words, and the length counts, so that no two tuples give one seed.
    words = [word for part in seed for word in divmod(part % 2**64, 2**32)]
    return Generator(PCG64([len(seed), *words]))


def below(random: Generator, count: int, bound: Integers | int) -> Integers:
    """Uniform whole numbers from 0 up to, but not including, `bound`."""
    return (random.random(count) * bound).astype(np.int64)


def log_normal(one: Floats, other: Floats, median: float, sigma: float) -> Floats:
    """From two arrays of uniform numbers."""
    normal: Floats = np.sqrt(-2 * np.log1p(-one)) * np.cos(2 * np.pi * other)
    return np.rint(median * np.exp(sigma * normal))


class Zipf:
    """Ranks from 0 to n - 1, by the approximation of Gray et al. (1994), as LinkBench has it."""

    def __init__(self, n: int, shape: float) -> None:
        self._n, self._shape = n, shape
        rest = 1 - shape
        if n >= _SUMMED_TERMS and shape < 1:
            self._zeta = float(n**rest / rest + 0.58 - 1 / rest)
        else:
            terms = min(n, _SUMMED_TERMS)
            tail = ((n + 0.5) ** rest - (terms + 0.5) ** rest) / rest
            self._zeta = float((np.arange(1.0, terms + 1) ** -shape).sum() + tail)
        self._first_two = 1 + 2**-shape
        self._eta = (1 - (2 / n) ** rest) / (1 - self._first_two / self._zeta) if n > 2 else 0.0

    def ranks(self, uniform: Floats) -> Integers:
        base = np.maximum(self._eta * (uniform - 1) + 1, 1e-12)
        ranks = np.minimum(self._n * base ** (1 / (1 - self._shape)), self._n - 1).astype(np.int64)
        scaled = uniform * self._zeta
        ranks[scaled < self._first_two] = 1
        ranks[scaled < 1] = 0
        return ranks

    def chances(self, ranks: Integers) -> Floats:
        return np.asarray((ranks + 1.0) ** -self._shape / self._zeta)


@dataclass(frozen=True)
class Distribution:
    kind: Literal["uniform", "zipf", "geometric", "lognormal"]
    parameters: tuple[float, ...] = ()
    """Zipf's shape; the geometric's chance; the log-normal's median and sigma."""

    def sampler(self, low: int, high: int) -> Sampler:
        """Draws from `low` up to, but not including, `high`."""
        if self.kind == "zipf":
            zipf = Zipf(high - low, *self.parameters)
            return lambda random, count: low + zipf.ranks(random.random(count))
        if self.kind == "uniform":
            return lambda random, count: low + below(random, count, high - low)

        def clamped(random: Generator, count: int) -> Integers:
            if self.kind == "lognormal":
                values = log_normal(random.random(count), random.random(count), *self.parameters)
            else:
                # Rounded up as in LinkBench, so `low` itself all but never comes out.
                values = low + np.ceil(
                    np.log1p(-random.random(count)) / np.log1p(-self.parameters[0])
                )
            return np.clip(values, low, high - 1).astype(np.int64)

        return clamped


class Shuffler:
    """LinkBench's fixed permutation of 0 to n - 1: it rotates each residue class mod 1,024."""

    def __init__(self, n: int, seed: int) -> None:
        self._classes = min(1024, n)
        shortest, longer = divmod(n, self._classes)
        self._sizes = shortest + (np.arange(self._classes) < longer)
        self._turns = np.array(_java_random_ints(seed, shortest, self._classes))

    def shuffle(self, ranks: Integers) -> Integers:
        return self._rotate(ranks, 1)

    def unshuffle(self, offsets: Integers) -> Integers:
        return self._rotate(offsets, -1)

    def _rotate(self, values: Integers, direction: int) -> Integers:
        row, residue = np.divmod(values, self._classes)
        turned = (row + direction * self._turns[residue]) % self._sizes[residue]
        return np.asarray(residue + self._classes * turned)


def _java_random_ints(seed: int, bound: int, count: int) -> list[int]:
    """The sequence of java.util.Random.nextInt, which decides the hot ids of published runs."""
    multiplier = 0x5DEECE66D
    state = seed ^ multiplier
    whole_cycles = 2**31 - 2**31 % bound
    numbers: list[int] = []
    while len(numbers) < count:
        state = (state * multiplier + 11) % 2**48
        bits = state >> 17
        if bound.bit_count() == 1:
            numbers.append(bits * bound >> 31)
        elif bits < whole_cycles:
            numbers.append(bits % bound)
    return numbers
