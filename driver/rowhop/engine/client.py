"""One simulated client: the task that it holds, and the call that it is timing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rowhop.engine.connections import Sessions
from rowhop.engine.contract import Rows, Statement, Task


@dataclass(slots=True, eq=False)
class Client:
    number: int
    sessions: Sessions
    task: Task | None = None
    ticket: int = -1
    statement: Statement = field(init=False)
    arguments: Sequence[object] = ()
    underway: bool = False
    """Whether the task's first call has been sent."""
    started: int = 0
    """How many tasks it has started in this phase."""
    failures: int = 0
    returned: int = 0
    """What the script returned, or 0 while it goes on."""
    stamp: int = 0
    """The task's `stamp` during its first call, and then `NO_STAMP`."""
    due_ns: int = 0
    sent_ns: int = 0
    """When the current call was first sent; retries do not move it."""
    conflicts: list[str] = field(default_factory=list)
    """The SQLSTATE of each try of the current call that led to another."""

    def advance(self, rows: Rows | None) -> bool:
        """Give the script its rows and take its next call; False when it has none."""
        assert self.task is not None
        script = self.task.script
        try:
            self.statement, self.arguments = next(script) if rows is None else script.send(rows)
        except StopIteration as end:
            self.returned = end.value or 0
            return False
        self.returned = 0
        return True
