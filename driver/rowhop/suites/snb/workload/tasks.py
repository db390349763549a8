"""The SNB workload as the engine sees it: one task for each insert and each complex read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from rowhop.engine.contract import Call, Script, Statement, Task
from rowhop.suites.snb.workload.dependencies import Parents
from rowhop.suites.snb.workload.schedule import Read, Schedule, due_us
from rowhop.suites.snb.workload.short_reads import SpareIds, Walker, chain_counts
from rowhop.suites.snb.workload.updates import Update

Parameters: TypeAlias = Mapping[str, Sequence[tuple[object, ...]]]

_LATEST_MS = 2**63 - 1  # Without inserts, simulated time has no end, but a sample has 64 bits.


@dataclass(frozen=True)
class SnbWorkload:
    selected: Mapping[str, Statement]
    """The statement of each operation that runs, in the usual order."""
    schedule: Schedule
    parameters: Parameters
    tcr: float | None
    """Wall time for each unit of simulated time; None drops the clock and keeps the order."""
    dissipation: float
    seed: int
    spare_ids: SpareIds

    @property
    def statements(self) -> Sequence[Statement]:
        return list(self.selected.values())

    @property
    def scheduled(self) -> bool:
        return self.tcr is not None

    @property
    def ordered(self) -> bool:
        return bool(self.schedule.inserts)

    def feed(self, process: int = 0) -> "SnbFeed":
        return SnbFeed(self)

    def timetable(self) -> Iterator[tuple[int, str]]:
        for slot in self.schedule:
            name = slot.name if isinstance(slot, Read) else slot.operation.name
            # Where only short reads are selected, a slot's first operation is one of them.
            first = name if name in self.selected else next(iter(self.selected))
            yield self.due_us(slot.time_ms) or 0, first

    def due_us(self, time_ms: int) -> int | None:
        if self.tcr is None:
            return None
        return due_us(time_ms - self.schedule.start_ms, self.tcr)


class SnbFeed:
    """Passes over other processes' tasks too, so that all draw the same walks and parents."""

    def __init__(self, workload: SnbWorkload) -> None:
        self._workload = workload
        self._slots = enumerate(workload.schedule)
        self._chain_counts = chain_counts(workload.seed, workload.dissipation)
        self._walker = Walker(workload.selected, workload.spare_ids)
        self._parents = Parents()
        self._walks = 0

    def take(self, ticket: int, client: int = 0) -> Task | None:
        for number, slot in self._slots:
            task = None
            if isinstance(slot, Read):
                chains = next(self._chain_counts)
                if number == ticket:
                    task = self._read(slot, chains)
                self._walks += 1
            else:
                if number == ticket:
                    task = self._insert(slot)
                self._parents.note(slot, number)
            if task:
                return task
        return None

    def _read(self, read: Read, chains: int) -> Task:
        rows = self._workload.parameters.get(read.name)
        statement = self._workload.selected[read.name] if rows else None
        arguments = rows[read.occurrence % len(rows)] if rows else ()
        script = self._walker.script(statement, arguments, self._walks % 2, chains)
        return Task(
            script, self._workload.due_us(read.time_ms), stamp=min(read.time_ms, _LATEST_MS)
        )

    def _insert(self, update: Update) -> Task:
        operation, arguments = update.operation, update.arguments()
        return Task(
            _one_call((self._workload.selected[operation.name], arguments)),
            self._workload.due_us(update.time_ms),
            after=self._parents.latest(operation, arguments),
            awaited=operation.creates is not None,
            essential=True,
            stamp=update.time_ms,
        )


def _one_call(call: Call) -> Script:
    yield call
    return None
