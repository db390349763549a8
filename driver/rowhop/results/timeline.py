"""`timeline.csv`: one line for each second of a run, warm-up included, written as it goes."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rowhop.results.latency import Integers
from rowhop.results.tally import Interval
from rowhop_core.errors import damaged_line

NAME = "timeline.csv"
WARMUP, MEASURE = "warm-up", "measure"


class Second(NamedTuple):
    phase: str
    start_s: int
    length_s: float
    succeeded: int
    failed: int
    service_p50_us: int | None
    service_p99_us: int | None
    response_p99_us: int | None


def begin(folder: Path) -> None:
    (folder / NAME).write_text(",".join(Second._fields) + "\n", "ascii")


def append(folder: Path, phase: str, interval: Interval, *, scheduled: bool) -> None:
    service, response = interval.service_us, interval.response_us
    length_s = round(interval.elapsed_s - interval.start_s, 6)
    counts = len(service), len(interval.failures)
    times = _percentile(service, 50), _percentile(service, 99)
    response_p99 = _percentile(response, 99) if scheduled else None
    second = Second(phase, interval.start_s, length_s, *counts, *times, response_p99)
    with (folder / NAME).open("a", encoding="ascii", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(second)


def _percentile(values: Integers, percent: int) -> int | None:
    return int(np.percentile(values, percent, method="inverted_cdf")) if len(values) else None


def read(folder: Path) -> Iterator[Second]:
    """Yields nothing if the file is absent. A last line that a full disk cut short is left out."""
    path = folder / NAME
    if not path.exists():
        return
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, start=1):
            if number == 1 or not line.strip() or not line.endswith("\n"):
                continue
            try:
                [(phase, start, length, succeeded, failed, *rest)] = csv.reader([line])
                p50, p99, response = (int(value) if value else None for value in rest)
                counts = int(succeeded), int(failed)
                yield Second(phase, int(start), float(length), *counts, p50, p99, response)
            except ValueError:
                raise damaged_line(path, number, "it is not as rowhop wrote it") from None
