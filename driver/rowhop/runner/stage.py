"""A job whose clients are connected, so that its phases can begin."""

import shlex
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace

from rowhop.config.models import FOREVER_S, RunOptions
from rowhop.config.processes import process_count
from rowhop.engine.cluster import Cluster
from rowhop.engine.coordinator import Coordinator
from rowhop.engine.session import Target
from rowhop.results import record as records
from rowhop.results import timeline
from rowhop.results.run import Server
from rowhop.results.tally import Interval, Tally
from rowhop.runner import own_queries, typical_plans, validated
from rowhop.runner.job import Job, RunProgress
from rowhop.runner.saving import Destination
from rowhop.server import monitor, pooling, standbys, telemetry, waits
from rowhop.server.monitor import Monitor
from rowhop_core.database import Connection
from rowhop_core.errors import InputError
from rowhop_core.session_setup import SessionSetup
from rowhop_loader import definitions


@dataclass(frozen=True)
class Stage:
    job: Job
    options: RunOptions
    destination: Destination
    progress: RunProgress
    server: Server
    sql_in_use: dict[str, str]
    own_sql: own_queries.OwnQueries
    warnings: list[str]
    lags: Sequence[standbys.Lag]
    cluster: Cluster | None
    target: Target
    coordinator: Coordinator
    watcher: Monitor
    measuring: threading.Event
    """Set while the measured phase, or a slice of it, runs."""
    plans: dict[str, list[str]]
    """With --plans, it is filled as the stage's block ends."""

    def new_tally(self, phase: str) -> Tally:
        job, folder = self.job, self.destination.folder

        def on_interval(interval: Interval) -> None:
            if phase == timeline.MEASURE and job.listeners.on_interval:
                job.listeners.on_interval(interval)
            timeline.append(folder, phase, interval, scheduled=job.workload.scheduled)

        return Tally(
            [statement.operation for statement in job.workload.statements],
            scheduled=job.workload.scheduled,
            folder=folder if phase == timeline.MEASURE else None,
            progress_s=self.options.progress_s,
            on_progress=lambda sample: self.progress.pulse(phase, sample),
            on_interval=on_interval,
            on_writes=job.listeners.on_writes,
        )


@contextmanager
def connected(
    job: Job,
    conn: Connection,
    dsn: str,
    options: RunOptions,
    destination: Destination,
    progress: RunProgress,
) -> Iterator[Stage]:
    if (options.scheduler or options.read_dsns) and job.route.mode != "none":
        raise InputError("--scheduler and --read-dsn need direct connections. Use no pooler.")
    if len(options.read_dsns) > options.clients:
        raise InputError("Each client reads one standby. Name fewer, or raise --clients.")
    if job.counted_warmup:
        options = replace(options, warmup_s=FOREVER_S if job.warmup_tasks else 0)
    if options.jit:
        conn.set_up(SessionSetup({"jit": "on"}))  # So that the run records it.
        job = replace(job, setup=replace(job.setup, settings={**job.setup.settings, "jit": "on"}))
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
        plans = stack.enter_context(typical_plans.afterwards(job, own_sql, dsn, options, progress))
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
        name = waits.session_name(conn.info.parameter_status("application_name") or "rowhop")
        entry = stack.enter_context(
            pooling.client_dsn(dsn, job.route, options.clients * _width(job))
        )
        target = Target(
            waits.named(entry, name),
            options.isolation,
            options.timeout_s,
            job.route,
            own_sql.sql,
            [waits.named(standby, name) for standby in options.read_dsns],
            job.shard_probes,
            job.composition,
            job.setup,
            _marks(job),
        )
        journal = job.listeners.on_writes is not None
        coordinator = stack.enter_context(
            Coordinator(job.workload, target, options, job.max_failures, cluster, journal=journal)
        )
        records.reserve(folder)
        timeline.begin(folder)
        job.on_connected()
        operations = [statement.operation for statement in job.workload.statements]
        clients = monitor.Clients(
            name, operations, measuring, [lag.conn for lag in lags], job.route.private
        )
        watcher = stack.enter_context(monitor.watching(dsn, clients, local=server.local))
        yield Stage(
            job,
            options,
            destination,
            progress,
            server,
            sql_in_use,
            own_sql,
            unvalidated,
            lags,
            cluster,
            target,
            coordinator,
            watcher,
            measuring,
            plans,
        )


def _marks(job: Job) -> dict[str, str]:
    """By operation, the mark by which a sample of the waits can name it."""
    if job.shard_probes:  # A session hands a call to a Citus worker only if it knows its text.
        return {}
    return {s.operation: waits.mark(number) for number, s in enumerate(job.workload.statements)}


def _unvalidated(job: Job, own_sql: own_queries.OwnQueries, options: RunOptions) -> list[str]:
    if not job.validate_command:
        return []
    queries = f" --queries {shlex.quote(str(options.queries))}" if options.queries else ""
    checksums = {**job.own_checksums, **own_sql.operation_checksums}
    operations = [statement.operation for statement in job.workload.statements]
    return validated.warnings(job.loaded, checksums, operations, job.validate_command + queries)


def _width(job: Job) -> int:
    return job.composition.width if job.composition else 1


def _processes(job: Job, options: RunOptions, server: Server, cluster: Cluster | None) -> int:
    if cluster:
        threads = min(host.threads for host in cluster.hosts)
        options = replace(options, processes=(options.processes or threads) * len(cluster.hosts))
    # Composed operations run Python between their calls, which one process would serialize.
    shares_cores = server.local and not job.composition
    return process_count(options, shares_cores=shares_cores, width=_width(job))
