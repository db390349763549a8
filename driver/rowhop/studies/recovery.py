"""Kills the private server in mid-run, restarts it, and checks what it kept."""

import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from random import Random
from threading import Timer
from typing import Annotated, Literal, TypeAlias, get_args

import psycopg

from rowhop.config.models import FOREVER_S, RunOptions
from rowhop.results.run import Status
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
from rowhop_core.options import Option
from rowhop_loader import manifest

Workload: TypeAlias = Literal["snb", "linkbench"]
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
    workloads: Annotated[
        Sequence[Workload],
        Option(
            "Crash the server under this workload.", key="workload", default_text="each in turn"
        ),
    ] = get_args(Workload)
    crashes: Annotated[
        int, Option("How many times to crash the server for each workload.", low=1, high=10**6)
    ] = 1
    within: Annotated[
        float,
        Option(
            "The server dies at a random moment within this many seconds of the first write.",
            high=FOREVER_S,
        ),
    ] = 3.0
    earliest_share: float = 0.1
    """The share of that time which passes in any case."""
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
            name, schema = _loaded_database(server, request, workload, progress)
            with database.connect(server.start(progress).dsn(name)) as conn:
                unsafe += durability.unsafe_settings(conn, schema)
            for number in range(1, request.crashes + 1):
                after_s = request.within * moments.uniform(request.earliest_share, 1)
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


def _loaded_database(
    server: PrivateServer, request: RecoveryRequest, workload: Workload, progress: RunProgress
) -> tuple[str, str]:
    """The requested database if it has the data, or else one with a small set; and the schema."""
    address = server.start(progress)
    schema = Snb().schema_for(request.snb) if workload == "snb" else Linkbench.schema
    with database.connect(address.dsn(request.database)) as conn:
        if manifest.find(conn, schema):
            return request.database, schema
    progress.note(
        f"No {workload} data is loaded, so a small set goes into database {_SPARE_DATABASE}."
    )
    dsn = databases.find(address.dsn(), [_SPARE_DATABASE], progress, create=True)
    if workload == "snb":
        samples.load_network(dsn, _SCALE, server.free_bytes(), progress)
    else:
        samples.load_links(dsn, _NODES, server.free_bytes(), progress)
    return _SPARE_DATABASE, schema


def _crash(
    server: PrivateServer,
    name: str,
    workload: Workload,
    options: RunOptions,
    snb: SnbOptions,
    after_s: float,
    progress: RunProgress,
) -> Crash:
    if workload == "snb":
        implementation = choose(snb.implementation)
        start = partial(execute, Snb(), workload_options=snb)
        damaged_writes = partial(snb_durability.damaged_writes, implementation)
        check_data = implementation.check_consistency
    else:
        start = partial(execute, Linkbench(), workload_options=LinkbenchOptions())
        damaged_writes = partial(linkbench_durability.damaged_writes)
        check_data = Linkbench().check_data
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
            run = start(dsn, doomed, progress=progress, listeners=Listeners(on_writes=on_writes))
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
        counts, examples = Counter[str](), list[str]()
        with database.connect(dsn) as conn:
            for kind, write in damaged_writes(conn, journal):
                counts[kind] += 1
                if len(examples) < _EXAMPLES:
                    examples.append(f"{kind.capitalize()}: {write}")
    if not journal.acknowledged:
        errors = [calls.first_error for calls in run.operations.values() if calls.failed]
        raise InconclusiveError(
            f"No {workload} write was acknowledged before the crash, so it shows nothing. "
            f"The first error was: {errors[0] if errors else 'none'}"
        )
    wrong = [finding for finding in check_data(dsn, progress) if finding.violations]
    return Crash(
        workload=workload,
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
