"""Makes a run's record from what its phases measured."""

import os
import platform
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version

from rowhop.config.models import RunOptions, parse_tag
from rowhop.engine.connections import on_standby
from rowhop.engine.coordinator import Outcome
from rowhop.results import curves, measurements, plans
from rowhop.results import record as records
from rowhop.results.run import FORMAT_VERSION, Cost, Data, Event, Host, Run, SlowCall
from rowhop.results.stored import Stored
from rowhop.results.tally import Tally
from rowhop.runner import explaining, judging, own_queries
from rowhop.runner.job import Job, Measured
from rowhop.runner.stage import Stage
from rowhop.server import machine
from rowhop_core.options import as_recorded


@dataclass(frozen=True)
class Phases:
    outcome: Outcome
    tally: Tally
    warmup_s: float
    warmup_operations: int
    warnings: list[str]
    used: dict[str, float | None]
    """By how much the server's counters rose in the measured phase."""
    run_time: Callable[[float], float]
    """Turns seconds on the monotonic clock into seconds of the measured phase."""


def record(stage: Stage, done: Phases) -> Measured:
    """Call it after the stage's block has ended."""
    job, options, server, own_sql = stage.job, stage.options, stage.server, stage.own_sql
    destination, cluster, watcher = stage.destination, stage.cluster, stage.watcher
    folder = destination.folder
    outcome, tally, statements = done.outcome, done.tally, job.workload.statements
    measured = measurements.summarise(
        tally,
        {statement.operation: statement.category for statement in statements},
        job.offered_ops_s,
        sees_lag=not options.read_dsns or any(s.must_return_row for s in statements),
        sees_decoding=not job.composition,  # Its replies are decoded on threads.
    )
    status, error = judging.verdict(outcome, measured, tolerant=job.tolerates_failures)
    warnings = [*job.warnings, *own_sql.warnings, *stage.warnings, *done.warnings]
    if status == "complete" and measured.failed:
        warnings.append(judging.failures(measured))
    for judge in (judging.schedule_warnings, judging.shift_warnings, judging.decode_warnings):
        warnings += judge(measured)
    cpu_s = sum(outcome.worker_cpu_s) + outcome.coordinator_cpu_s
    run = measured.extended(
        Run,
        format_version=FORMAT_VERSION,
        run_id=destination.run_id,
        workload=job.name,
        label=options.label,
        tags=dict(map(parse_tag, options.tags)),
        status=status,
        error=error,
        started_at=datetime.fromtimestamp(tally.start_epoch_s, UTC).isoformat("T", "seconds"),
        folder=str(folder.resolve()),
        isolation=options.isolation,
        read_isolation=on_standby(stage.target, 0).isolation,
        pooler=job.route,
        clients=options.clients,
        processes=options.processes,
        hosts=[_fields_of(Host, h) for h in cluster.hosts[: options.processes]] if cluster else [],
        standbys=[lag.summary() for lag in stage.lags],
        warmup_s=round(done.warmup_s, 3),
        ended_early=outcome.exhausted and outcome.duration_s < 0.99 * options.duration_s,
        overrun_s=round(outcome.overrun_s, 6),
        driver_cpu_s=round(cpu_s, 3),
        abandoned=outcome.abandoned,
        cost=_cost(job, options, {"client_cpu_us": cpu_s * 1e6, **done.used}, measured.attempted),
        events=[
            Event(
                kind=s.kind,
                start_s=round(done.run_time(s.start_s), 1),
                end_s=round(done.run_time(s.end_s), 1),
            )
            for s in watcher.spans
        ],
        events_watched=watcher.watched,
        slowest=sorted(_slowest(job, own_sql, tally), key=lambda call: -call.service_us),
        warnings=warnings + judging.driver_warnings(outcome, options, server),
        options=records.without_stand_ins(as_recorded(options)),
        queries=own_sql.checksums,
        data=_fields_of(Data, job.loaded) | {"definitions": dict(sorted(stage.sql_in_use.items()))},
        server=server,
        driver={
            "rowhop": version("rowhop"),
            "psycopg": version("psycopg"),
            "python": platform.python_version(),
            "platform": platform.platform(),
            "cores": os.cpu_count(),
            "processor": machine.processor(),
            "memory_gib": round(machine.memory_mb() / 1024),
        },
    )
    run = explaining.explained(run, stage, outcome, done.used, done.run_time)
    files = {f"queries/{name}.sql": text for name, text in own_sql.sources.items()}
    if stage.plans:
        files[plans.NAME] = plans.as_text(stage.plans)
    return Measured(
        run, {curves.NAME: curves.as_text(tally), **files}, tally, done.warmup_operations
    )


def _fields_of(kind: type[Stored], source: object) -> dict[str, object]:
    return {name: getattr(source, name) for name in kind.model_fields}


def _cost(job: Job, options: RunOptions, used: dict[str, float | None], attempted: int) -> Cost:
    unknown = set()
    if job.route.mode == "transaction":  # Shared sessions cannot be made to report in time.
        unknown |= {"buffer_hits", "buffer_reads"}
    if options.read_dsns or job.shard_probes:  # Other servers did some of the work.
        unknown |= {"buffer_hits", "buffer_reads", "server_cpu_us"}
    if job.shard_probes:
        unknown.add("wal_bytes")
    known = {name: used.get(name) for name in Cost.model_fields.keys() - unknown if attempted}
    each = {name: round(total / attempted, 3) for name, total in known.items() if total is not None}
    return Cost.model_validate(dict.fromkeys(Cost.model_fields) | each)


def _slowest(job: Job, own_sql: own_queries.OwnQueries, tally: Tally) -> Iterator[SlowCall]:
    setup = job.setup.statements(local=False)
    for statement in job.workload.statements:
        for call in tally.operations[statement.operation].slowest:
            sent = job.form_of(statement, call.arguments)
            sql = "; ".join([*setup, own_sql.as_sql(sent, call.arguments)])
            yield SlowCall(
                operation=statement.operation,
                service_us=(call.service_ns + 500) // 1000,
                at_s=round((call.sent_ns - tally.start_ns) / 1e9, 3),
                sql=sql if statement.read_only else f"BEGIN; {sql} ROLLBACK;",
            )
