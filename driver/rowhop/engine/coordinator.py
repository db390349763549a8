"""Starts the workers, takes them through the phases of a run, and gathers what they measure."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import wait

from rowhop.config.models import RunOptions
from rowhop.config.processes import process_count
from rowhop.engine.backlog import Position
from rowhop.engine.cluster import Cluster
from rowhop.engine.contract import Workload
from rowhop.engine.local import LocalWorkers
from rowhop.engine.messages import Assignment, Fatal, Idle, Phase, Stop
from rowhop.engine.remote import RemoteWorkers
from rowhop.engine.retry import RetryPolicy
from rowhop.engine.session import Target
from rowhop.engine.tickets import Share
from rowhop.results.samples import Batch
from rowhop.results.tally import LATE_NS, Tally
from rowhop_core.errors import ServerError
from rowhop_core.processes import signals_noted

_STOP_PATIENCE_S = 5
_SLOW_ENDING_NS = 1_000_000_000


@dataclass(frozen=True)
class Outcome:
    """How a phase ended."""

    duration_s: float
    """Of the measuring window, in which tasks were started."""
    overrun_s: float
    """From the window's end until the last call ended."""
    worker_cpu_s: list[float]
    coordinator_cpu_s: float
    exhausted: bool
    interrupted: bool
    error: str | None
    abandoned: int


@dataclass(frozen=True)
class Slice:
    start_ns: int
    ended_ns: int
    batches: list[tuple[int, Batch]]
    """Each with the index of its worker."""
    worker_cpu_s: list[float]
    is_whole: bool
    """False if its time ran out before all its tasks had started."""
    exhausted: bool
    interrupted: bool
    error: str | None
    abandoned: int


@dataclass
class _Collected:
    """Stands in for a tally."""

    batches: list[tuple[int, Batch]] = field(default_factory=list)
    error: None = None

    def add(self, worker: int, batch: Batch) -> None:
        self.batches.append((worker, batch))

    def worker_done(self, worker: int) -> None:
        pass


class Coordinator:
    """Use as a context manager: entering connects every client, leaving ends every worker."""

    def __init__(
        self,
        workload: Workload,
        target: Target,
        options: RunOptions,
        max_failures: int | None = None,
        cluster: Cluster | None = None,
        *,
        journal: bool = False,
    ) -> None:
        self._workload, self._clients = workload, options.clients
        count = process_count(options)
        hosts = min(count, len(cluster.hosts)) if cluster else 1
        self._assignments = [
            Assignment(
                workload,
                target,
                RetryPolicy(options.max_tries),
                index,
                range(index, options.clients, count),
                max_failures,
                Share(index % hosts, hosts, workload.ordered),
                journal,
            )
            for index in range(count)
        ]
        self._workers = (
            RemoteWorkers(cluster, self._assignments)
            if cluster
            else LocalWorkers(self._assignments)
        )
        self._idle: list[Idle] = []
        self._error: str | None = None
        self._interrupted = False

    def __enter__(self) -> "Coordinator":
        try:
            self._workers.start()
            self._gather(None)
            if self._error:
                raise ServerError(self._error)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()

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
        positions = Position.of_each_host(self._idle)
        origin_us = _next_due_us(positions)
        limits = {} if tasks is None else _limits(positions, tasks)
        start_ns = time.monotonic_ns() + self._workers.head_start_ns
        phase = Phase(start_ns, start_ns + int(seconds * 1e9), origin_us, None, tasks_per_client)
        cpu_before = time.process_time()
        with signals_noted(self._interrupt):
            tally.begin(start_ns, len(self._assignments))
            for index, assignment in enumerate(self._assignments):
                self._tell(index, replace(phase, ticket_limit=limits.get(assignment.share)))
            self._gather(tally)
            ends = [idle.ended_ns for idle in self._idle]
            lost_a_worker = len(ends) < len(self._assignments)
            ended_ns = max(start_ns, time.monotonic_ns() if lost_a_worker else max(ends))
            closed_ns = self._window_end(phase, tally, ended_ns)
            abandoned_ns = [ns for idle in self._idle for ns in idle.abandoned_ns]
            tally.finish(ended_ns, closed_ns, abandoned_ns)
            cpu_s = time.process_time() - cpu_before
            if self._workload.scheduled:
                free_ns = min([ended_ns, *(idle.free_ns for idle in self._idle if idle.free_ns)])
                tally.add_unstarted(self._unstarted(phase, free_ns, limits))
        return Outcome(
            duration_s=(closed_ns - start_ns) / 1e9,
            overrun_s=(ended_ns - closed_ns) / 1e9,
            worker_cpu_s=[idle.cpu_s for idle in self._idle],
            coordinator_cpu_s=cpu_s,
            exhausted=not lost_a_worker and all(idle.exhausted for idle in self._idle),
            interrupted=self._interrupted,
            error=self._error or tally.error,
            abandoned=len(abandoned_ns),
        )

    def run_slice(self, tasks: int, most_s: float, *, flush: bool = False) -> Slice:
        """A short phase of so many tasks, whose samples are handed over only when it has ended.

        With `flush`, the server's statistics include its work afterwards.
        """
        positions, collected = Position.of_each_host(self._idle), _Collected()
        limits = _limits(positions, tasks)
        start_ns = time.monotonic_ns() + self._workers.slice_head_start_ns
        end_ns = start_ns + int(most_s * 1e9)
        phase = Phase(start_ns, end_ns, _next_due_us(positions), is_slice=not flush)
        with signals_noted(self._interrupt):
            for index, assignment in enumerate(self._assignments):
                self._tell(index, replace(phase, ticket_limit=limits[assignment.share]))
            self._gather(collected)
        idle = self._idle
        return Slice(
            start_ns,
            max([start_ns, *(batch.through_ns for _, batch in collected.batches)]),
            collected.batches,
            worker_cpu_s=[one.cpu_s for one in idle],
            is_whole=not any(one.free_ns for one in idle),
            exhausted=bool(idle) and all(one.exhausted for one in idle),
            interrupted=self._interrupted,
            error=self._error,
            abandoned=sum(len(one.abandoned_ns) for one in idle),
        )

    def _window_end(self, phase: Phase, tally: Tally, ended_ns: int) -> int:
        """A slow last call must not stretch the window, since no other work starts beside it."""
        stopped = self._error or self._interrupted
        out_of_tasks = not stopped and all(idle.free_ns is None for idle in self._idle)
        took_turns = sum(idle.started for idle in self._idle) > self._clients
        if out_of_tasks and took_turns and ended_ns - tally.last_start_ns > _SLOW_ENDING_NS:
            return tally.last_start_ns
        return min(ended_ns, phase.end_ns)

    def _tell(self, index: int, message: Phase | Stop) -> None:
        with suppress(OSError):  # Reading will show that the worker is gone.
            self._workers.pipes[index].send(message)

    def _gather(self, tally: Tally | _Collected | None) -> None:
        """Read until every worker is idle or gone, stopping them all if one cannot go on."""
        self._idle = []
        working = dict(enumerate(self._workers.pipes))
        give_up = None
        while working and (give_up is None or time.monotonic() < give_up):
            ready = wait(working.values(), timeout=0.1)
            for index in [index for index, pipe in working.items() if pipe in ready]:
                message = self._receive(index)
                if isinstance(message, Batch) and tally:
                    tally.add(index, message)
                    self._error = self._error or tally.error
                elif isinstance(message, Fatal):
                    self._error = self._error or message.message
                else:
                    del working[index]
                    self._idle += [message] if isinstance(message, Idle) else []
                    if tally:
                        tally.worker_done(index)
            for index in [index for index in working if self._workers.is_silent(index)]:
                self._error = self._error or self._workers.loss(index)
                del working[index]
            if give_up is None and (self._error or self._interrupted):
                for index in range(len(self._assignments)):
                    self._tell(index, Stop())
                give_up = time.monotonic() + _STOP_PATIENCE_S

    def _receive(self, index: int) -> object:
        try:
            return self._workers.pipes[index].recv()
        except (EOFError, OSError):
            self._error = self._error or self._workers.loss(index)
            return None

    def _unstarted(self, phase: Phase, free_ns: int, limits: dict[Share, int]) -> Counter[str]:
        """The tasks that never started, and were already late when a client was free for them."""
        cutoff_ns = min(free_ns - LATE_NS, phase.end_ns)
        cutoff_us = phase.origin_us + (cutoff_ns - phase.start_ns) // 1000
        counts = Counter[str]()
        for at in Position.of_each_host(self._idle):
            each = phase.tasks_per_client
            left = None if each is None else max(0, at.quota(each * self._clients) - at.started)
            counts += at.overdue(self._workload, cutoff_us, limits.get(at.share), left)
        return counts

    def _interrupt(self) -> None:
        self._interrupted = True


def _next_due_us(positions: list[Position]) -> int:
    return min((task.due_us or 0 for at in positions for task in at.held), default=0)


def _limits(positions: list[Position], tasks: int) -> dict[Share, int]:
    """For each host, the first ticket that a phase of so many tasks leaves out."""
    if len(positions) > 1 and positions[0].share.ordered:
        first = min(at.limit_after(0) for at in positions)
        return {at.share: first + tasks for at in positions}
    return {at.share: at.limit_after(at.quota(tasks)) for at in positions}
