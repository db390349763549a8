"""Takes any workload through warm-up and measurement, and judges the outcome."""

import math
import os
import platform
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

from rowhop.config.models import Route, RunOptions
from rowhop.engine.contract import Workload
from rowhop.engine.coordinator import Coordinator, Outcome, process_count
from rowhop.engine.session import Target
from rowhop.results import record as records
from rowhop.results.record import Record
from rowhop.results.tally import Interval, Pulse, Tally
from rowhop.server import limits, pooling, telemetry
from rowhop_loader import database
from rowhop_loader.manifest import Manifest
from rowhop_loader.progress import Progress

_SATURATED = 0.8


class RunProgress(Progress, Protocol):
    def pulse(self, phase: str, pulse: Pulse) -> None: ...


@dataclass(frozen=True)
class Job:
    """A workload that is ready to run, and what its record should say of it."""

    name: str
    workload: Workload
    loaded: Manifest
    server: dict[str, Any]
    route: Route
    warnings: list[str]
    offered_ops_s: float | None = None
    warmup_tasks: int | None = None
    tasks: int | None = None
    tasks_per_client: int | None = None
    max_failures: int | None = None
    tolerates_failures: bool = False
    """Whether a run is complete although some operations failed."""
    on_connected: Callable[[], None] = lambda: None
    """Called before the first request, once nothing is left to refuse."""
    on_interval: Callable[[Interval], None] | None = None


@dataclass(frozen=True)
class Measured:
    record: Record
    tally: Tally
    warmup_operations: int


@dataclass(frozen=True)
class Destination:
    run_id: str
    folder: Path

    @staticmethod
    def choose(workload: str, options: RunOptions) -> "Destination":
        run_id = records.new_run_id(workload)
        folder = options.out or Path("results", run_id)
        records.check_folder(folder)
        return Destination(run_id, folder)


def check_server(dsn: str, options: RunOptions) -> None:
    """Refuse before a load what a run after it would refuse."""
    with database.connect(dsn) as conn:
        limits.check(conn, pooling.choose(conn, dsn, options), options)


def measure(
    job: Job, dsn: str, options: RunOptions, destination: Destination, progress: RunProgress
) -> Measured:
    folder, server = destination.folder, job.server
    options = replace(options, processes=process_count(options, shares_cores=server["local"]))
    categories = {s.operation: s.category for s in job.workload.statements}

    def new_tally(phase: str, logs: Path | None) -> Tally:
        return Tally(
            list(categories),
            scheduled=job.workload.scheduled,
            folder=logs,
            pulse_s=options.progress_s,
            on_pulse=lambda pulse: progress.pulse(phase, pulse),
            on_interval=job.on_interval if logs else None,
        )

    warnings = list(job.warnings)
    tally = new_tally("measure", folder)
    warm_tally, warmed_s = new_tally("warm-up", None), 0.0
    with ExitStack() as stack:
        entrance = stack.enter_context(pooling.entrance(dsn, job.route, options.clients))
        target = Target(entrance, options.isolation, options.timeout_s, job.route)
        coordinator = Coordinator(job.workload, target, options, job.max_failures)
        stack.enter_context(coordinator)
        folder.mkdir(parents=True, exist_ok=True)
        job.on_connected()
        if options.warmup_s:
            warm = coordinator.run(options.warmup_s, warm_tally, job.warmup_tasks)
            warmed_s = warm.duration_s
            warnings += _warmup_warnings(warm, warm_tally, options)
        if options.warmup_s and (warm.error or warm.interrupted):
            outcome = Outcome(0.0, [], 0.0, False, warm.interrupted, warm.error, 0)
            now_ns = time.monotonic_ns()
            tally.begin(now_ns, workers=0)
            tally.finish(now_ns)
        else:
            outcome = coordinator.run(options.duration_s, tally, job.tasks, job.tasks_per_client)

    measured = records.measurements(tally, categories, outcome.duration_s)
    status, error = _verdict(outcome, measured, tolerant=job.tolerates_failures)
    if status == "complete" and measured["failed"]:
        warnings.append(_failures(measured))
    record = {
        "format_version": records.FORMAT_VERSION,
        "run_id": destination.run_id,
        "workload": job.name,
        "status": status,
        "error": error,
        "started_at": datetime.fromtimestamp(tally.start_epoch_s, UTC).isoformat("T", "seconds"),
        "folder": str(folder.resolve()),
        "isolation": options.isolation,
        "pooler": asdict(job.route),
        "clients": options.clients,
        "processes": options.processes,
        "warmup_s": round(warmed_s, 3),
        "ended_early": outcome.exhausted and outcome.duration_s < 0.99 * options.duration_s,
        "offered_ops_s": job.offered_ops_s,
        "driver_cpu_s": round(sum(outcome.worker_cpu_s) + outcome.coordinator_cpu_s, 3),
        "abandoned": outcome.abandoned,
        **measured,
        "warnings": warnings
        + _schedule_warnings(measured, job.offered_ops_s)
        + _warnings(outcome, options, server),
        "options": {k: str(v) if isinstance(v, Path) else v for k, v in asdict(options).items()},
        "data": {
            "layout": job.loaded.layout,
            "loaded_at": job.loaded.loaded_at,
            "source": job.loaded.source,
            "rows": job.loaded.rows,
            "fingerprint": job.loaded.fingerprint,
            "routines": job.loaded.routines,
        },
        "server": server,
        "driver": {
            "rowhop": version("rowhop"),
            "psycopg": version("psycopg"),
            "python": platform.python_version(),
            "platform": platform.platform(),
            "cores": os.cpu_count(),
        },
    }
    warmed = sum(own.service.count for own in warm_tally.operations.values())
    return Measured(record, tally, warmed)


def _failures(measured: Record) -> str:
    name, own = next((name, own) for name, own in measured["operations"].items() if own["failed"])
    return f"Failed operations: {measured['failed']:,}, such as {name}: {own['first_error']}"


def _verdict(outcome: Outcome, measured: Record, *, tolerant: bool) -> tuple[str, str | None]:
    if outcome.interrupted:
        return "interrupted", outcome.error
    if outcome.error:
        return "failed", outcome.error
    if measured["failed"] and not (tolerant and measured["succeeded"]):
        return "failed", _failures(measured)
    if not measured["attempted"]:
        return "failed", "No operation fell within the run. Raise the rate or the duration."
    return "complete", None


def _warmup_warnings(warm: Outcome, tally: Tally, options: RunOptions) -> list[str]:
    warnings = []
    if warm.error or warm.interrupted:
        warnings.append("The run ended during the warm-up, so nothing was measured.")
    elif warm.duration_s < 0.99 * options.warmup_s:
        warnings.append(
            f"The warm-up ended after {warm.duration_s:.1f} s of {options.warmup_s:g}, having "
            "used its share of the update stream."
        )
    if failed := sum(own.failures.total() for own in tally.operations.values()):
        warnings.append(f"{failed:,} operations failed during the warm-up; they are in no total.")
    return warnings


def _schedule_warnings(measured: Record, offered_ops_s: float | None) -> list[str]:
    warnings = []
    offered = (offered_ops_s or 0) * measured["duration_s"]
    # Chance alone moves a short run's count, the more so where operations come in walks.
    if measured["attempted"] < 0.95 * offered - 10 * math.sqrt(offered):
        warnings.append(
            f"The run fell behind: it attempted {measured['attempted'] / offered:.0%} of the "
            "operations that it was offered."
        )
    missed = [name for name, own in measured["classes"].items() if own["on_time_rule_met"] is False]
    if missed and measured["on_time_rule_met"]:
        warnings.append(
            "The on-time rule is met only when all operations are pooled. It is missed by: "
            f"{', '.join(missed).replace('_', ' ')}."
        )
    if measured["unstarted"]:
        warnings.append(
            f"{measured['unstarted']:,} scheduled operations were overdue and had not started "
            "when the run ended. They count as late, but are in no latency figure."
        )
    return warnings


def _warnings(outcome: Outcome, options: RunOptions, server: dict[str, Any]) -> list[str]:
    warnings = []
    if outcome.exhausted and outcome.duration_s < 0.99 * options.duration_s:
        warnings.append(
            f"The update stream ran out, so the run ended after {outcome.duration_s:.1f} s of "
            f"{options.duration_s:g}. The figures cover that time."
        )
    busiest = max(outcome.worker_cpu_s, default=0.0)
    if busiest > _SATURATED * outcome.duration_s > 0:
        warnings.append(
            f"A driver process was busy {busiest / outcome.duration_s:.0%} of the time, so the "
            "driver may have limited the result. Raise --processes."
        )
    settings = server["settings"]
    if off := [name for name in telemetry.DURABILITY if settings.get(name) == "off"]:
        warnings.append(f"Durability is off on the server ({', '.join(off)}), so writes look fast.")
    return warnings
