"""A latency distribution: an HdrHistogram, exact extremes and mean, and LinkBench's buckets."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from hdrh.histogram import HdrHistogram
from numpy.typing import NDArray

from rowhop.results.run import Quartiles, Stats, Timings

Integers: TypeAlias = NDArray[np.int64]

HIGHEST_US = 3_600_000_000
PERCENTILES = {"p50": "50", "p90": "90", "p95": "95", "p99": "99", "p999": "99.9"}
BUCKET_PERCENTILES = (25, 50, 75, 95, 99)
SAMPLES_BEYOND = 10
"""A percentile is flagged unless about this many samples lie above it."""

_CURVE = [f"{100 - 100 / 10 ** (step / 6):.6f}" for step in range(37)]

# The lower bounds of LinkBench's 128 buckets, then the upper bound that it prints for the last.
_BUCKETS_US = np.array(
    [
        *range(0, 1_000, 100),
        *range(1_000, 100_000, 1_000),
        *range(100_000, 1_000_000, 100_000),
        *range(1_000_000, 10_000_001, 1_000_000),
        100_000_000,
    ]
)


class Histogram:
    """An HdrHistogram of microseconds to three significant digits, filled an array at a time."""

    def __init__(self) -> None:
        self._hdr = HdrHistogram(1, HIGHEST_US, 3)
        # The library's own counts. Recording one value at a time costs 100 times as much.
        self._counts: Integers = np.frombuffer(self._hdr.counts, dtype=np.int64)

    def record(self, values_us: Integers) -> None:
        """Values beyond the range count as its highest."""
        if not len(values_us):
            return
        values_us = np.minimum(values_us, HIGHEST_US)
        half = self._hdr.sub_bucket_half_count_magnitude
        _, bits = np.frexp(values_us | self._hdr.sub_bucket_mask)
        bucket = bits.astype(np.int64) - (half + 1)
        index = (bucket << half) + (values_us >> bucket)
        np.add.at(self._counts, index, 1)
        self._hdr.total_count += len(values_us)
        self._hdr.max_value = max(self._hdr.max_value, int(values_us.max()))

    def percentile(self, percent: str) -> int:
        """The least value that this share of the samples does not exceed."""
        return self.percentiles([percent])[0]

    def percentiles(self, percents: Sequence[str]) -> list[int]:
        hdr = self._hdr
        ranks = [max(1, math.ceil(Fraction(p) * hdr.total_count / 100)) for p in percents]
        indexes = np.searchsorted(np.cumsum(self._counts), ranks).tolist()
        return [int(hdr.get_highest_equivalent_value(hdr.get_value_from_index(i))) for i in indexes]

    def encode(self) -> str:
        return str(self._hdr.encode().decode())

    def clear(self) -> None:
        self._counts[: self._hdr.get_counts_array_index(self._hdr.max_value) + 1] = 0
        self._hdr.total_count = self._hdr.max_value = 0


class Latency:
    def __init__(self) -> None:
        self.count = 0
        self.beyond_range = 0
        self._histogram = Histogram()
        self._buckets = np.zeros(len(_BUCKETS_US) - 1, dtype=np.int64)
        self._sum_us = self._max_us = 0
        self._min_us = 2**63
        self._squares = 0.0

    def record(self, values_us: Integers) -> None:
        if not len(values_us):
            return
        self.count += len(values_us)
        self.beyond_range += int((values_us > HIGHEST_US).sum())
        self._sum_us += int(values_us.sum())
        self._squares += float(np.square(values_us, dtype=float).sum())
        self._min_us = min(self._min_us, int(values_us.min()))
        self._max_us = max(self._max_us, int(values_us.max()))
        self._histogram.record(values_us)
        np.add.at(self._buckets, np.searchsorted(_BUCKETS_US[1:-1], values_us, side="right"), 1)

    def stats(self) -> Stats:
        if not self.count:
            return Stats.model_validate(dict.fromkeys(Stats.model_fields))
        percentiles = {name: self.percentile(percent) for name, percent in PERCENTILES.items()}
        mean = round(self._sum_us / self.count, 1)
        return Stats(min=self._min_us, mean=mean, max=self._max_us, **percentiles)

    def deviation(self) -> float | None:
        """The standard deviation."""
        if not self.count:
            return None
        mean = self._sum_us / self.count
        return round(math.sqrt(max(0.0, self._squares / self.count - mean**2)), 1)

    def curve(self) -> list[tuple[float, int | float]]:
        """Percentiles and their values, as far as a sample lies above each."""
        shares = [p for p in _CURVE if self.count * (100 - Fraction(p)) >= 100]
        values = self._histogram.percentiles(shares)
        return [(float(p), min(v, self._max_us)) for p, v in zip(shares, values, strict=True)]

    def timings(self) -> Timings:
        """The figures of LinkBench's lines."""
        quartiles = Quartiles(p25=self.percentile("25"), p75=self.percentile("75"))
        return Timings(
            count=self.count,
            service_us=self.stats(),
            service_quartiles_us=quartiles if self.count else None,
            service_buckets_ms=self.buckets_ms(),
        )

    def thin_percentiles(self) -> list[str]:
        """The percentiles that rest on too few samples."""
        return [
            name
            for name, percent in PERCENTILES.items()
            if self.count * (100 - Fraction(percent)) < SAMPLES_BEYOND * 100
        ]

    def buckets_ms(self) -> dict[str, list[float]] | None:
        """The bucket that holds each percentile, by LinkBench's rule but never of rank 0."""
        if not self.count:
            return None
        running = np.cumsum(self._buckets)
        bounds = {}
        for percent in BUCKET_PERCENTILES:
            at = int(np.searchsorted(running, max(1, percent * self.count // 100)))
            bounds[f"p{percent}"] = [int(edge) / 1000 for edge in _BUCKETS_US[at : at + 2]]
        return bounds

    def percentile(self, percent: str) -> int:
        value = self._histogram.percentile(percent)
        # Past the histogram's range, the true maximum is the only bound that is known.
        return self._max_us if value >= HIGHEST_US else min(value, self._max_us)
