"""One side's slices, joined into a run on a clock that stands still between them."""

import time
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from rowhop.engine.coordinator import Outcome, Slice
from rowhop.results import timeline
from rowhop.results.latency import Integers
from rowhop.results.samples import COLUMNS
from rowhop.results.window import Window
from rowhop.runner.recording import Phases
from rowhop.runner.stage import Stage

_COUNTED_LATE = ("buffer_hits", "buffer_reads")
"""The server reports these a second late. They are a database's own, so one difference will do."""


@dataclass(frozen=True)
class Work:
    """What a side did in one slice."""

    calls: float
    window_s: float
    """Until the last task began. After that ever fewer clients are busy, which is no fair load."""
    length_s: float
    service_ns: dict[str, Integers]


class Track:
    """The warm-up, or the measured phase, of one side."""

    def __init__(self, stage: Stage, phase: str) -> None:
        self.stage, self.tally = stage, stage.new_tally(phase)
        self.spans_s: list[tuple[float, float]] = []
        """When each slice began and ended, on the monotonic clock."""
        self.length_s = self.window_s = self.calls = 0.0
        self.last: Slice | None = None
        self.cpu_between_us: float | None = None
        """The server's processor time outside this side's slices."""
        self._names = [statement.operation for statement in stage.job.workload.statements]
        self._measured = phase == timeline.MEASURE
        self._starts_s: list[float] = []
        """Of each slice, on the run's own clock."""
        self._busy_s = self._coordinator_cpu_s = 0.0
        self._worker_cpu_s = np.zeros(stage.options.processes or 1)
        self._used, self._unknown = defaultdict[str, float](float), set[str]()
        self._first = stage.watcher.counters() if self._measured else {}
        self.tally.begin(time.monotonic_ns(), len(self._worker_cpu_s))

    def run(self, tasks: int, most_s: float) -> Work:
        stage, cpu_before = self.stage, time.thread_time()
        before = stage.watcher.counters() if self._measured else {}
        if self._measured:
            stage.measuring.set()
        done = self.last = stage.coordinator.run_slice(tasks, most_s)
        stage.measuring.clear()
        if self._measured and not done.error:
            self._add_counters(before, stage.watcher.counters())
        work = self._work(done)
        by_ns = self.tally.start_ns + round(self.length_s * 1e9) - done.start_ns
        for worker, batch in done.batches:
            self.tally.add(worker, batch.shifted(by_ns))
        self.spans_s.append((done.start_ns / 1e9, done.ended_ns / 1e9))
        self._starts_s.append(self.length_s)
        self.length_s += work.length_s
        self.window_s += work.window_s
        self.calls += work.calls
        self._worker_cpu_s[: len(done.worker_cpu_s)] += done.worker_cpu_s
        self._coordinator_cpu_s += time.thread_time() - cpu_before
        return work

    @property
    def error(self) -> str | None:
        return (self.last.error if self.last else None) or self.tally.error

    def finish(self) -> None:
        self.tally.finish(self.tally.start_ns + round(self.length_s * 1e9))
        if self.window_s:
            self.tally.window.throughput_ops_s = self.calls / self.window_s
            self.tally.window.mean_in_flight = self._busy_s / self.window_s
        if not (self.error or (self.last and self.last.interrupted)):
            self.stage.coordinator.run_slice(0, 0, flush=True)

    def phases(self, warm: "Track", *, interrupted: bool, warnings: list[str]) -> Phases:
        """Call it after `finish`."""
        last, error = self.last or warm.last, self.error or warm.error
        used = {name: None if name in self._unknown else float(n) for name, n in self._used.items()}
        if not error:
            totals = self._differences(self._first, self.stage.watcher.counters())
            used |= {name: None if interrupted else totals.get(name) for name in _COUNTED_LATE}
            total_us, own_us = totals.get("server_cpu_us"), used.get("server_cpu_us")
            if total_us is not None and own_us is not None:
                self.cpu_between_us = max(0.0, total_us - own_us)
        outcome = Outcome(
            duration_s=self.length_s,
            overrun_s=0.0,
            worker_cpu_s=self._worker_cpu_s.tolist(),
            coordinator_cpu_s=self._coordinator_cpu_s,
            exhausted=bool(last and last.exhausted),
            interrupted=interrupted,
            error=error,
            abandoned=self.last.abandoned if self.last else 0,
        )
        warmed = warm.tally.service.count
        return Phases(outcome, self.tally, warm.length_s, warmed, warnings, used, self._run_time)

    def _run_time(self, monotonic_s: float) -> float:
        at = bisect_right(self.spans_s, monotonic_s, key=lambda span: span[0]) - 1
        if at < 0:
            return monotonic_s - (self.spans_s[0][0] if self.spans_s else time.monotonic())
        start_s, end_s = self.spans_s[at]
        return self._starts_s[at] + min(monotonic_s, end_s) - start_s

    def _work(self, done: Slice) -> Work:
        parts = [np.frombuffer(batch.successes, dtype=np.int64) for _, batch in done.batches]
        samples = np.concatenate([np.empty(0, dtype=np.int64), *parts]).reshape(-1, COLUMNS)
        operation, _, sent, ended, *_ = samples.T
        last_start_ns = max([done.start_ns, *(batch.last_start_ns for _, batch in done.batches)])
        window = Window()
        window.add_second(sent, ended, done.start_ns)
        window.close(done.start_ns, last_start_ns)
        self._busy_s += window.mean_in_flight * window.length_s
        return Work(
            window.throughput_ops_s * window.length_s,
            window.length_s,
            (done.ended_ns - done.start_ns) / 1e9,
            {name: (ended - sent)[operation == n] for n, name in enumerate(self._names)},
        )

    def _add_counters(
        self, before: dict[str, float | None], after: dict[str, float | None]
    ) -> None:
        for name, risen in self._differences(before, after).items():
            self._used[name] += risen or 0
            if risen is None:
                self._unknown.add(name)

    @staticmethod
    def _differences(
        before: dict[str, float | None], after: dict[str, float | None]
    ) -> dict[str, float | None]:
        return {
            name: None if (start := before.get(name)) is None or end is None else end - start
            for name, end in after.items()
        }
