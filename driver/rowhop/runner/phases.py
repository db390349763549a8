"""Takes any workload through warm-up and measurement, and makes its record."""

import os
import platform
import shlex
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

from rowhop.config.models import FOREVER_S, Route, RunOptions
from rowhop.config.processes import process_count
from rowhop.engine.cluster import Cluster
from rowhop.engine.connections import on_standby
from rowhop.engine.contract import Composition, Statement, Workload
from rowhop.engine.coordinator import Coordinator, Outcome
from rowhop.engine.session import Target
from rowhop.results import curves, measurements, timeline
from rowhop.results import record as records
from rowhop.results.run import FORMAT_VERSION, Cost, Data, Event, Host, Run, Server, SlowCall
from rowhop.results.samples import Write
from rowhop.results.stored import Facts, Stored
from rowhop.results.tally import Interval, ProgressSample, Tally
from rowhop.runner import judging, own_queries, validated
from rowhop.runner.saving import Destination
from rowhop.server import limits, monitor, pooling, standbys, telemetry
from rowhop.server.monitor import Monitor
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError
from rowhop_core.options import as_recorded
from rowhop_core.progress import Progress
from rowhop_core.session_setup import SessionSetup
from rowhop_loader import definitions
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


@dataclass(frozen=True)
class _Phases:
    outcome: Outcome
    tally: Tally
    warmup_s: float
    warmup_operations: int
    warnings: list[str]
    used: dict[str, float | None]
    """By how much the server's counters rose in the measured phase."""


def check_server(dsn: str, options: RunOptions) -> None:
    """Refuse before a load what a run after it would refuse."""
    with database.connect(dsn) as conn:
        limits.check(conn, pooling.choose(conn, dsn, options), options)


def measure(
    job: Job,
    conn: Connection,
    dsn: str,
    options: RunOptions,
    destination: Destination,
    progress: RunProgress,
) -> Measured:
    if (options.scheduler or options.read_dsns) and job.route.mode != "none":
        raise InputError("--scheduler and --read-dsn need direct connections. Use no pooler.")
    if len(options.read_dsns) > options.clients:
        raise InputError("Each client reads one standby. Name fewer, or raise --clients.")
    if job.counted_warmup:
        options = replace(options, warmup_s=FOREVER_S if job.warmup_tasks else 0)
    folder, measuring = destination.folder, threading.Event()
    server = telemetry.describe(conn, job.route)
    if job.shard_probes:
        server = server.replace(citus=telemetry.describe_citus(conn))
    sql_in_use = definitions.take(conn, job.schema)
    with ExitStack() as stack:
        statements = job.replaceable or job.workload.statements
        own_sql = stack.enter_context(
            own_queries.installed(
                conn, dsn, job.schema, options.queries, statements, job.fit_own_sql
            )
        )
        unvalidated = _unvalidated(job, own_sql, options)
        for warning in unvalidated:
            progress.note(warning)
        lags = stack.enter_context(
            standbys.following(dsn, options.read_dsns, options.clients, _width(job), measuring)
        )
        cluster = None
        if options.scheduler:
            cluster = stack.enter_context(closing(Cluster(options.scheduler, dsn)))
        options = replace(options, processes=_processes(job, options, server, cluster))
        target = Target(
            stack.enter_context(pooling.client_dsn(dsn, job.route, options.clients * _width(job))),
            options.isolation,
            options.timeout_s,
            job.route,
            own_sql.sql,
            options.read_dsns,
            job.shard_probes,
            job.composition,
            job.setup,
        )
        journal = job.listeners.on_writes is not None
        coordinator = stack.enter_context(
            Coordinator(job.workload, target, options, job.max_failures, cluster, journal=journal)
        )
        records.reserve(folder)
        timeline.begin(folder)
        job.on_connected()
        watcher = stack.enter_context(monitor.watching(dsn, local=server.local))
        done = _run_phases(job, options, folder, progress, coordinator, watcher, measuring)

    outcome, tally, statements = done.outcome, done.tally, job.workload.statements
    measured = measurements.summarise(
        tally,
        {statement.operation: statement.category for statement in statements},
        job.offered_ops_s,
        sees_lag=not options.read_dsns or any(s.must_return_row for s in statements),
        sees_decoding=not job.composition,  # Its replies are decoded on threads.
    )
    status, error = judging.verdict(outcome, measured, tolerant=job.tolerates_failures)
    warnings = [*job.warnings, *own_sql.warnings, *unvalidated, *done.warnings]
    if status == "complete" and measured.failed:
        warnings.append(judging.failures(measured))
    for judge in (judging.schedule_warnings, judging.shift_warnings, judging.decode_warnings):
        warnings += judge(measured)
    cpu_s, zero_s = sum(outcome.worker_cpu_s) + outcome.coordinator_cpu_s, tally.start_ns / 1e9
    run = measured.extended(
        Run,
        format_version=FORMAT_VERSION,
        run_id=destination.run_id,
        workload=job.name,
        label=options.label,
        status=status,
        error=error,
        started_at=datetime.fromtimestamp(tally.start_epoch_s, UTC).isoformat("T", "seconds"),
        folder=str(folder.resolve()),
        isolation=options.isolation,
        read_isolation=on_standby(target, 0).isolation,
        pooler=job.route,
        clients=options.clients,
        processes=options.processes,
        hosts=[_fields_of(Host, h) for h in cluster.hosts[: options.processes]] if cluster else [],
        standbys=[lag.summary() for lag in lags],
        warmup_s=round(done.warmup_s, 3),
        ended_early=outcome.exhausted and outcome.duration_s < 0.99 * options.duration_s,
        overrun_s=round(outcome.overrun_s, 6),
        driver_cpu_s=round(cpu_s, 3),
        abandoned=outcome.abandoned,
        cost=_cost(job, options, {"client_cpu_us": cpu_s * 1e6, **done.used}, measured.attempted),
        events=[
            Event(
                kind=s.kind, start_s=round(s.start_s - zero_s, 1), end_s=round(s.end_s - zero_s, 1)
            )
            for s in watcher.spans
        ],
        events_watched=watcher.watched,
        slowest=sorted(_slowest(job, own_sql, tally), key=lambda call: -call.service_us),
        warnings=warnings + judging.driver_warnings(outcome, options, server),
        options=records.without_stand_ins(as_recorded(options)),
        queries=own_sql.checksums,
        data=_fields_of(Data, job.loaded) | {"definitions": dict(sorted(sql_in_use.items()))},
        server=server,
        driver={
            "rowhop": version("rowhop"),
            "psycopg": version("psycopg"),
            "python": platform.python_version(),
            "platform": platform.platform(),
            "cores": os.cpu_count(),
        },
    )
    files = {f"queries/{name}.sql": text for name, text in own_sql.sources.items()}
    return Measured(
        run, {curves.NAME: curves.as_text(tally), **files}, tally, done.warmup_operations
    )


def _unvalidated(job: Job, own_sql: own_queries.OwnQueries, options: RunOptions) -> list[str]:
    if not job.validate_command:
        return []
    queries = f" --queries {shlex.quote(str(options.queries))}" if options.queries else ""
    checksums = {**job.own_checksums, **own_sql.operation_checksums}
    operations = [statement.operation for statement in job.workload.statements]
    return validated.warnings(job.loaded, checksums, operations, job.validate_command + queries)


def _fields_of(kind: type[Stored], source: object) -> dict[str, object]:
    return {name: getattr(source, name) for name in kind.model_fields}


def _width(job: Job) -> int:
    return job.composition.width if job.composition else 1


def _processes(job: Job, options: RunOptions, server: Server, cluster: Cluster | None) -> int:
    if cluster:
        threads = min(host.threads for host in cluster.hosts)
        options = replace(options, processes=(options.processes or threads) * len(cluster.hosts))
    # Composed operations run Python between their calls, which one process would serialize.
    shares_cores = server.local and not job.composition
    return process_count(options, shares_cores=shares_cores, width=_width(job))


def _run_phases(
    job: Job,
    options: RunOptions,
    folder: Path,
    progress: RunProgress,
    coordinator: Coordinator,
    watcher: Monitor,
    measuring: threading.Event,
) -> _Phases:
    def new_tally(phase: str) -> Tally:
        def on_interval(interval: Interval) -> None:
            if phase == timeline.MEASURE and job.listeners.on_interval:
                job.listeners.on_interval(interval)
            timeline.append(folder, phase, interval, scheduled=job.workload.scheduled)

        return Tally(
            [statement.operation for statement in job.workload.statements],
            scheduled=job.workload.scheduled,
            folder=folder if phase == timeline.MEASURE else None,
            progress_s=options.progress_s,
            on_progress=lambda sample: progress.pulse(phase, sample),
            on_interval=on_interval,
            on_writes=job.listeners.on_writes,
        )

    tally, warm_s, warmed, warnings = new_tally(timeline.MEASURE), 0.0, 0, []
    if options.warmup_s:
        warm_tally = new_tally(timeline.WARMUP)
        warm = coordinator.run(options.warmup_s, warm_tally, job.warmup_tasks)
        warm_s, warmed = warm.duration_s + warm.overrun_s, warm_tally.service.count
        warnings = judging.warmup_warnings(warm, warm_tally, options, counted=job.counted_warmup)
        if warm.error or warm.interrupted:
            now_ns = time.monotonic_ns()
            tally.begin(now_ns, workers=0)
            tally.finish(now_ns)
            outcome = Outcome(0.0, 0.0, [], 0.0, False, warm.interrupted, warm.error, 0)
            return _Phases(outcome, tally, warm_s, warmed, warnings, {})
    before = watcher.counters()
    measuring.set()
    outcome = coordinator.run(options.duration_s, tally, job.tasks, job.tasks_per_client)
    measuring.clear()
    # After a failure the server may not answer, and its sessions have not reported.
    after = {} if outcome.error or outcome.interrupted else watcher.counters()
    used = {
        name: None if (start := before[name]) is None or end is None or end < start else end - start
        for name, end in after.items()
    }
    return _Phases(outcome, tally, warm_s, warmed, warnings, used)


def _cost(job: Job, options: RunOptions, used: dict[str, float | None], attempted: int) -> Cost:
    unknown = set()
    if job.route.mode == "transaction":  # Shared sessions cannot be made to report in time.
        unknown |= {"buffer_hits", "buffer_reads"}
    if options.read_dsns or job.shard_probes:  # Other servers did some of the work.
        unknown |= {"buffer_hits", "buffer_reads", "server_cpu_us"}
    if job.shard_probes:
        unknown.add("wal_bytes")
    known = {name: total for name, total in used.items() if name not in unknown and attempted}
    each = {name: round(total / attempted, 3) for name, total in known.items() if total is not None}
    return Cost.model_validate(dict.fromkeys(Cost.model_fields) | each)


def _slowest(job: Job, own_sql: own_queries.OwnQueries, tally: Tally) -> Iterator[SlowCall]:
    setup = job.setup.statements(local=False)
    for statement in job.workload.statements:
        for call in tally.operations[statement.operation].slowest:
            sql = "; ".join([*setup, own_sql.as_sql(statement, call.arguments)])
            yield SlowCall(
                operation=statement.operation,
                service_us=(call.service_ns + 500) // 1000,
                at_s=round((call.sent_ns - tally.start_ns) / 1e9, 3),
                sql=sql if statement.read_only else f"BEGIN; {sql} ROLLBACK;",
            )
