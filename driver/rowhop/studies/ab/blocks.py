"""From pairs of slices to changes with intervals.

Neighbouring pairs are summed into blocks, and the spread of the blocks' ratios gives the interval.
Within a block both sides had the same requests and the same machine, so neither adds to it.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from rowhop.results.latency import Integers
from rowhop.results.statistics import student
from rowhop.studies.ab.track import Work

BLOCKS = 30
THROUGHPUT_RISK, OPERATIONS_RISK = 0.02, 0.03
"""That the interval of throughput misses, and that the interval of any of the operations does."""
INSTANCE_NOISE = 0.005
"""Two sides that are made alike still differ by about this much for as long as they run, through
where their pages and processes lie in memory. No number of slices averages that out."""
_FEWEST_BLOCKS, _FEWEST_CALLS, _ENOUGH_CALLS = 4, 3, 10
_WORTHWHILE_WINDOW = 0.75
"""The least share of a slice in which all the clients should have been busy."""


@dataclass(frozen=True)
class Ratio:
    """B over A. The shift and the errors are natural logarithms."""

    before: float
    after: float
    error: float
    """The standard error that the blocks show."""
    blocks: int
    risk: float
    other_shift: float | None = None
    """Another estimate that is as credible, and that the interval must therefore allow for."""

    @property
    def shift(self) -> float:
        return math.log(self.after / self.before)

    @property
    def margin(self) -> float:
        return student(self.risk, self.blocks - 1) * math.hypot(self.error, INSTANCE_NOISE)

    @property
    def bounds(self) -> tuple[float, float]:
        shifts = [self.shift] if self.other_shift is None else [self.shift, self.other_shift]
        return min(shifts) - self.margin, max(shifts) + self.margin

    def times_as_long(self, margin: float) -> float:
        """The measuring time that would narrow the interval to that, as a multiple of its own."""
        room = (margin / student(self.risk, BLOCKS - 1)) ** 2 - INSTANCE_NOISE**2
        return self.error**2 / room if room > 0 else math.inf


class Blocks:
    """It keeps pieces of a second or less, so that a comparison that ends early has blocks too."""

    def __init__(self, duration_s: float) -> None:
        self.pairs = 0
        self._piece_s, self._elapsed_s = min(duration_s / BLOCKS, 1.0), 0.0
        self._sums = [np.zeros((2, 2))]
        """For each piece and side, the calls and the seconds."""
        self._lengths_s = np.zeros(2)
        self._waiting: defaultdict[str, tuple[list[Integers], list[Integers]]]
        self._waiting = defaultdict(lambda: ([], []))
        """By operation and side, the times that are in no median yet."""
        self._last_median_s: dict[str, float] = {}
        self._medians: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)

    def add(self, pair: Sequence[Work]) -> None:
        self.pairs += 1
        for side, work in enumerate(pair):
            self._sums[-1][side] += work.calls, work.window_s
            self._elapsed_s += work.length_s
            self._lengths_s[side] += work.length_s
            for name, times in work.service_ns.items():
                self._waiting[name][side].append(times)
        if self._elapsed_s >= len(self._sums) * self._piece_s:
            self._sums.append(np.zeros((2, 2)))
        self._close_medians()

    @property
    def is_rough(self) -> bool:
        """Whether long calls outlasted the slices so far that a throughput is too high."""
        windows_s = np.sum(self._sums, axis=0)[:, 1]
        return bool((windows_s < _WORTHWHILE_WINDOW * self._lengths_s).any())

    def throughput(self) -> Ratio | None:
        """Of the totals, so that a stall counts in full. Its error is the jackknife's."""
        pieces = [piece for piece in self._sums if piece.all()]
        if len(pieces) < _FEWEST_BLOCKS:
            return None
        sums = np.array([block.sum(axis=0) for block in _blocks(np.array(pieces))])
        count = len(sums)
        totals = sums.sum(axis=0)
        rates = (totals - sums)[:, :, 0] / (totals - sums)[:, :, 1]
        error = float(np.std(np.log(rates[:, 1] / rates[:, 0]))) * math.sqrt(count - 1)
        before, after = (totals[:, 0] / totals[:, 1]).tolist()
        # Whole slices have the same tasks. They understate a throughput, as some clients idle.
        whole = math.log(self._lengths_s[0] / self._lengths_s[1]) if self.is_rough else None
        return Ratio(before, after, error, count, THROUGHPUT_RISK, whole)

    def medians(self) -> dict[str, Ratio]:
        """In microseconds: the geometric means of the slices' medians."""
        enough = {
            name: [block.mean(axis=0).tolist() for block in _blocks(np.array(logs))]
            for name, logs in self._medians.items()
            if len(logs) >= _FEWEST_BLOCKS
        }
        return {
            name: Ratio(
                math.exp(fmean(a for a, _ in logs)),
                math.exp(fmean(b for _, b in logs)),
                float(np.std([b - a for a, b in logs], ddof=1)) / math.sqrt(len(logs)),
                len(logs),
                OPERATIONS_RISK / len(enough),
            )
            for name, logs in enough.items()
        }

    def _close_medians(self) -> None:
        """The calls of a rare operation wait until there are enough for a median."""
        for name, sides in list(self._waiting.items()):
            is_due = self._elapsed_s - self._last_median_s.get(name, 0) >= self._piece_s
            wanted = _FEWEST_CALLS if is_due else _ENOUGH_CALLS
            if all(sum(map(len, parts)) >= wanted for parts in sides):
                self._last_median_s[name] = self._elapsed_s
                a, b = (_log_median_us(np.concatenate(parts)) for parts in sides)
                self._medians[name].append((a, b))
                del self._waiting[name]


def _log_median_us(times_ns: Integers) -> float:
    """After Harrell and Davis: each call counts by its chance of lying at the true median.

    Of a few calls, that varies less than the middle one does.
    """
    ranks = (np.arange(len(times_ns)) + 0.5) / len(times_ns)
    weights = (4 * ranks * (1 - ranks)) ** ((len(times_ns) - 1) / 2)
    return float(np.log(np.sort(times_ns).clip(1) / 1000) @ weights / weights.sum())


def _blocks(pieces: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    return np.array_split(pieces, min(BLOCKS, len(pieces)))
