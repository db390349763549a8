"""Writes HdrHistogram's interval log format, version 1.3, with one tag for each operation."""

from datetime import UTC, datetime
from pathlib import Path

from rowhop.results.latency import Histogram, Integers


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
        self._file.write(f"Tag={tag},{start_s:.3f},{length_s:.3f},{max_ms:.3f},{encoded}\n")

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()
