"""HdrHistogram's interval log format, version 1.3, with one tag for each operation."""

import zlib
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
from hdrh.codec import HdrCookieException, HdrLengthException
from hdrh.histogram import HdrHistogram

from rowhop.results.latency import Histogram, Integers
from rowhop_core.errors import damaged_line


class IntervalLog:
    """hdrhistogram's own writer drops tags and fails on the start time, so this writes lines."""

    def __init__(self, path: Path, what: str, start_epoch_s: float) -> None:
        self._file = path.open("w", encoding="ascii")
        self._histogram = Histogram()
        started = datetime.fromtimestamp(start_epoch_s, UTC).isoformat(timespec="seconds")
        self._file.write(
            "#[Histogram log format version 1.3]\n"
            f"#[{what} in microseconds; Interval_Max is in milliseconds]\n"
            f"#[StartTime: {start_epoch_s:.3f} (seconds since epoch), {started}]\n"
            f"#[BaseTime: {start_epoch_s:.3f} (seconds since epoch)]\n"
            '"StartTimestamp","Interval_Length","Interval_Max","Interval_Compressed_Histogram"\n'
        )
        self.flush()

    def write(self, tag: str, start_s: float, length_s: float, values_us: Integers) -> None:
        self._histogram.record(values_us)
        max_ms = int(values_us.max()) / 1000
        encoded = self._histogram.encode()
        self._histogram.clear()
        self._file.write(f"Tag={quote(tag)},{start_s:.3f},{length_s:.3f},{max_ms:.3f},{encoded}\n")

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def read(path: Path, tags: Collection[str]) -> dict[str, list[int]]:
    """The values under some tags, to three digits. A last line that was cut short is left out."""
    values: dict[str, list[int]] = {tag: [] for tag in tags}
    with path.open(encoding="ascii", errors="replace") as file:
        for number, line in enumerate(file, start=1):
            tag = unquote(line.partition(",")[0].removeprefix("Tag="))
            if tag not in values or not line.endswith("\n"):
                continue
            try:
                histogram = HdrHistogram.decode(line.rpartition(",")[2].strip())
            except (ValueError, zlib.error, HdrCookieException, HdrLengthException):
                raise damaged_line(path, number, "it is not as rowhop wrote it") from None
            counts = np.ctypeslib.as_array(histogram.counts)
            for index in np.flatnonzero(counts).tolist():
                values[tag] += [histogram.get_value_from_index(index)] * int(counts[index])
    return values
