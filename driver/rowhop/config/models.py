"""The options of a run, as resolved from flags and presets and saved with its results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

FOREVER_S = 10_000_000
HIGHEST_RATE = 10_000_000

Isolation: TypeAlias = Literal["serializable", "repeatable-read", "read-committed"]
Pooler: TypeAlias = Literal["none", "session", "transaction"]


@dataclass(frozen=True)
class RunOptions:
    """What every workload's run takes."""

    clients: int = 4
    duration_s: float = 60.0
    warmup_s: float = 0.0
    seed: int = 1
    isolation: Isolation = "serializable"
    pooler: Pooler = "none"
    pool_size: int | None = None
    timeout_s: float = 30.0
    max_tries: int = 100
    processes: int | None = None
    progress_s: int = 5
    out: Path | None = None


@dataclass(frozen=True)
class Route:
    """How the clients' calls reach the server."""

    mode: Pooler = "none"
    private: bool = False
    """Whether the pooler is the kit's own."""
    version: str | None = None
    pool_size: int | None = None
    prepared: bool = True
    """Whether a statement's name is sure to mean the same statement at the next call."""


@dataclass(frozen=True)
class SnbOptions:
    """With neither `tcr` nor `rate`, the run goes at full speed."""

    tcr: float | None = None
    rate: float | None = None
    updates: Path | None = None
    parameters: Path | None = None
    only: str | None = None
    scale: float | None = None
    frequencies: str | None = None
    update_interleave_ms: int | None = None
    dissipation: float = 0.2


@dataclass(frozen=True)
class LinkbenchOptions:
    rate: float | None = None
    """Over all clients; None for a closed loop."""
    requests: int | None = None
    requests_per_client: int | None = None
    max_failures: int | None = 100
    """For each client; None for no limit."""
    nodes: int | None = None
    profile: str | None = None
    """The run is refused unless the load had this size, and this profile."""
    write_uncorr: bool = False
    reset: bool = False
