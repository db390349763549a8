"""Statistics of one client's calls between two of LinkBench's periodic lines, in bounded memory."""

import numpy as np
from numpy.random import Generator

from rowhop.results.latency import Integers

FIGURES = ("mean", "min", "25%", "50%", "75%", "90%", "95%", "99%", "max")


class Reservoir:
    """Keeps a uniform sample for the percentiles. Mean, minimum and maximum cover every value."""

    def __init__(self, capacity: int, random: Generator) -> None:
        self._capacity, self._random = capacity, random
        self.total = self.errors = 0
        self.clear()

    def clear(self) -> None:
        """Start a new interval; `total` and `errors` run on."""
        self.count = self._sum = self._max = 0
        self._min = 2**63
        self._kept: Integers = np.empty(0, dtype=np.int64)

    @property
    def samples(self) -> int:
        return len(self._kept)

    def add(self, values: Integers) -> None:
        free = self._capacity - self.samples
        if free:
            self._kept = np.concatenate([self._kept, values[:free]])
        if len(values) > free:
            # The n-th value takes a random place with the chance capacity / n.
            places = self._random.integers(self.count + 1 + np.arange(free, len(values)))
            taken = places < self._capacity
            self._kept[places[taken]] = values[free:][taken]
        self.count += len(values)
        self.total += len(values)
        self._sum += int(values.sum())
        self._min, self._max = min(self._min, int(values.min())), max(self._max, int(values.max()))

    def figures(self) -> list[float]:
        """In the order of `FIGURES`, at LinkBench's ranks; none without samples."""
        if not (n := self.samples):
            return []
        ranks = [n // 4, n // 2, *(n - 1 - n // part for part in (4, 10, 20, 100))]
        return [self._sum / self.count, self._min, *np.sort(self._kept)[ranks].tolist(), self._max]
