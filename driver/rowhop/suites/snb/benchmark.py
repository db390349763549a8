"""An SNB run: fresh data, a plan that fits it, the phases, and the record."""

from dataclasses import replace

from rowhop.config.models import FOREVER_S, RunOptions, SnbOptions
from rowhop.results.record import Record
from rowhop.runner import saving
from rowhop.runner.phases import Job, Listeners, RunProgress, measure
from rowhop.runner.saving import Destination
from rowhop.server import limits, pooling
from rowhop.suites.snb import notice
from rowhop.suites.snb.ldbc_files import LdbcFiles, file_names
from rowhop.suites.snb.operations import COMPLEX, OPERATIONS, SHORT
from rowhop.suites.snb.workload import plan as planning
from rowhop_core import database
from rowhop_loader import definitions, manifest, upkeep
from rowhop_loader.snb import reset, tables
from rowhop_loader.snb.tables import SCHEMA

_ENOUGH_CALLS = 10


def run(
    dsn: str,
    options: RunOptions,
    snb: SnbOptions,
    progress: RunProgress,
    listeners: Listeners | None = None,
) -> Record:
    """Run the Interactive workload; return the record that was saved."""
    official_files = file_names(snb.ldbc_name) if snb.ldbc_results else []
    destination = Destination.choose("snb", options, official_files)
    listeners = listeners or Listeners()
    official = LdbcFiles(destination.folder, snb.ldbc_name, snb.ldbc_unit)
    if snb.ldbc_results:
        listeners = replace(listeners, on_interval=official.record)
    with database.exclusive(dsn, SCHEMA) as conn:
        plan = planning.make(options, snb, manifest.require(conn, SCHEMA))
        route = pooling.choose(conn, dsn, options)
        each = len({statement.read_only for statement in plan.workload.statements})
        stream_files = len(plan.workload.schedule.stream_files)
        plan.warnings += limits.check(conn, route, options, each, stream_files)
        loaded = reset.ensure_fresh(conn, dsn, progress)
        planning.fit_to_data(plan, conn)
        plan.warnings += loaded.warnings + definitions.warnings(conn, SCHEMA, loaded)
        plan.warnings += upkeep.vacuum_warnings(conn, SCHEMA, tables.ALL)
        for text in plan.warnings + plan.notes:
            progress.note(text)
        writes = bool(plan.workload.schedule.inserts)
        job = Job(
            "snb",
            plan.workload,
            SCHEMA,
            loaded,
            route,
            plan.warnings,
            offered_ops_s=plan.offered_ops_s,
            warmup_tasks=plan.warmup_tasks,
            counted_warmup=bool(snb.operations),
            tasks=plan.tasks,
            on_connected=lambda: reset.before_writing(conn) if writes else None,
            listeners=listeners,
            replaceable=[operation.statement for operation in OPERATIONS.values()],
        )
        if snb.operations:
            options = replace(options, warmup_s=FOREVER_S if plan.warmup_tasks else 0)
        measured = measure(job, conn, dsn, options, destination, progress)
        record = measured.record
        reads, shorts = (record["classes"].get(c, {}).get("succeeded", 0) for c in (COMPLEX, SHORT))
        ratio = round(shorts / reads, 4) if reads else None
        record["snb"] = {**plan.details, "short_reads_per_complex_read": ratio}
        record["warnings"] += _empty_reads(record)
        record["notice"] = notice.for_run(plan.details)
        saving.save(
            record, measured.files | official.files(scheduled=plan.workload.scheduled), progress
        )
        if writes:
            reset.after_writing(conn, dsn, progress, hurry=record["status"] != "complete")
    saving.publish(record, options, progress)
    return record


def _empty_reads(record: Record) -> list[str]:
    names = [
        name
        for name, own in record["operations"].items()
        if name.startswith("IC") and own["count"] >= _ENOUGH_CALLS and not own["rows"]
    ]
    warning = f"No call of {', '.join(names)} returned a row, so that may not be typical work."
    return [warning] if names else []
