"""Raw measurements on their way from a worker to the histograms.

A worker only appends numbers. Building histograms there would stall its clients for tens of
milliseconds each second, and the stall would show as latency.
"""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

COLUMNS = 9
"""For each success: the operation's index; when it was due, sent and answered, in ns; the client;
the number of rows; what the script returned; its `stamp`; and for how many ns at most its reply lay
unread while other replies were read and decoded."""
NO_STAMP = -1
LAGGED = "lag"
"""In place of a SQLSTATE: a standby lacked a row, so the read went to the primary."""
SLOWEST_KEPT = 3
"""How many of each operation's slowest calls a run records."""


class SlowCall(NamedTuple):
    service_ns: int
    sent_ns: int
    operation: int
    arguments: Sequence[Any]


class Write(NamedTuple):
    operation: int
    arguments: Sequence[Any]
    sent_ns: int
    ended_ns: int
    rows: list[tuple[Any, ...]] | None
    """None if it was not acknowledged, and so may or may not have committed."""


class Failure(NamedTuple):
    operation: int
    due_ns: int
    sent_ns: int
    ended_ns: int
    client: int
    code: str
    message: str


@dataclass(slots=True)
class Batch:
    successes: "array[int]" = field(default_factory=lambda: array("q"))
    failures: list[Failure] = field(default_factory=list)
    retries: list[tuple[int, str]] = field(default_factory=list)
    """The operation's index and the SQLSTATE, once for each retry."""
    slow: list[SlowCall] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    counters: Counter[str] = field(default_factory=Counter)
    through_ns: int = 0
    """No later batch of this worker holds anything that ended before this."""
    last_start_ns: int = 0
    """When this worker last started a task."""

    def shifted(self, by_ns: int) -> "Batch":
        """On another clock. Both ends of a latency move alike, so it stays exact."""
        import numpy as np  # Not every worker process needs it.

        samples = np.array(self.successes, dtype=np.int64).reshape(-1, COLUMNS)
        samples[:, 1:4] += by_ns
        return replace(
            self,
            successes=array("q", samples.tobytes()),
            failures=[
                f._replace(
                    due_ns=f.due_ns + by_ns, sent_ns=f.sent_ns + by_ns, ended_ns=f.ended_ns + by_ns
                )
                for f in self.failures
            ],
            slow=[call._replace(sent_ns=call.sent_ns + by_ns) for call in self.slow],
            through_ns=self.through_ns + by_ns,
            last_start_ns=self.last_start_ns + by_ns,
        )
