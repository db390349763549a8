"""What a run records about why it was not faster. docs/bottlenecks.md explains each part."""

from typing import Literal, TypeAlias

from rowhop.results.stored import Amount, Count, Share, Stored

Limit: TypeAlias = Literal[
    "rate", "clients", "driver", "cpu", "wal", "io", "locks", "other-load", "unknown"
]
Waits: TypeAlias = dict[str, Share]
"""By wait event, such as "LWLock:WALWrite", its share of the samples. The largest comes first."""

CPU = "CPU"
"""Stands for no wait event: the session was running, or was ready to run."""


class Bottleneck(Stored):
    kind: Limit
    text: str


class Sampling(Stored):
    """A look at the server gives one sample for each of the run's active sessions."""

    looks: Count
    missed_looks: Count = 0
    samples: Count
    parallel_workers: Count = 0
    """Of the samples, those of a parallel query's workers."""
    idle_in_transaction: Count
    """Sessions seen between two statements of a transaction. They are not among the samples."""
    step_s: Amount
    over_time: dict[str, list[Amount | None]]
    """By wait event, the mean number of sessions in each step; None for a step without a look."""


class HostCpu(Stored):
    """Of the machine that ran the command, in shares of the time of the server's cores.

    If the server's processes are not to be seen there, the cores are the driver's.
    """

    cores: Amount
    busy_share: Share
    """All but idle time, and so with the time that was stolen."""
    driver_share: Share | None
    """With a private pooler. None if it may also have run on other cores."""
    server_share: Share | None
    """None if the server's processes are not to be seen here."""
    other_share: Share | None
    """Of other programs and the server's other clients. None if they cannot be told apart."""
    low_priority_share: Share = 0
    """Of programs under `nice`, which give way to the run."""
    steal_share: Share
    """What the hypervisor gave to other virtual machines."""
    queued_sessions: Amount | None = None
    """The mean number of the run's sessions that were ready to run, but had no core."""
    limit_cores: Amount | None = None
    """A container's CPU limit."""
    throttled_share: Share | None = None
    """Of the periods of a container's CPU limit, those in which it was used up."""
