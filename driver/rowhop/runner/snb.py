"""An SNB run: fresh data, a plan that fits it, the phases, and the record."""

from rowhop.config.models import RunOptions, SnbOptions
from rowhop.results import record as records
from rowhop.results.record import Record
from rowhop.runner.phases import Destination, Job, RunProgress, measure
from rowhop.server import limits, pooling, telemetry
from rowhop.workloads.snb import notice
from rowhop.workloads.snb import plan as planning
from rowhop.workloads.snb.operations import COMPLEX, SHORT
from rowhop_loader import database, definitions, manifest, upkeep
from rowhop_loader.snb import reset, tables
from rowhop_loader.snb.tables import SCHEMA

_ENOUGH_CALLS = 10


def run(dsn: str, options: RunOptions, snb: SnbOptions, progress: RunProgress) -> Record:
    """Run the Interactive workload; return the record that was saved."""
    destination = Destination.choose("snb", options)
    with database.exclusive(dsn, SCHEMA) as conn:
        plan = planning.make(options, snb, manifest.require(conn, SCHEMA))
        route = pooling.choose(conn, dsn, options)
        each = len({statement.read_only for statement in plan.workload.statements})
        plan.warnings += limits.check(conn, route, options, each)
        loaded = reset.ensure_fresh(conn, dsn, progress)
        planning.fit_to_data(plan, conn)
        plan.warnings += loaded.warnings + definitions.warnings(conn, SCHEMA, loaded)
        plan.warnings += upkeep.vacuum_warnings(conn, SCHEMA, tables.ALL)
        for text in plan.warnings + plan.notes:
            progress.note(text)
        job = Job(
            "snb",
            plan.workload,
            loaded,
            telemetry.describe(conn),
            route,
            plan.warnings,
            offered_ops_s=plan.offered_ops_s,
            warmup_tasks=plan.warmup_tasks,
        )
        writes = bool(plan.workload.schedule.inserts)
        if writes:
            reset.before_writing(conn)
        record = measure(job, dsn, options, destination, progress).record
        reads, shorts = (record["classes"].get(c, {}).get("succeeded", 0) for c in (COMPLEX, SHORT))
        ratio = round(shorts / reads, 4) if reads else None
        record["snb"] = {**plan.details, "short_reads_per_complex_read": ratio}
        record["warnings"] += _empty_reads(record)
        record["notice"] = notice.for_run(plan.details)
        records.save(destination.folder, record)
        if writes:
            reset.after_writing(conn, dsn, progress, hurry=record["status"] != "complete")
    return record


def _empty_reads(record: Record) -> list[str]:
    names = [
        name
        for name, own in record["operations"].items()
        if name.startswith("IC") and own["count"] >= _ENOUGH_CALLS and not own["rows"]
    ]
    warning = f"No call of {', '.join(names)} returned a row, so that may not be typical work."
    return [warning] if names else []
