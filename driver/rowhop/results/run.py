"""A run as a value. Its attributes are the fields of `run.json`, which docs/results.md defines."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from rowhop.config.models import Route
from rowhop.results.evidence import Bottleneck, HostCpu, Sampling, Waits
from rowhop.results.steadiness import Shift
from rowhop.results.stored import Amount, Count, Facts, Share, Stored

if TYPE_CHECKING:
    from rowhop.results.settings import Differences
    from rowhop.results.work import Work

Status: TypeAlias = Literal["complete", "failed", "interrupted"]
Seconds: TypeAlias = Annotated[float, Field(gt=-1e12, lt=1e12)]
"""From the start of the measuring window."""

FORMAT_VERSION = 1
NOT_VALIDATED = "has not been validated"
"""The words by which a comparison knows the warning of SQL whose answers nobody has checked."""
SLICED = "This run is one side of `rowhop ab`, and was measured in short slices"
ON_TIME_RULE = 0.95
DURABILITY = ("fsync", "synchronous_commit", "full_page_writes")
MAC_FLUSH = "the cache flush of wal_sync_method = fsync_writethrough"


class Stats(Stored):
    """In microseconds. Without samples every figure is None, never zero."""

    min: Amount | None
    mean: Amount | None
    p50: Amount | None
    p90: Amount | None
    p95: Amount | None
    p99: Amount | None
    p999: Amount | None
    max: Amount | None

    def __getitem__(self, name: str) -> float | None:
        figure: float | None = getattr(self, name)
        return figure

    @model_validator(mode="after")
    def _all_or_none(self) -> Self:
        if len({self[name] is None for name in Stats.model_fields}) > 1:
            raise ValueError("only some of its figures are null")
        return self


class Quartiles(Stored):
    p25: Amount
    p75: Amount


class Timings(Stored):
    """The successful calls of one operation."""

    count: Count
    service_us: Stats
    service_quartiles_us: Quartiles | None
    service_buckets_ms: dict[str, Annotated[list[Amount], Field(min_length=2, max_length=2)]] | None

    @model_validator(mode="after")
    def _counted_calls_have_times(self) -> Self:
        times = self.service_us.p50, self.service_quartiles_us, self.service_buckets_ms
        if self.count and None in times:
            raise ValueError("it counts calls but has no times")
        return self


class Operation(Timings):
    category: str = Field(alias="class")
    failed: Count
    retries: Count
    response_us: Stats | None
    decode_wait_us: Stats | None = None
    inflated_percentiles: dict[str, Amount] | None = None
    service_deviation_us: Amount | None
    lag_misses: Count | None
    rows: Count
    thin_percentiles: list[str]
    beyond_range: Count
    late: Count | None
    unstarted: Count | None
    first_error: str | None
    time_share: Share | None = None
    waits: Waits | None = None
    wait_samples: Count | None = None


class Counts(Stored):
    """Of a whole run, or of one class of its operations. attempted = succeeded + failed."""

    attempted: Count
    succeeded: Count
    failed: Count
    retries: Count
    on_time_share: Share | None
    on_time_rule_met: bool | None
    late: Count | None
    unstarted: Count | None


class Measurements(Counts):
    """The fields of a run that come from its samples."""

    duration_s: Amount
    throughput_ops_s: Amount
    offered_ops_s: Amount | None
    fell_behind: bool
    steady: bool | None = None
    shift: Shift | None = None
    mean_in_flight: Amount | None = None
    service_us: Stats
    response_us: Stats | None
    start_delay_us: Stats | None
    decode_wait_us: Stats | None = None
    failures_by_sqlstate: dict[str, Count]
    retries_by_sqlstate: dict[str, Count]
    lag_misses: Count | None
    classes: dict[str, Counts]
    operations: dict[str, Operation]

    @model_validator(mode="after")
    def _successes_have_times(self) -> Self:
        if self.succeeded and self.service_us.p50 is None:
            raise ValueError("it counts successes but has no service_us")
        return self


class Host(Stored):
    address: str
    clock_offset_ms: float
    uncertainty_ms: Amount


class Lag(Stored):
    mean: Amount
    max: Amount


class Standby(Stored):
    host: str
    port: int
    samples: Count
    missed_samples: Count
    lag_bytes: Lag | None
    lag_s: Lag | None


class Cost(Stored):
    """For each attempted operation; None if it is not known."""

    client_cpu_us: Amount | None
    server_cpu_us: Amount | None
    wal_bytes: Amount | None
    buffer_hits: Amount | None
    buffer_reads: Amount | None


class Event(Stored):
    kind: str
    start_s: Seconds
    end_s: Seconds


class SlowCall(Stored):
    operation: str
    service_us: Amount
    at_s: Seconds
    sql: str


class Data(Stored):
    layout: str
    loaded_at: str
    source: Facts
    rows: dict[str, Count]
    fingerprint: dict[str, str]
    routines: str
    definitions: dict[str, str]


class Citus(Stored):
    version: str
    workers: dict[str, dict[str, str]]


class Server(Stored):
    version: Annotated[str, Field(pattern=r"\S")]
    host: str
    local: bool
    port: int
    database: str
    settings: dict[str, str]
    changed_settings: list[str] | None = None
    citus: Citus | None = None
    platform: str | None = None
    """What it was built for, such as x86_64-pc-linux-gnu."""
    process_seen: bool | None = None
    """For a loopback address, whether the process that answered is one of this machine's."""

    @property
    def whose_machine(self) -> str:
        """In words, what runs on the driver's machine."""
        if not self.local:
            return "the driver's; the server is elsewhere"
        if self.process_seen is False:
            return "the driver's; the server may be in a container, or behind a tunnel"
        return "driver and server"

    @property
    def is_neon(self) -> bool:
        """Neon's commits last through its own log service, whatever fsync says."""
        return any(name.startswith("neon.") for name in self.settings)

    @property
    def durability_off(self) -> list[str]:
        """The settings for durable commits that are off on it, or on any of its workers."""
        nodes = [self.settings, *(self.citus.workers.values() if self.citus else ())]
        judged = ["synchronous_commit"] if self.is_neon else DURABILITY
        off = [name for name in judged if any(node.get(name) == "off" for node in nodes)]
        # On macOS, no other method makes the drive empty its cache.
        flushes = self.settings.get("wal_sync_method") == "fsync_writethrough"
        return off + [MAC_FLUSH] * ("darwin" in (self.platform or "") and not flushes)


class _Identity(Stored):
    """Apart from `Run` only so that these come first in the file."""

    format_version: int
    run_id: str
    workload: str
    label: str | None
    tags: dict[str, str] = Field(default_factory=dict)
    status: Status
    error: str | None
    started_at: str
    folder: str


class Run(Measurements, _Identity):
    """A benchmark's subclass adds fields, and overrides the methods that depend on them."""

    title: ClassVar[str] = ""
    """The benchmark's name in reports."""
    listed_settings: ClassVar[tuple[str, ...]] = ("changed_options",)
    """The tables among `workload_settings` in which a missing key is a difference too."""

    isolation: str
    read_isolation: str
    pooler: Route
    clients: Count
    processes: Count
    hosts: list[Host]
    standbys: list[Standby]
    warmup_s: Amount
    ended_early: bool
    overrun_s: Amount | None = None
    driver_cpu_s: Amount
    abandoned: Count
    cost: Cost
    bottleneck: Bottleneck | None = None
    waits: Waits | None = None
    sampling: Sampling | None = None
    driver_busy_share: Share | None = None
    host_cpu: HostCpu | None = None
    not_seen: list[str] = Field(default_factory=list)
    events: list[Event]
    events_watched: list[str]
    slowest: list[SlowCall]
    warnings: list[str]
    options: Facts
    changed_options: Facts = Field(default_factory=dict)
    queries: dict[str, str]
    implementation: str | None = None
    data: Data
    server: Server
    driver: Facts
    notice: str | None = None

    @property
    def is_sliced(self) -> bool:
        return any(warning.startswith(SLICED) for warning in self.warnings)

    @property
    def workload_title(self) -> str:
        return self.title or self.workload

    @property
    def is_on_time(self) -> bool:
        """Runs stored by the first release could meet the rule although they fell behind."""
        return bool(self.on_time_rule_met) and not self.fell_behind

    def describe(self) -> Iterator[str]:
        """Lines for the top of the report: what its figures cannot be read without."""
        return iter(())

    def summary_columns(self) -> Facts:
        """More columns for a matrix's summary.csv."""
        return {}

    def workload_settings(self) -> Facts:
        """What shapes the measurement, besides the options, server and data of every run."""
        return {"changed_options": self.changed_options}

    def input_differences(self, other: Self) -> "Differences":
        """Differences that take more than a look at two values to see."""
        return {}

    @classmethod
    def compare_work(cls, sides: tuple[Sequence[Self], Sequence[Self]], name: str) -> "Work | None":
        """Whether the sides' calls of an operation did the same work. None goes by its rows."""
        return None

    @classmethod
    def comparison_warnings(cls, runs: Sequence[Self]) -> Iterator[str]:
        return iter(())

    @model_validator(mode="after")
    def _scheduled_runs_have_a_rate(self) -> Self:
        if self.on_time_share is not None and self.offered_ops_s is None:
            raise ValueError("it has an on_time_share but no offered_ops_s")
        return self
