"""Folds the workers' samples into totals, one second at a time, so that memory stays flat."""

import heapq
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rowhop.results.hlog import IntervalLog
from rowhop.results.latency import Integers, Latency
from rowhop.results.run import Stats
from rowhop.results.samples import COLUMNS, SLOWEST_KEPT, Batch, Failure, SlowCall, Write
from rowhop.results.window import Window

LATE_NS = 1_000_000_000
"""An operation is late if it starts this long after it was due, or longer."""
_INTERVAL_NS = 1_000_000_000
_FOREVER = 2**63 - 1


@dataclass
class OperationTally:
    service: Latency = field(default_factory=Latency)
    response: Latency = field(default_factory=Latency)
    decode_wait: Latency = field(default_factory=Latency)
    """The most of each service time that can be owed to the decoding of other clients' replies."""
    service_without_wait: Latency = field(default_factory=Latency)
    failures: Counter[str] = field(default_factory=Counter)
    retries: Counter[str] = field(default_factory=Counter)
    first_error: str | None = None
    late: int = 0
    unstarted: int = 0
    rows: int = 0
    marks: int = 0
    """The sum of the numbers that the scripts returned."""
    slowest: list[SlowCall] = field(default_factory=list)


@dataclass(frozen=True)
class Interval:
    """The samples of one second, or of what was left of the last, with one entry for each call."""

    start_s: int
    elapsed_s: float
    names: Sequence[str]
    operation: Integers
    client: Integers
    service_us: Integers
    rows: Integers
    mark: Integers
    """What the script returned, for its last call; otherwise 0."""
    failures: Sequence[Failure]
    response_us: Integers
    due_ns: Integers
    sent_ns: Integers
    stamp: Integers
    epoch_offset_ns: int
    """Added to a time, it gives the nanoseconds since 1970."""


@dataclass(frozen=True)
class ProgressSample:
    """What happened since the last progress line."""

    elapsed_s: float
    ops_s: float
    service_us: Stats
    failed: int
    retries: int
    late: int | None


@dataclass
class _SinceLastSample:
    service: Latency = field(default_factory=Latency)
    failed: int = 0
    retries: int = 0
    late: int = 0


class Tally:
    """The measurements of one phase. With a `folder`, intervals are logged there as they end."""

    def __init__(
        self,
        operations: Sequence[str],
        *,
        scheduled: bool,
        folder: Path | None = None,
        progress_s: int = 0,
        on_progress: Callable[[ProgressSample], None] | None = None,
        on_interval: Callable[[Interval], None] | None = None,
        on_writes: Callable[[Sequence[str], Sequence[Write]], None] | None = None,
    ) -> None:
        self.operations = {name: OperationTally() for name in operations}
        self.scheduled = scheduled
        self.service, self.response, self.start_delay = Latency(), Latency(), Latency()
        self.decode_wait = Latency()
        self.window = Window()
        self.counters = Counter[str]()
        self.error: str | None = None
        """Why a file could not be written. The totals are whole all the same."""
        self.start_ns = self.last_start_ns = 0
        self.start_epoch_s = time.time()
        self._names = list(operations)
        self._folder, self._progress_s, self._on_progress = folder, progress_s, on_progress
        self._on_interval, self._on_writes = on_interval, on_writes
        self._logs: list[IntervalLog] = []
        self._open: list[Integers] = []
        self._open_failures: list[Failure] = []
        self._through_ns: list[int] = []
        self._closed = 0
        self._recent = _SinceLastSample()

    def begin(self, start_ns: int, workers: int) -> None:
        self.start_ns = self.last_start_ns = start_ns
        self._through_ns = [start_ns] * workers
        self.start_epoch_s = time.time() + (start_ns - time.monotonic_ns()) / 1e9
        if self._folder:
            logs = {"latency.hlog": "Service time", "response.hlog": "Response time"}
            for name, what in list(logs.items())[: 1 + self.scheduled]:
                with self._writing():
                    self._logs.append(IntervalLog(self._folder / name, what, self.start_epoch_s))

    def add(self, worker: int, batch: Batch) -> None:
        self._open.append(np.frombuffer(batch.successes, dtype=np.int64).reshape(-1, COLUMNS))
        self._open_failures += batch.failures
        for operation, code in batch.retries:
            self.operations[self._names[operation]].retries[code] += 1
        for call in batch.slow:
            slowest = self.operations[self._names[call.operation]].slowest
            slowest[:] = heapq.nlargest(SLOWEST_KEPT, [*slowest, call], lambda c: c.service_ns)
        self.counters.update(batch.counters)
        if self._on_writes and batch.writes:
            with self._writing():
                self._on_writes(self._names, batch.writes)
        self._recent.retries += len(batch.retries)
        self.last_start_ns = max(self.last_start_ns, batch.last_start_ns)
        self._through_ns[worker] = batch.through_ns
        self._close_through(min(self._through_ns))

    def worker_done(self, worker: int) -> None:
        self._through_ns[worker] = _FOREVER

    def finish(
        self, ended_ns: int, window_end_ns: int | None = None, abandoned_ns: Sequence[int] = ()
    ) -> None:
        """The measuring window ends with the last call, unless `window_end_ns` is earlier."""
        self._close_through(ended_ns)
        self._close(_FOREVER, ended_ns - self._interval_start_ns)
        sent = ended_ns - np.array(abandoned_ns, dtype=np.int64)
        self.window.add_unsuccessful(sent, np.full_like(sent, ended_ns), self.last_start_ns)
        self.window.close(self.start_ns, ended_ns if window_end_ns is None else window_end_ns)
        for log in self._logs:
            with self._writing():
                log.close()

    def add_unstarted(self, counts: Counter[str]) -> None:
        for name, count in counts.items():
            self.operations[name].unstarted += count

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = self.error or (
                f"The run's logs cannot be written: {error.strerror}. Free some space, or choose "
                "another disk with --out."
            )

    @property
    def _interval_start_ns(self) -> int:
        return self.start_ns + self._closed * _INTERVAL_NS

    def _close_through(self, time_ns: int) -> None:
        while (end_ns := self._interval_start_ns + _INTERVAL_NS) <= time_ns:
            self._close(end_ns, _INTERVAL_NS)
            self._closed += 1
            if self._progress_s and self._closed % self._progress_s == 0:
                self._report_progress()

    def _close(self, end_ns: int, length_ns: int) -> None:
        samples = np.concatenate([np.empty((0, COLUMNS), dtype=np.int64), *self._open])
        ended = samples[:, 3] < end_ns
        self._open, samples = [samples[~ended]], samples[ended]
        ordered = samples[np.argsort(samples[:, 0])]
        operation, due, sent, answered, client, rows, mark, stamp, unread = ordered.T
        service, response = (answered - sent + 500) // 1000, (answered - due + 500) // 1000
        late, waited = sent - due >= LATE_NS, np.minimum(unread // 1000, service)
        self.window.add_second(sent, answered, self.last_start_ns)
        bounds = np.searchsorted(operation, np.arange(len(self._names) + 1))
        for (name, tally), low, high in zip(
            self.operations.items(), bounds[:-1], bounds[1:], strict=True
        ):
            if low == high:
                continue
            tally.service.record(service[low:high])
            tally.decode_wait.record(waited[low:high])
            tally.service_without_wait.record(service[low:high] - waited[low:high])
            tally.rows += int(rows[low:high].sum())
            tally.marks += int(mark[low:high].sum())
            if self.scheduled:
                tally.response.record(response[low:high])
                tally.late += int(late[low:high].sum())
            for log, values in zip(self._logs, (service, response), strict=False):
                with self._writing():
                    log.write(name, self._closed, length_ns / 1e9, values[low:high])
        for log in self._logs:
            with self._writing():
                log.flush()
        self.service.record(service)
        self.decode_wait.record(waited)
        if self.scheduled:
            self.response.record(response)
            self.start_delay.record((sent - due) // 1000)
        self._recent.service.record(service)
        self._recent.late += int(late.sum())
        failures = [failure for failure in self._open_failures if failure.ended_ns < end_ns]
        self._open_failures = [later for later in self._open_failures if later.ended_ns >= end_ns]
        self._count_failures(failures)
        if self._on_interval:
            interval = Interval(
                self._closed,
                self._closed + length_ns / 1e9,
                self._names,
                *(operation, client, service, rows, mark),
                failures,
                *(response, due, sent, stamp),
                round(self.start_epoch_s * 1e9) - self.start_ns,
            )
            with self._writing():
                self._on_interval(interval)

    def _count_failures(self, failures: list[Failure]) -> None:
        times = np.array([(f.sent_ns, f.ended_ns) for f in failures], np.int64).reshape(-1, 2)
        self.window.add_unsuccessful(times[:, 0], times[:, 1], self.last_start_ns)
        for failure in failures:
            tally = self.operations[self._names[failure.operation]]
            tally.failures[failure.code] += 1
            tally.first_error = tally.first_error or failure.message
            tally.late += self.scheduled and failure.sent_ns - failure.due_ns >= LATE_NS
            self._recent.failed += 1

    def _report_progress(self) -> None:
        recent, self._recent = self._recent, _SinceLastSample()
        if self._on_progress:
            self._on_progress(
                ProgressSample(
                    elapsed_s=self._closed,
                    ops_s=recent.service.count / self._progress_s,
                    service_us=recent.service.stats(),
                    failed=recent.failed,
                    retries=recent.retries,
                    late=recent.late if self.scheduled else None,
                )
            )
