"""Starts the workers, takes them through the phases of a run, and gathers what they measure."""

import math
import multiprocessing
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from rowhop.config.models import RunOptions
from rowhop.engine import worker
from rowhop.engine.contract import Workload
from rowhop.engine.messages import Assignment, Fatal, Held, Idle, Phase, Stop
from rowhop.engine.retry import RetryPolicy
from rowhop.engine.session import Target
from rowhop.engine.tickets import Tickets
from rowhop.results.samples import Batch
from rowhop.results.tally import LATE_NS, Tally
from rowhop_loader.bulk import usable_cores
from rowhop_loader.errors import ServerError

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_MAX_CLIENTS_PER_PROCESS = 200  # select takes descriptors below 1,024 only.
_HEAD_START_NS = 20_000_000
_STOP_PATIENCE_S = 5
_COUNTED_BACKLOG = 200_000


@dataclass(frozen=True)
class Outcome:
    """How a phase ended."""

    duration_s: float
    worker_cpu_s: list[float]
    coordinator_cpu_s: float
    exhausted: bool
    interrupted: bool
    error: str | None
    abandoned: int


def process_count(options: RunOptions, *, shares_cores: bool = True) -> int:
    """One process drives three cores' worth of server, and costs less for a call than two would."""
    wanted = options.processes or math.ceil(usable_cores() / (3 if shares_cores else 1))
    return min(options.clients, max(wanted, math.ceil(options.clients / _MAX_CLIENTS_PER_PROCESS)))


class Coordinator:
    """Use as a context manager: entering connects every client, leaving ends every worker."""

    def __init__(
        self,
        workload: Workload,
        target: Target,
        options: RunOptions,
        max_failures: int | None = None,
    ) -> None:
        self._max_failures = max_failures
        self._workload, self._options = workload, options
        self._target = target
        self._context = multiprocessing.get_context("spawn")
        self._tickets = Tickets(self._context, options.clients, shared=process_count(options) > 1)
        self._workers: dict[Connection, BaseProcess] = {}
        self._idle: list[Idle] = []
        self._error: str | None = None
        self._interrupted = False

    def __enter__(self) -> "Coordinator":
        try:
            self._spawn()
            self._gather(None)
            if self._error:
                raise ServerError(self._error)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for pipe in self._workers:
            pipe.close()
        give_up = time.monotonic() + 2
        for process in self._workers.values():
            process.join(max(0, give_up - time.monotonic()))
            process.kill()
            process.join()

    def run(
        self,
        seconds: float,
        tally: Tally,
        tasks: int | None = None,
        tasks_per_client: int | None = None,
    ) -> Outcome:
        """Run one phase, for so long or for so many tasks.

        Its clock starts at the next task, so no backlog carries over.
        """
        held = self._held()
        origin_us = min((task.due_us or 0 for task in held), default=0)
        limit = None
        if tasks is not None:
            beyond_held = self._tickets.claimed + tasks - len(held)
            limit = held[tasks].ticket if tasks < len(held) else beyond_held
        elif tasks_per_client is not None:
            tasks = tasks_per_client * self._options.clients
        start_ns = time.monotonic_ns() + _HEAD_START_NS
        phase = Phase(start_ns, start_ns + int(seconds * 1e9), origin_us, limit, tasks_per_client)
        cpu_before = time.process_time()
        with self._signals_noted():
            tally.begin(start_ns, len(self._workers))
            self._tell_all(phase)
            self._gather(tally)
            ends = [idle.ended_ns for idle in self._idle]
            lost_a_worker = len(ends) < len(self._workers)
            ended_ns = max(start_ns, time.monotonic_ns() if lost_a_worker else max(ends))
            tally.finish(ended_ns)
            cpu_s = time.process_time() - cpu_before
            if self._workload.scheduled:
                tally.add_unstarted(self._unstarted(phase, ended_ns, tasks))
        return Outcome(
            duration_s=(ended_ns - start_ns) / 1e9,
            worker_cpu_s=[idle.cpu_s for idle in self._idle],
            coordinator_cpu_s=cpu_s,
            exhausted=not lost_a_worker and all(idle.exhausted for idle in self._idle),
            interrupted=self._interrupted,
            error=self._error,
            abandoned=sum(idle.abandoned for idle in self._idle),
        )

    def _spawn(self) -> None:
        count, clients = process_count(self._options), self._options.clients
        retry = RetryPolicy(self._options.max_tries)
        # Workers inherit the mask. A terminal signals them too, but only this process may act.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        try:
            for index in range(count):
                ours, theirs = self._context.Pipe()
                assignment = Assignment(
                    self._workload,
                    self._target,
                    retry,
                    index,
                    range(index, clients, count),
                    self._max_failures,
                )
                process = self._context.Process(
                    target=worker.main, args=(assignment, self._tickets, theirs), daemon=True
                )
                process.start()
                theirs.close()
                self._workers[ours] = process
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def _tell_all(self, message: Phase | Stop) -> None:
        for pipe in self._workers:
            with suppress(OSError):  # Reading will show that the worker is gone.
                pipe.send(message)

    def _gather(self, tally: Tally | None) -> None:
        """Read until every worker is idle or gone, stopping them all if one cannot go on."""
        self._idle = []
        pipes = list(self._workers)
        working = set(pipes)
        give_up = None
        while working and (give_up is None or time.monotonic() < give_up):
            for pipe in wait(working, timeout=0.1):
                assert isinstance(pipe, Connection)
                message = self._receive(pipe)
                if isinstance(message, Batch) and tally:
                    tally.add(pipes.index(pipe), message)
                elif isinstance(message, Fatal):
                    self._error = self._error or message.message
                else:
                    working.remove(pipe)
                    self._idle += [message] if isinstance(message, Idle) else []
                    if tally:
                        tally.worker_done(pipes.index(pipe))
            if give_up is None and (self._error or self._interrupted):
                self._tell_all(Stop())
                give_up = time.monotonic() + _STOP_PATIENCE_S

    def _receive(self, pipe: Connection) -> object:
        try:
            return pipe.recv()
        except (EOFError, OSError):
            process = self._workers[pipe]
            process.join(1)
            self._error = self._error or (
                f"Worker process {process.pid} died (exit code {process.exitcode}). "
                "What it measured in its last tenth of a second is lost."
            )
            return None

    def _held(self) -> list[Held]:
        return sorted(task for idle in self._idle for task in idle.held)

    def _unstarted(self, phase: Phase, ended_ns: int, tasks: int | None) -> Counter[str]:
        """Of the phase's tasks, those that never started and were already late at its end."""
        cutoff_ns = min(ended_ns - LATE_NS, phase.end_ns)
        cutoff_us = phase.origin_us + (cutoff_ns - phase.start_ns) // 1000
        overdue = [task.operation for task in self._held() if (task.due_us or 0) <= cutoff_us]
        if not overdue:
            return Counter()
        unclaimed = islice(self._workload.timetable(), self._tickets.claimed, None)
        left = None if tasks is None else tasks - sum(idle.started for idle in self._idle)
        late = takewhile(lambda task: task[0] <= cutoff_us, unclaimed)
        sample = list(islice(late, _COUNTED_BACKLOG))
        names = chain(overdue, (name for _, name in sample))
        counts = Counter(islice(names, left))
        if len(sample) == _COUNTED_BACKLOG:
            # Listing a backlog without bound would keep an overloaded run from ending.
            first_us, last_us = sample[0][0], sample[-1][0]
            factor = (cutoff_us - first_us) / max(1, last_us - first_us)
            factor = factor if left is None else min(factor, left / max(1, counts.total()))
            counts = Counter({name: round(count * factor) for name, count in counts.items()})
        return counts

    @contextmanager
    def _signals_noted(self) -> Iterator[None]:
        """Turn an interrupt into a flag, so that it cannot strike in the middle of a count."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def note(*_: object) -> None:
            self._interrupted = True

        before = [signal.signal(number, note) for number in _SIGNALS]
        try:
            yield
        finally:
            for number, handler in zip(_SIGNALS, before, strict=True):
                signal.signal(number, handler)
