"""Kills the private server in mid-run, restarts it, and checks what it kept."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from random import Random
from threading import Timer
from typing import Literal, TypeAlias, get_args

import psycopg

from rowhop.config.models import RunOptions
from rowhop.results.run import Run, Status
from rowhop.results.samples import Write
from rowhop.results.stored import Stored
from rowhop.runner.execution import execute
from rowhop.runner.phases import Listeners, RunProgress
from rowhop.server import databases
from rowhop.server.postgres import NAME, PrivateServer
from rowhop.studies import durability, samples
from rowhop.studies.durability import Journal
from rowhop.suites.linkbench import durability as linkbench_durability
from rowhop.suites.linkbench.benchmark import Linkbench
from rowhop.suites.linkbench.options import LinkbenchOptions
from rowhop.suites.snb import durability as snb_durability
from rowhop.suites.snb.benchmark import Snb
from rowhop.suites.snb.choice import choose
from rowhop.suites.snb.options import SnbOptions
from rowhop_core import database
from rowhop_core.errors import RowhopError, ServerError, without_passwords
from rowhop_core.progress import Progress
from rowhop_loader import manifest
from rowhop_loader.consistency import Finding

Workload: TypeAlias = Literal["snb", "linkbench"]
WORKLOADS: tuple[Workload, ...] = get_args(Workload)
SCOPE = (
    "This shows a crash of the server's processes, not a power cut: the operating system kept "
    "its cache."
)
_SPARE_DATABASE = "recovery"
_SCALE, _NODES = 0.1, 10_000
_EXAMPLES = 5
_LEAST_MARGIN_S, _MOST_MARGIN_S = 1, 3
"""For how long a run would go on after the moment of its crash."""
_EARLIEST_CRASH_S = 0.1


class InconclusiveError(RowhopError):
    exit_status = 1


@dataclass(frozen=True)
class RecoveryRequest:
    workloads: Sequence[str] = WORKLOADS
    crashes: int = 1
    after_s: tuple[float, float] = (0.5, 3)
    """The server dies at a random moment in this span after the first write."""
    snb: SnbOptions = field(default_factory=SnbOptions)
    database: str = NAME


class Damage(Stored):
    """Counts of writes, and of violations in the derived data."""

    acknowledged: int
    unknown: int
    lost: int
    partial: int
    inconsistent: int
    recovery_s: float

    @property
    def damaged(self) -> bool:
        return bool(self.lost or self.partial or self.inconsistent)


class Crash(Damage):
    workload: str
    after_s: float
    processes_killed: int
    examples: list[str]


class Recovery(Damage):
    """The totals of all crashes, and the longest recovery."""

    passed: bool
    status: Status
    error: str | None
    unsafe_settings: list[str]
    crashes: list[Crash]
    scope: str


@dataclass(frozen=True)
class _Subject:
    """A benchmark, as far as a crash test needs it."""

    name: str
    schema: str
    load_sample: Callable[[str], object]
    run: Callable[[str, RunOptions, Listeners], Run]
    damaged_writes: Callable[[database.Connection, Journal], Iterator[tuple[str, str]]]
    check_data: Callable[[str, Progress], list[Finding]]


def check(
    server: PrivateServer, options: RunOptions, request: RecoveryRequest, progress: RunProgress
) -> Recovery:
    server.start(progress)
    with database.connect(server.require_own().dsn()) as conn:
        if database.any_command_runs(conn):
            raise ServerError(
                "Another rowhop command is using the private server, and the crash would end it. "
                "Wait for it."
            )
    moments, crashes, unsafe = Random(options.seed), [], []
    status: Status = "complete"
    error = None
    try:
        for workload in request.workloads:
            subject = _subject(workload, request.snb, server.free_bytes(), progress)
            name = _loaded_database(server, request.database, subject, progress)
            with database.connect(server.start(progress).dsn(name)) as conn:
                unsafe += durability.unsafe_settings(conn, subject.schema)
            for number in range(1, request.crashes + 1):
                after_s = moments.uniform(*request.after_s)
                progress.note(f"{workload}, crash {number}: {after_s:.1f} s after the first write.")
                crashes.append(_crash(server, name, subject, options, after_s, progress))
    except (KeyboardInterrupt, RowhopError, psycopg.Error) as cause:
        if not crashes:
            raise
        status = "interrupted" if isinstance(cause, KeyboardInterrupt) else "failed"
        error = without_passwords(str(cause)) or "It was interrupted."
    totals = {key: sum(getattr(crash, key) for crash in crashes) for key in Damage.model_fields}
    damage = Damage.model_validate(totals | {"recovery_s": max(c.recovery_s for c in crashes)})
    return damage.extended(
        Recovery,
        passed=not (damage.damaged or unsafe or error),
        status=status,
        error=error,
        unsafe_settings=list(dict.fromkeys(unsafe)),
        crashes=crashes,
        scope=SCOPE,
    )


def seconds_needed(after_s: float) -> float:
    """The length of a run that is to crash so long after its first write."""
    return after_s + min(max(_LEAST_MARGIN_S, after_s), _MOST_MARGIN_S)


def latest_crash_s(run_s: float) -> float:
    """A little before the latest moment at which a run of this length can crash."""
    latest_s = max(run_s - _MOST_MARGIN_S, min(run_s / 2, run_s - _LEAST_MARGIN_S))
    return max(_EARLIEST_CRASH_S, latest_s - _EARLIEST_CRASH_S)


def _subject(name: str, snb: SnbOptions, free_bytes: int | None, progress: RunProgress) -> _Subject:
    if name == Snb.name:
        implementation = choose(snb.implementation)
        return _Subject(
            name,
            implementation.schema,
            lambda dsn: samples.load_network(dsn, _SCALE, free_bytes, progress),
            lambda dsn, options, listeners: execute(Snb(), dsn, options, snb, progress, listeners),
            partial(snb_durability.damaged_writes, implementation),
            implementation.check_consistency,
        )
    links, defaults = Linkbench(), LinkbenchOptions()
    return _Subject(
        name,
        links.schema,
        lambda dsn: samples.load_links(dsn, _NODES, free_bytes, progress),
        lambda dsn, options, listeners: execute(links, dsn, options, defaults, progress, listeners),
        linkbench_durability.damaged_writes,
        links.check_data,
    )


def _loaded_database(
    server: PrivateServer, name: str, subject: _Subject, progress: Progress
) -> str:
    """The named database if it has the benchmark's data; or else a spare one, with a small set."""
    address = server.start(progress)
    with database.connect(address.dsn(name)) as conn:
        if manifest.find(conn, subject.schema):
            return name
    progress.note(
        f"No {subject.name} data is loaded, so a small set goes into database {_SPARE_DATABASE}."
    )
    subject.load_sample(databases.find(address.dsn(), [_SPARE_DATABASE], progress, create=True))
    return _SPARE_DATABASE


def _crash(
    server: PrivateServer,
    name: str,
    subject: _Subject,
    options: RunOptions,
    after_s: float,
    progress: RunProgress,
) -> Crash:
    killed: list[int] = []
    timer = Timer(after_s, lambda: killed.append(server.crash()))
    dsn = server.start(progress).dsn(name)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
        journal = Journal(file)

        def on_writes(names: Sequence[str], writes: Sequence[Write]) -> None:
            journal.add(names, writes)
            if timer.ident is None:
                timer.start()

        # A run that was meant to die belongs in no index.
        doomed = replace(
            options,
            duration_s=seconds_needed(after_s),
            warmup_s=0,
            out=Path(folder, "run"),
            index=f"sqlite:///{folder}/index",
            report=False,
        )
        try:
            run = subject.run(dsn, doomed, Listeners(on_writes=on_writes))
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()
        began = time.monotonic()
        dsn = server.start(progress).dsn(name)
        recovery_s = time.monotonic() - began
        if run.status == "interrupted":
            raise KeyboardInterrupt
        if not killed or not run.attempted or run.status == "complete":
            cause = run.error or "its update stream ran out. Use a shorter --within."
            raise RowhopError(f"The {subject.name} run ended before the crash: {cause}")
        counts, examples = Counter[str](), list[str]()
        with database.connect(dsn) as conn:
            for kind, write in subject.damaged_writes(conn, journal):
                counts[kind] += 1
                if len(examples) < _EXAMPLES:
                    examples.append(f"{kind.capitalize()}: {write}")
    if not journal.acknowledged:
        errors = [calls.first_error for calls in run.operations.values() if calls.failed]
        raise InconclusiveError(
            f"No {subject.name} write was acknowledged before the crash, so it shows nothing. "
            f"The first error was: {errors[0] if errors else 'none'}"
        )
    wrong = [finding for finding in subject.check_data(dsn, progress) if finding.violations]
    return Crash(
        workload=subject.name,
        after_s=round(after_s, 3),
        processes_killed=killed[0],
        recovery_s=round(recovery_s, 3),
        acknowledged=journal.acknowledged,
        unknown=journal.unknown,
        lost=counts["lost"],
        partial=counts["partial"],
        inconsistent=sum(finding.violations for finding in wrong),
        examples=examples + [f"Inconsistent: {f.name}, such as {f.example}" for f in wrong],
    )
