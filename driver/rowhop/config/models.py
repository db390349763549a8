"""The options of a run, as resolved from flags and presets and saved with its results."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeAlias

FOREVER_S = 10_000_000
HIGHEST_RATE = 10_000_000

Isolation: TypeAlias = Literal["serializable", "repeatable-read", "read-committed"]
Pooler: TypeAlias = Literal["none", "session", "transaction"]
Strategy: TypeAlias = Literal["server", "bfs", "bfs-parallel", "dfs", "dfs-parallel"]
Stampede: TypeAlias = Literal["none", "plain", "topology"]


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
    label: str | None = None
    queries: Path | None = None
    report: bool = True
    # These can hold passwords, so no record has them.
    index: str | None = field(default=None, repr=False)
    scheduler: str | None = field(default=None, repr=False)
    read_dsns: Sequence[str] = field(default=(), repr=False)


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
class Origin:
    """Where a properties file sets a value."""

    place: str
    """Such as `conf/a.properties, line 3`."""
    key: str

    @property
    def file(self) -> str:
        return Path(self.place.rpartition(", line ")[0]).name

    def __str__(self) -> str:
        return f"{self.place}, key {self.key}"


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
    operations: int | None = None
    warmup_operations: int | None = None
    """With `operations`, the phases are counted, as the official driver's are."""
    read_frequencies: Mapping[str, int] = field(default_factory=dict)
    ldbc_results: bool = False
    ldbc_name: str = "rowhop"
    ldbc_unit: str = "MICROSECONDS"
    origins: Mapping[str, Origin] = field(default_factory=dict)
    """Of the values from a properties file: by field, and for a frequency by its read."""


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


@dataclass(frozen=True)
class ReadOptions:
    """What the traversals and the kernels share."""

    only: str | None = None
    sources: int = 1000
    skew: float = 0.0
    locality: float = 0.0
    rate: float | None = None
    requests: int | None = None


@dataclass(frozen=True)
class TraverseOptions:
    paths: Sequence[str] = ()
    strategy: Strategy = "server"
    parallelism: int = 4


@dataclass(frozen=True)
class SscaOptions:
    hops: int = 2
    min_weight: int = 51
    budget: int = 15


@dataclass(frozen=True)
class CacheOptions:
    cache: bool = False
    cache_url: str | None = field(default=None, repr=False)
    cache_ttl_s: float = 10.0
    cache_size: int = 10_000
    stampede: Stampede = "none"
    frequency_aware: bool = False
    prefetch: bool = False
    overlap: bool = False

    @property
    def techniques(self) -> list[str]:
        switches = {
            f"{self.stampede} stampede protection": self.stampede != "none",
            "frequency-aware retention": self.frequency_aware,
            "prefetch": self.prefetch,
            "reuse of overlapping subqueries": self.overlap,
        }
        return [name for name, on in switches.items() if on]


def as_recorded(options: Any) -> dict[str, Any]:
    """Some options as JSON values, without those that are kept out of sight."""
    values = {own.name: getattr(options, own.name) for own in fields(options) if own.repr}
    return dict(json.loads(json.dumps(values, default=str)))
