"""What a benchmark hands over for a run, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from rowhop.config.models import Route
from rowhop.engine.contract import Arguments, Composition, Statement, Workload
from rowhop.results.run import Run
from rowhop.results.samples import Write
from rowhop.results.stored import Facts
from rowhop.results.tally import Interval, ProgressSample, Tally
from rowhop.runner import own_queries
from rowhop_core.progress import Progress
from rowhop_core.session_setup import SessionSetup
from rowhop_loader.manifest import Manifest


class RunProgress(Progress, Protocol):
    def pulse(self, phase: str, sample: ProgressSample) -> None: ...


@dataclass(frozen=True)
class Listeners:
    on_interval: Callable[[Interval], None] | None = None
    """For each second of the measured phase."""
    on_writes: Callable[[Sequence[str], Sequence[Write]], None] | None = None
    """With the operations' names, for every write of both phases."""

    def joined(self, other: "Listeners | None") -> "Listeners":
        """Where both have a listener, this one's is kept."""
        other = other or Listeners()
        return Listeners(self.on_interval or other.on_interval, self.on_writes or other.on_writes)


@dataclass(frozen=True)
class Job:
    """A workload that is ready to run, and what its record should say of it."""

    name: str
    workload: Workload
    schema: str
    loaded: Manifest
    route: Route
    warnings: list[str]
    offered_ops_s: float | None = None
    warmup_tasks: int | None = None
    """The most tasks that the warm-up may take."""
    counted_warmup: bool = False
    """Whether only that number limits the warm-up, and no time."""
    tasks: int | None = None
    """The most tasks that the measured phase may take."""
    tasks_per_client: int | None = None
    max_failures: int | None = None
    tolerates_failures: bool = False
    """Whether a run is complete although some operations failed."""
    on_connected: Callable[[], None] = lambda: None
    """Called before the first request, once nothing is left to refuse."""
    listeners: Listeners = field(default_factory=Listeners)
    replaceable: Sequence[Statement] = ()
    """What --queries may name, if that is more than the workload calls."""
    composition: Composition | None = None
    shard_probes: Sequence[Statement] = ()
    notes: Sequence[str] = ()
    """Shown before the run, like the warnings, but not recorded."""
    fit_own_sql: Callable[[own_queries.Installed], list[str]] = lambda _: []
    """Treats the routines of --queries as the load treats the kit's; returns any warnings."""
    add_details: Callable[["Measured"], "Measured"] = lambda measured: measured
    """Extends the run to the benchmark's own type, and may add files."""
    after_saving: Callable[[Run], None] = lambda _: None
    validate_command: str = ""
    """The command that checks a user's SQL. With it, a run warns of SQL that has not passed."""
    own_checksums: Mapping[str, str] = field(default_factory=dict)
    """By operation, checksums of any SQL of the user's that does not come from --queries."""
    setup: SessionSetup = field(default_factory=SessionSetup)
    form_of: Callable[[Statement, Arguments], Statement] = lambda statement, _: statement
    """For a statement that has `forms`, the one that goes with these arguments."""


@dataclass(frozen=True)
class Measured:
    run: Run
    files: dict[str, str]
    """More files for the run's folder, by their paths in it."""
    tally: Tally
    warmup_operations: int

    @cached_property
    def record(self) -> Facts:
        """The run as a dictionary, for programs that were written for the first release."""
        return self.run.as_json()
