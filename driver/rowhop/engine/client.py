"""One simulated client: the task that it holds, and the call that it is timing."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

from rowhop.engine.connections import Sessions
from rowhop.engine.contract import Call, Rows, Statement, Task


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
    advance: Callable[[Rows | None], Call | None] = field(init=False)
    """Gives the script its rows, or None to start it. Returns its next call, if it has one."""

    def __post_init__(self) -> None:
        self.drop_task()

    def drop_task(self) -> None:
        self.task, self.underway, self.advance = None, False, self._follow_scripts().send
        self.advance(None)

    def _follow_scripts(self) -> Generator[Call | None, Any, None]:
        """`yield from` takes a script's result without the cost of catching StopIteration."""
        while True:
            yield None
            assert self.task is not None
            self.returned = 0
            self.returned = (yield from self.task.script) or 0
