"""Counts the tasks and operations up to any point of a schedule, without listing its reads.

Times here are simulated milliseconds since the schedule's start.
"""

from array import array
from bisect import bisect_left
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from rowhop.suites.snb.workload.schedule import Schedule

_UPDATES_READ_AT_ONCE = 256


class Position(NamedTuple):
    """A point between two tasks, by how many of each kind come before it."""

    updates: int
    reads: int
    next_ms: int | None
    """The time of the task after it; None at the schedule's end."""

    @property
    def tasks(self) -> int:
        return self.updates + self.reads


class ScheduleCounter:
    """Reads the update streams once, as far as it is asked, and keeps 8 bytes for each update."""

    def __init__(self, schedule: Schedule, operations_in_reads: Callable[[int], int]) -> None:
        """`operations_in_reads(n)` counts the first n complex reads with their walks."""
        self.schedule, self.operations_in_reads = schedule, operations_in_reads
        self._gaps = list(schedule.read_gaps_ms.values())
        self._unread = (update.time_ms - schedule.start_ms for update in schedule.updates())
        self._times = array("q")

    def operations(self, position: Position) -> int:
        return position.updates + self.operations_in_reads(position.reads)

    def reads_before(self, time_ms: int) -> int:
        return sum(max(0, time_ms - 1) // gap for gap in self._gaps)

    def end_before(self, time_ms: float) -> int | None:
        """The time of the schedule's last task, if that is earlier than this."""
        times = self._times
        while self.schedule.inserts and (not times or times[-1] < time_ms):
            known = len(times)
            times.extend(islice(self._unread, _UPDATES_READ_AT_ONCE))
            if len(times) == known:
                return times[-1] if times else 0
        return None

    def before(self, time_ms: int) -> Position:
        """The position before every task of this time or later."""
        if (end_ms := self.end_before(time_ms)) is not None:
            return Position(len(self._times), self.reads_before(end_ms), None)
        updates = bisect_left(self._times, time_ms)
        coming = [(max(0, time_ms - 1) // gap + 1) * gap for gap in self._gaps]
        coming += self._times[updates : updates + 1]
        return Position(updates, self.reads_before(time_ms), min(coming))

    def after_operations(self, count: int) -> tuple[Position, int]:
        """The position after the task that reaches the count, or the last; and that task's time."""

        def reached(time_ms: int) -> bool:
            position = self.before(time_ms + 1)
            return position.next_ms is None or self.operations(position) >= count

        time_ms = first_true(reached)
        position = self.before(time_ms)
        while position.next_ms is not None and self.operations(position) < count:
            position = self._step(position)
        return position, time_ms

    def skip_empty(self, position: Position) -> Position:
        """Move past the walks for which `--only` leaves no read, as the clients do."""
        while position.next_ms is not None:
            following = self._step(position)
            if self.operations(following) > self.operations(position):
                break
            position = following
        return position

    def _step(self, position: Position) -> Position:
        assert position.next_ms is not None
        later = self.before(position.next_ms + 1)
        if position.tasks + 1 == later.tasks:
            return later
        if position.updates < later.updates:  # At the same time, updates go first.
            return position._replace(updates=position.updates + 1)
        return position._replace(reads=position.reads + 1)


def first_true(holds: Callable[[int], bool], guess: int = 0) -> int:
    """The least number from 0 at which a condition starts to hold.

    It looks at most a quarter beyond the answer or the guess, since looking may read the streams.
    """
    low, high = -1, guess
    while not holds(high):
        low, high = high, high + high // 4 + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
