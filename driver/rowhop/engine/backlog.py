"""Finds where a phase of so many tasks ends, and counts the overdue tasks that never started."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile

from rowhop.engine.contract import Workload
from rowhop.engine.messages import Held, Idle
from rowhop.engine.tickets import Share

_COUNTED = 200_000


@dataclass(frozen=True)
class Position:
    """How far the clients of one host have come in the sequence of tasks."""

    share: Share
    held: list[Held]
    claimed: int
    started: int

    @staticmethod
    def of_each_host(idle: Sequence[Idle]) -> list["Position"]:
        return [
            Position(
                share,
                sorted(task for worker in workers for task in worker.held),
                max(worker.claimed for worker in workers),
                sum(worker.started for worker in workers),
            )
            for share in dict.fromkeys(worker.share for worker in idle)
            for workers in [[worker for worker in idle if worker.share == share]]
        ]

    def quota(self, tasks: int) -> int:
        """This host's part of so many tasks, where they are dealt out evenly."""
        return len(range(self.share.host, tasks, self.share.hosts))

    def limit_after(self, tasks: int) -> int:
        """The first ticket beyond the host's next tasks."""
        if tasks < len(self.held):
            return self.held[tasks].ticket
        return self.claimed + (tasks - len(self.held)) * self.share.stride

    def overdue(
        self, workload: Workload, cutoff_us: int, limit: int | None, left: int | None
    ) -> Counter[str]:
        """The tasks due by then that never started: at most `left`, and all before `limit`."""
        held = [
            task.operation
            for task in self.held
            if (task.due_us or 0) <= cutoff_us and (limit is None or task.ticket < limit)
        ]
        if not held:
            return Counter()
        writes = {s.operation for s in workload.statements if not s.read_only}
        unclaimed = islice(enumerate(workload.timetable()), self.claimed, limit)
        sample = list(islice(takewhile(lambda t: t[1][0] <= cutoff_us, unclaimed), _COUNTED))
        ours = (name for n, (_, name) in sample if self.share.owns(n, writes=name in writes))
        counts = Counter(islice(chain(held, ours), left))
        if len(sample) == _COUNTED:
            # Listing a backlog without bound would keep an overloaded run from ending.
            first_us, last_us = sample[0][1][0], sample[-1][1][0]
            factor = (cutoff_us - first_us) / max(1, last_us - first_us)
            if limit is not None:
                factor = min(factor, (limit - self.claimed) / _COUNTED)
            if left is not None:
                factor = min(factor, left / max(1, counts.total()))
            counts = Counter({name: round(count * factor) for name, count in counts.items()})
        return counts
