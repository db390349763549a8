"""Works out before a run how fast simulated time must pass, and whether the stream will last."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from rowhop.config.models import FOREVER_S, HIGHEST_RATE, RunOptions
from rowhop.suites.snb.options import SnbOptions
from rowhop.suites.snb.workload import updates
from rowhop.suites.snb.workload.counting import Position, ScheduleCounter, first_true
from rowhop.suites.snb.workload.schedule import due_us
from rowhop_core.errors import InputError

_SPEED_STEP = 1.25
_HALVINGS = 45
_LONGEST_IDLE_S = 60


class StreamTooShortError(InputError):
    def __init__(self, highest_rate: float, message: str) -> None:
        super().__init__(message)
        self.highest_rate = highest_rate


@dataclass(frozen=True)
class Offer:
    """What the schedule puts into the measured phase, if the warm-up keeps up with it."""

    begin: Position
    end: Position
    operations: int
    seconds: float

    @property
    def ops_s(self) -> float:
        return self.operations / self.seconds


class Forecast:
    """Predicts a run's phases. As in the engine, a phase's clock starts at its first task."""

    def __init__(
        self, counter: ScheduleCounter, stream_ms: int | None, run: RunOptions, options: SnbOptions
    ) -> None:
        """`stream_ms` runs from the first update to the last; None if no insert is selected."""
        self._counter, self._stream_ms, self._run, self._options = counter, stream_ms, run, options
        self._seconds = run.warmup_s + run.duration_s
        # At this compression the whole run is half a simulated ms, so each phase has one instant.
        self._slowest_tcr = self._seconds * 2000
        self._start = counter.skip_empty(counter.before(0))
        if self._start.next_ms is None:
            raise InputError(
                "The update streams hold none of the selected inserts. Choose others with --only."
            )
        self._first_ms = self._start.next_ms
        if options.operations:
            self._warmed, self._warmed_ms = self._after(self._start, options.warmup_operations or 0)
            self._done, self._done_ms = self._after(self._warmed, options.operations)

    def counted_tasks(self) -> tuple[int, int]:
        """With `--operations`, the tasks of the warm-up and of the measured phase."""
        return self._warmed.tasks - self._start.tasks, self._done.tasks - self._warmed.tasks

    def whole_stream(self) -> tuple[int, int]:
        """About how many tasks, and how many operations, there are until the stream ends."""
        assert self._stream_ms is not None
        schedule = self._counter.schedule
        if len(schedule.inserts) == 8:
            inserts = updates.count_lines(schedule.stream_files)
            end = Position(inserts, self._counter.reads_before(self._stream_ms), None)
        else:
            end = self._counter.before(self._stream_ms + 1)
        return end.tasks, self._counter.operations(end)

    def offer(self, tcr: float) -> Offer:
        counter, run = self._counter, self._run
        if self._options.operations:
            begin = self._warmed
        else:
            begin = counter.before(_phase_end_ms(self._first_ms, run.warmup_s, tcr))
        begin = counter.skip_empty(begin)
        if begin.next_ms is None:
            return Offer(begin, begin, 0, run.duration_s)
        end_ms = _phase_end_ms(begin.next_ms, run.duration_s, tcr)
        if self._options.operations and self._done_ms < end_ms:
            end, length_ms = self._done, self._done_ms - begin.next_ms
            if not length_ms:  # Tasks of a single instant get the time until the next.
                next_ms = counter.before(self._done_ms + 1).next_ms
                length_ms = next_ms - self._done_ms if next_ms else 1
        else:
            end, last_ms = counter.before(end_ms), counter.end_before(end_ms)
            length_ms = last_ms - begin.next_ms if last_ms else 0
        operations = max(0, counter.operations(end) - counter.operations(begin))
        return Offer(begin, end, operations, length_ms * tcr / 1000 or run.duration_s)

    def tcr_for(self, rate: float) -> float:
        """The compression at which the measured phase comes nearest to this rate."""
        setting, options, duration_s = f"--rate {rate:g}", self._options, self._run.duration_s
        if options.operations:
            warmup_s = (options.warmup_operations or 0) / rate
            self._check_length(setting, "Raise", warmup_s, options.operations / rate)
        if rate * duration_s < 1:
            raise InputError(
                f"{setting} offers less than one operation in the {duration_s:g} s that are "
                "measured. Raise the rate or the duration."
            )
        # The tasks of a single instant may exceed the rate already.
        wanted = max(rate, math.nextafter(self.offer(self._slowest_tcr).ops_s, math.inf))
        slow, fast = self._bracket(rate, wanted)
        wanted = min(wanted, self.offer(fast).ops_s)
        below, above = _edge(slow, fast, lambda tcr: self.offer(tcr).ops_s < wanted)
        near, far = min(
            (below, slow), (above, fast), key=lambda side: abs(self.offer(side[0]).ops_s - rate)
        )
        # A range of compressions gives the same tasks. At its edges, one of them is due just as
        # a phase ends, and chance would decide whether it runs.
        chosen = self.offer(near)
        other_edge, _ = _edge(near, far, lambda tcr: self.offer(tcr) == chosen)
        return (near + other_edge) / 2

    def check_tcr(self, tcr: float) -> None:
        """Refuse a compression that outruns the stream or any server, or leaves the run idle."""
        setting, duration_s = f"--tcr {tcr:g}{self._origin('tcr')}", self._run.duration_s
        counted = bool(self._options.operations)
        if counted:
            warmup_s = (self._warmed_ms - self._first_ms) * tcr / 1000
            measured_s = (self._done_ms - (self._warmed.next_ms or 0)) * tcr / 1000
            self._check_length(setting, "Lower", warmup_s, measured_s)
        elif self._stream_ms is not None and round(self._seconds * 1000 / tcr) > self._stream_ms:
            raise InputError(
                f"The update stream will not last: at {setting} it ends after "
                f"{_down(self._stream_ms * tcr / 1000)} s, but warm-up and duration come to "
                f"{self._seconds:g} s. Shorten the run, raise --tcr, or use a longer stream."
            )
        offer = self.offer(tcr)
        if not counted and offer.operations / duration_s > HIGHEST_RATE * 1.01:
            raise InputError(f"{setting} offers more than {HIGHEST_RATE:,} ops/s. Raise it.")
        if offer.begin.next_ms is None:
            raise InputError(
                f"At {setting}, the warm-up uses up the selected inserts, and leaves nothing to "
                "measure. Shorten the warm-up, or raise --tcr."
            )
        second_ms = self._counter.before(offer.begin.next_ms + 1).next_ms
        idle_s = (second_ms - offer.begin.next_ms) * tcr / 1000 if second_ms else 0
        finished = counted and offer.end == self._done
        if idle_s > max(duration_s, _LONGEST_IDLE_S) and not finished:
            raise InputError(
                f"At {setting}, the run has nothing to do after its first instant: the next "
                f"operation is due {idle_s:.3g} s later, and it measures for {duration_s:g} s. "
                "Lower --tcr, or give --rate."
            )

    def _check_length(self, setting: str, remedy: str, warmup_s: float, measured_s: float) -> None:
        """Refuse endless counted phases. --duration cuts the measured one, but not the warm-up."""
        if warmup_s > FOREVER_S or min(measured_s, self._run.duration_s) >= FOREVER_S:
            raise InputError(
                f"At {setting}, so many operations take more than {FOREVER_S // 86_400} days. "
                f"{remedy} that setting, or ask for fewer."
            )

    def _bracket(self, rate: float, wanted: float) -> tuple[float, float]:
        """A compression that offers less than `wanted`, if any does, and one that reaches it."""
        slow = self._slowest_tcr
        while True:
            fast = slow / _SPEED_STEP
            if not self._options.operations:
                end_ms = self._counter.end_before(self._seconds * 1000 / fast)
                if end_ms is not None:
                    return slow, self._whole_stream_tcr(end_ms, rate)
            if self.offer(fast).ops_s >= wanted:
                return slow, fast
            slow = fast

    def _whole_stream_tcr(self, end_ms: int, rate: float) -> float:
        """The compression at which the run just uses up the stream, if that reaches the rate."""
        highest = 0.0
        if end_ms:
            tcr = self._seconds * 1000 / end_ms
            if (highest := self.offer(tcr).ops_s) >= rate:
                return tcr
        held = self._counter.operations(self._counter.before(end_ms + 1))
        raise StreamTooShortError(
            highest,
            f"The update stream will not last: it holds about {held:,} operations with its reads, "
            f"which is {_down(self._seconds * highest / rate)} s at {rate:g} ops/s, but warm-up "
            f"and duration come to {self._seconds:g} s. Shorten the run, lower --rate to "
            f"{_down(highest)}, or use a longer stream.",
        )

    def _after(self, begin: Position, operations: int) -> tuple[Position, int]:
        """The end of a phase of so many operations, and the time of its last task."""
        if not operations:
            return begin, self._first_ms
        wanted = self._counter.operations(begin) + operations
        end, last_ms = self._counter.after_operations(wanted)
        if (held := self._counter.operations(end)) < wanted:
            asked = (self._options.warmup_operations or 0) + (self._options.operations or 0)
            raise InputError(
                f"The update stream will not last: it holds about {held:,} operations with its "
                f"reads, but warm-up and run come to {asked:,}{self._origin('operations')}. "
                "Ask for fewer, or use a longer stream."
            )
        return end, last_ms

    def _origin(self, option: str) -> str:
        """Words to follow the option's value, if a properties file set it."""
        return f" ({self._options.origins[option]})" if option in self._options.origins else ""


def _phase_end_ms(first_ms: int, seconds: float, tcr: float) -> int:
    """The first simulated time that is not due within a phase whose first task has this time."""
    end_ns = due_us(first_ms, tcr) * 1000 + int(seconds * 1e9)
    guess = first_ms + int(seconds * 1000 / tcr)
    return first_true(lambda time_ms: due_us(time_ms, tcr) * 1000 >= end_ns, guess)


def _edge(inside: float, outside: float, holds: Callable[[float], bool]) -> tuple[float, float]:
    """Close in from both sides on where a condition stops holding."""
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside, outside


def _down(value: float) -> str:
    """The value to three digits, rounded down so that it works when it is typed back."""
    if value <= 0:
        return "0"
    unit = 10 ** (math.floor(math.log10(value)) - 2)
    return f"{math.floor(value / unit) * unit:.10g}"
