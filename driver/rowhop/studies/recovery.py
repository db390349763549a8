"""Kills the private server in mid-run, restarts it, and checks what it kept."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from random import Random
from threading import Timer
from typing import Literal, TypeAlias, get_args

import psycopg

from rowhop.config.models import RunOptions
from rowhop.results.run import Status
from rowhop.results.samples import Write
from rowhop.results.stored import Stored
from rowhop.runner.execution import execute
from rowhop.runner.phases import Listeners, RunProgress
from rowhop.server import databases
from rowhop.server.postgres import NAME, PrivateServer
from rowhop.studies import durability, samples
from rowhop.studies.durability import Journal
from rowhop.suites import registry
from rowhop.suites.linkbench.benchmark import Linkbench
from rowhop.suites.linkbench.options import LinkbenchOptions
from rowhop.suites.snb.benchmark import Snb
from rowhop.suites.snb.options import SnbOptions
from rowhop_core import database
from rowhop_core.errors import RowhopError, ServerError, without_passwords
from rowhop_loader import manifest

Workload: TypeAlias = Literal["snb", "linkbench"]
WORKLOADS: tuple[Workload, ...] = get_args(Workload)
SCOPE = (
    "This shows a crash of the server's processes, not a power cut: the operating system kept "
    "its cache."
)
_SPARE_DATABASE = "recovery"
_SCALE, _NODES = 0.1, 10_000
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
    def found(self) -> bool:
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


def check(
    server: PrivateServer,
    options: RunOptions,
    request: RecoveryRequest,
    progress: RunProgress,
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
            name = _loaded_database(server, request.database, workload, progress)
            with database.connect(server.start(progress).dsn(name)) as conn:
                unsafe += durability.unsafe_settings(conn, workload)
            for number in range(1, request.crashes + 1):
                after_s = moments.uniform(*request.after_s)
                progress.note(f"{workload}, crash {number}: {after_s:.1f} s after the first write.")
                crash = _crash(server, name, workload, options, request.snb, after_s, progress)
                crashes.append(crash)
    except (KeyboardInterrupt, RowhopError, psycopg.Error) as cause:
        if not crashes:
            raise
        status = "interrupted" if isinstance(cause, KeyboardInterrupt) else "failed"
        error = without_passwords(str(cause)) or "It was interrupted."
    totals = {key: sum(getattr(crash, key) for crash in crashes) for key in Damage.model_fields}
    damage = Damage.model_validate(totals | {"recovery_s": max(c.recovery_s for c in crashes)})
    return damage.extended(
        Recovery,
        passed=not (damage.found or unsafe or error),
        status=status,
        error=error,
        unsafe_settings=list(dict.fromkeys(unsafe)),
        crashes=crashes,
        scope=SCOPE,
    )


def seconds_needed(after_s: float) -> float:
    """Of a run that is to crash so long after its first write."""
    return after_s + min(max(_LEAST_MARGIN_S, after_s), _MOST_MARGIN_S)


def latest_crash_s(run_s: float) -> float:
    """A little before the latest moment at which a run of this length can crash."""
    latest_s = max(run_s - _MOST_MARGIN_S, min(run_s / 2, run_s - _LEAST_MARGIN_S))
    return max(_EARLIEST_CRASH_S, latest_s - _EARLIEST_CRASH_S)


def _loaded_database(server: PrivateServer, name: str, workload: str, progress: RunProgress) -> str:
    """The named one if it has the data set; or else one of its own, with a small one."""
    address = server.start(progress)
    with database.connect(address.dsn(name)) as conn:
        if manifest.find(conn, workload):
            return name
    progress.note(
        f"No {workload} data is loaded, so a small set goes into database {_SPARE_DATABASE}."
    )
    dsn = databases.find(address.dsn(), [_SPARE_DATABASE], progress, create=True)
    if workload == "snb":
        samples.load_network(dsn, _SCALE, server.free_bytes(), progress)
    else:
        samples.load_links(dsn, _NODES, server.free_bytes(), progress)
    return _SPARE_DATABASE


def _crash(
    server: PrivateServer,
    name: str,
    workload: str,
    options: RunOptions,
    snb_options: SnbOptions,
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
        listeners = Listeners(on_writes=on_writes)
        try:
            if workload == "snb":
                run = execute(Snb(), dsn, doomed, snb_options, progress, listeners)
            else:
                run = execute(Linkbench(), dsn, doomed, LinkbenchOptions(), progress, listeners)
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
            raise RowhopError(f"The {workload} run ended before the crash: {cause}")
        with database.connect(dsn) as conn:
            verify = durability.check_snb if workload == "snb" else durability.check_linkbench
            findings = verify(conn, journal)
    if not findings.acknowledged:
        errors = [calls.first_error for calls in run.operations.values() if calls.failed]
        raise InconclusiveError(
            f"No {workload} write was acknowledged before the crash, so it shows nothing. "
            f"The first error was: {errors[0] if errors else 'none'}"
        )
    wrong = [
        found for found in registry.find(workload).check_data(dsn, progress) if found.violations
    ]
    findings.examples += [f"Inconsistent: {found.name}, such as {found.example}" for found in wrong]
    return Crash(
        workload=workload,
        after_s=round(after_s, 3),
        processes_killed=killed[0],
        recovery_s=round(recovery_s, 3),
        inconsistent=sum(finding.violations for finding in wrong),
        **asdict(findings),
    )
