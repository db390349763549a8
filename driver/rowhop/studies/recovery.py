"""Kills the private server in mid-run, restarts it, and checks what it kept."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from random import Random
from threading import Timer

import psycopg

from rowhop.config.models import LinkbenchOptions, RunOptions, SnbOptions
from rowhop.results.record import Record
from rowhop.results.samples import Write
from rowhop.runner.phases import Listeners, RunProgress
from rowhop.server import databases
from rowhop.server.postgres import NAME, PrivateServer
from rowhop.studies import durability, samples
from rowhop.studies.durability import Journal
from rowhop.suites.linkbench import benchmark as linkbench
from rowhop.suites.snb import benchmark as snb
from rowhop_core import database
from rowhop_core.errors import RowhopError, ServerError, without_passwords
from rowhop_loader import consistency, manifest

WORKLOADS = ("snb", "linkbench")
SCOPE = (
    "This shows a crash of the server's processes, not a power cut: the operating system kept "
    "its cache."
)
_SPARE_DATABASE = "recovery"
_SCALE, _NODES = 0.1, 10_000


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


def check(
    server: PrivateServer,
    options: RunOptions,
    request: RecoveryRequest,
    data_home: Path,
    progress: RunProgress,
) -> Record:
    server.start(progress)
    with database.connect(server.require_own().dsn()) as conn:
        if database.any_command_runs(conn):
            raise ServerError(
                "Another rowhop command is using the private server, and the crash would end it. "
                "Wait for it."
            )
    moments, crashes, unsafe = Random(options.seed), [], []
    status, error = "complete", None
    try:
        for workload in request.workloads:
            name = _loaded_database(server, request.database, workload, data_home, progress)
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
    totals = {
        key: sum(crash[key] for crash in crashes)
        for key in ("acknowledged", "unknown", "lost", "partial", "inconsistent")
    }
    damaged = totals["lost"] or totals["partial"] or totals["inconsistent"]
    return {
        "passed": not (damaged or unsafe or error),
        "status": status,
        "error": error,
        **totals,
        "recovery_s": max(crash["recovery_s"] for crash in crashes),
        "unsafe_settings": list(dict.fromkeys(unsafe)),
        "crashes": crashes,
        "scope": SCOPE,
    }


def seconds_needed(after_s: float) -> float:
    """Of a run that is to crash so long after its first write."""
    return after_s + min(max(1, after_s), 3)


def _loaded_database(
    server: PrivateServer, name: str, workload: str, data_home: Path, progress: RunProgress
) -> str:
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
) -> Record:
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
        run = replace(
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
                record = snb.run(dsn, run, snb_options, progress, listeners)
            else:
                record = linkbench.run(dsn, run, LinkbenchOptions(), progress, None, listeners)
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()
        began = time.monotonic()
        dsn = server.start(progress).dsn(name)
        recovery_s = time.monotonic() - began
        if record["status"] == "interrupted":
            raise KeyboardInterrupt
        if not killed or not record["attempted"] or record["status"] == "complete":
            cause = record["error"] or "its update stream ran out. Use a shorter --within."
            raise RowhopError(f"The {workload} run ended before the crash: {cause}")
        with database.connect(dsn) as conn:
            verify = durability.check_snb if workload == "snb" else durability.check_linkbench
            findings = verify(conn, journal)
    if not findings.acknowledged:
        errors = [own["first_error"] for own in record["operations"].values() if own["failed"]]
        raise InconclusiveError(
            f"No {workload} write was acknowledged before the crash, so it shows nothing. "
            f"The first error was: {errors[0] if errors else 'none'}"
        )
    wrong = [own for own in consistency.check(dsn, progress, [workload]) if own.violations]
    findings.examples += [f"Inconsistent: {own.name}, such as {own.example}" for own in wrong]
    return {
        "workload": workload,
        "after_s": round(after_s, 3),
        "processes_killed": killed[0],
        "recovery_s": round(recovery_s, 3),
        **asdict(findings),
        "inconsistent": sum(own.violations for own in wrong),
    }
