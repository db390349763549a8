"""One simulated client: the task that it holds, and the call that it is timing."""

from collections.abc import Sequence
from typing import Any

from rowhop.engine.connections import Sessions
from rowhop.engine.contract import Rows, Statement, Task


class Client:
    __slots__ = (
        "arguments",
        "conflicts",
        "due_ns",
        "failures",
        "mark",
        "number",
        "sent_ns",
        "sessions",
        "stamp",
        "started",
        "statement",
        "task",
        "ticket",
        "underway",
    )

    statement: Statement
    arguments: Sequence[Any]

    def __init__(self, number: int, sessions: Sessions) -> None:
        self.number = number
        self.sessions = sessions
        self.task: Task | None = None
        self.ticket = -1
        self.underway = False
        """Whether the task's first call has been sent."""
        self.started = 0
        """Tasks started in this phase."""
        self.failures = 0
        self.mark = 0
        """What the script returned, or 0 while it goes on."""
        self.due_ns = self.stamp = 0
        self.sent_ns = 0
        """When the current call was first sent; retries do not move it."""
        self.conflicts: list[str] = []
        """The SQLSTATE of each try of the current call that led to another."""

    def advance(self, rows: Rows | None) -> bool:
        """Give the script its rows and take its next call; False when it has none."""
        assert self.task is not None
        script = self.task.script
        try:
            self.statement, self.arguments = next(script) if rows is None else script.send(rows)
        except StopIteration as end:
            self.mark = end.value or 0
            return False
        self.mark = 0
        return True
