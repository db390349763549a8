"""What the coordinator and its workers send each other."""

from dataclasses import dataclass
from typing import NamedTuple

from rowhop.engine.contract import Workload
from rowhop.engine.retry import RetryPolicy
from rowhop.engine.session import Target
from rowhop.engine.tickets import Share


@dataclass(frozen=True)
class Assignment:
    workload: Workload
    target: Target
    retry: RetryPolicy
    process: int
    clients: range
    max_failures: int | None
    """How many of its calls may fail before a client ends the run."""
    share: Share
    journal: bool = False
    """Whether to report every write with its arguments."""


@dataclass(frozen=True)
class Phase:
    """Times are on the host's monotonic clock."""

    start_ns: int
    end_ns: int
    origin_us: int
    """The due time that falls on `start_ns`."""
    ticket_limit: int | None = None
    """Tasks from this ticket on are left for the next phase."""
    tasks_per_client: int | None = None
    is_slice: bool = False
    """Whether another follows too soon to have the server update its statistics in between."""


@dataclass(frozen=True)
class Stop:
    """End the phase now, cancelling whatever is running."""


class Held(NamedTuple):
    """A task that a client has claimed but not started."""

    ticket: int
    due_us: int | None
    operation: str


@dataclass(frozen=True)
class Idle:
    """A worker has connected, or has finished a phase, and each client holds its next task."""

    share: Share
    claimed: int
    held: list[Held]
    started: int
    exhausted: bool
    ended_ns: int
    free_ns: int | None
    """When a client with work left first found the phase over. None if the tasks ran out first."""
    cpu_s: float
    abandoned_ns: list[int]
    """For each call that a `Stop` cancelled, how long it had run. They are in no other count."""


@dataclass(frozen=True)
class Fatal:
    """The run cannot go on."""

    message: str
