"""Works out before a run how fast simulated time must pass, and whether the stream will last."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rowhop.config.models import HIGHEST_RATE
from rowhop.workloads.snb import updates
from rowhop.workloads.snb.schedule import Read, Schedule
from rowhop_loader.errors import InputError


class StreamTooShortError(InputError):
    def __init__(self, highest_rate: float, message: str) -> None:
        super().__init__(message)
        self.highest_rate = highest_rate


@dataclass(frozen=True)
class Forecast:
    """Counts operations without running them. A complex read counts with its mean walk."""

    schedule: Schedule
    ops_per_read: float
    stream_ms: int | None
    """The simulated time from the first update to the last; None if no insert is selected."""

    def tcr_for(self, rate: float, seconds: float) -> float:
        """The compression that offers this rate for so long, by the stream's real density."""
        wanted, per_ms = rate * seconds, self._read_ops_per_ms
        if self.stream_ms is None:
            return seconds * 1000 * per_ms / wanted
        count = elapsed_ms = 0
        for count, update in enumerate(self.schedule.updates()):
            elapsed_ms = update.time_ms - self.schedule.start_ms
            if count + elapsed_ms * per_ms >= wanted:
                if per_ms:
                    elapsed_ms = min(elapsed_ms, math.ceil((wanted - count + 1) / per_ms))
                return seconds * 1000 / max(elapsed_ms, 1)
        held = count + elapsed_ms * per_ms
        raise StreamTooShortError(
            held / seconds,
            f"The update stream will not last: it holds about {held:,.0f} operations with its "
            f"reads, which is {_down(held / rate)} s at {rate:g} ops/s, but warm-up and duration "
            f"come to {seconds:g} s. Shorten the run, lower --rate to {_down(held / seconds)}, or "
            "use a longer stream.",
        )

    def offered_rate(self, tcr: float, warmup_s: float, duration_s: float) -> float:
        """Operations a second in the measured phase; raises if the stream ends before it does."""
        seconds = warmup_s + duration_s
        begin_ms, end_ms = warmup_s * 1000 / tcr, seconds * 1000 / tcr
        if self.stream_ms is not None and round(end_ms) > self.stream_ms:
            raise InputError(
                f"The update stream will not last: at --tcr {tcr:g} it ends after "
                f"{_down(self.stream_ms * tcr / 1000)} s, but warm-up and duration come to "
                f"{seconds:g} s. Shorten the run, raise --tcr, or use a longer stream."
            )
        count = (end_ms - begin_ms) * self._read_ops_per_ms
        for update in self.schedule.updates():
            elapsed_ms = update.time_ms - self.schedule.start_ms
            if elapsed_ms >= end_ms:
                break
            count += elapsed_ms >= begin_ms
        if count / duration_s > HIGHEST_RATE * 1.01:
            raise InputError(f"--tcr {tcr:g} offers more than {HIGHEST_RATE:,} ops/s. Raise it.")
        return count / duration_s

    def phases_of(self, counts: Sequence[int]) -> list[tuple[int, int]]:
        """For phases of so many operations in a row, the tasks and the simulated time of each."""
        slots, phases, now_ms = iter(self.schedule), [], self.schedule.start_ms
        for wanted in counts:
            tasks, operations, began_ms = 0, 0.0, now_ms
            while operations < wanted:
                if (slot := next(slots, None)) is None:
                    raise InputError(
                        f"The update stream will not last: it holds about "
                        f"{self.whole_stream()[1]:,.0f} operations with its reads, but warm-up and "
                        f"run come to {sum(counts):,}. Ask for fewer, or use a longer stream."
                    )
                operations += self.ops_per_read if isinstance(slot, Read) else 1
                tasks, now_ms = tasks + 1, slot.time_ms
            phases.append((tasks, now_ms - began_ms))
        return phases

    def whole_stream(self) -> tuple[int, float]:
        """About how many tasks, and how many operations, there are until the stream ends."""
        assert self.stream_ms is not None
        if len(self.schedule.inserts) == 8:
            inserts = updates.count_lines(self.schedule.stream_files)
        else:
            inserts = sum(1 for _ in self.schedule.updates())
        reads = self.stream_ms * self.schedule.reads_per_ms()
        return inserts + int(reads), inserts + reads * self.ops_per_read

    @property
    def _read_ops_per_ms(self) -> float:
        return self.schedule.reads_per_ms() * self.ops_per_read


def _down(value: float) -> str:
    """Three digits, rounded down, so that the figure works when it is typed back."""
    if value <= 0:
        return "0"
    unit = 10 ** (math.floor(math.log10(value)) - 2)
    return f"{math.floor(value / unit) * unit:.10g}"
