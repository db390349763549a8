"""An audit's report, in the sections of an LDBC full disclosure report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from rowhop.report import charts, document, run_charts, run_report, text, verdict
from rowhop.report.document import Block, Code, Document, Section, Table, Text, facts
from rowhop.results.run import Server
from rowhop.studies import check_reports as checks
from rowhop.studies.audit import bundle
from rowhop.studies.audit.findings import Audit, AuditLoad, Validation
from rowhop.studies.audit.system import COSTS
from rowhop.suites.snb.results import SnbRun

_COLUMNS = ("min", "max", "mean", "p50", "p90", "p95", "p99")
_MISSING = [Text("This step did not run.", "warning")]


def write(audit: Audit, folder: Path, bundled: Sequence[str]) -> None:
    run = audit.run
    sections = [
        Section("Summary", list(_summary(audit))),
        Section("Checklist", [rules(audit)]),
        Section("1. System and pricing", list(_system(audit))),
        Section("2. Data generation and loading", list(_data(audit.load))),
        Section("3. Driver", [_driver(run)] if run else _MISSING),
        Section("4. Performance", list(_performance(run, folder)) if run else _MISSING),
        Section("5. Validation", list(_validation(audit.validation))),
        Section("6. ACID", list(checks.acid(audit.acid)) if audit.acid else _MISSING),
        Section(
            "6.1 Durability and recovery",
            list(checks.recovery(audit.recovery)) if audit.recovery else _MISSING,
        ),
        Section(
            "6.2 Consistency after the run",
            [facts((k, n or "ok") for k, n in audit.consistency.items())]
            if audit.consistency
            else _MISSING,
        ),
        Section(
            "7. Supplementary materials",
            [Text(f"{bundle.NAME}, beside this report, holds: {', '.join(bundled)}.")],
        ),
        Section(
            "Appendix: the steps",
            [facts((k, f"{s:,.1f} s") for k, s in audit.step_seconds.items())],
        ),
        Section(
            "Appendix: all recorded settings",
            list(_all_settings(audit.system.server)),
        ),
    ]
    subtitle = (
        f"A workload derived from LDBC SNB Interactive v1, on PostgreSQL · {audit.started_at}"
    )
    page = Document("Disclosure report, unaudited", subtitle, sections, [audit.notice])
    document.write_html(page, folder / "report.html")
    document.write_markdown(page, folder / "report.md")


def rules(audit: Audit) -> Table:
    keys = ("rule", "state", "requirement", "finding")
    rows = [[getattr(rule, key) for key in keys] for rule in audit.checklist]
    return Table([key.capitalize() for key in keys], rows, numeric=False)


def tally(audit: Audit) -> str:
    states = Counter(rule.state for rule in audit.checklist)
    counts = ", ".join(f"{states[state]} {state}" for state in ("met", "not met", "not checked"))
    ending = {"complete": "is complete", "failed": "failed", "interrupted": "was interrupted"}
    cause = audit.error or "No check failed."
    return f"The audit {ending[audit.status]}. {cause} Rules: {counts}."


def _summary(audit: Audit) -> Iterator[Block]:
    yield Text(tally(audit), "good" if audit.status == "complete" else "bad")
    yield from verdict.blocks(audit.run) if audit.run else [Text(audit.notice)]


def _system(audit: Audit) -> Iterator[Block]:
    server, pricing = audit.system.server, audit.pricing
    whose = (
        "The machine, of driver and server"
        if server.local
        else "The driver's machine; the server's is not known"
    )
    yield facts(audit.system.machine.items(), whose)
    yield facts(((key, getattr(server, key)) for key in ("build", "extensions")), "The server")
    yield run_report.main_settings(server)
    if pricing:
        total = (
            [("total", sum(float(pricing[key]) for key in COSTS))]
            if set(COSTS) <= pricing.keys()
            else []
        )
        shown = (
            (k, v if isinstance(v, str) else f"{v:,.2f}") for k, v in [*pricing.items(), *total]
        )
        yield facts(shown, "Pricing for three years, as stated by the sponsor")
    else:
        yield Text("No pricing was given.")


def _all_settings(server: Server) -> Iterator[Block]:
    yield Text(
        "All that can change a result, as far as the role may see them. Text that can hold a "
        "password is left out."
    )
    yield Code("\n".join(f"{name} = {value}" for name, value in server.settings.items()))


def _data(load: AuditLoad) -> Iterator[Block]:
    size = f"{load.database_bytes / 2**20:,.0f} MiB"
    yield facts(
        [
            *load.source.items(),
            ("layout", load.layout),
            ("database", size),
            ("preprocessing", "none"),
        ]
    )
    yield facts(((name, f"{count:,}") for name, count in load.rows.items()), "Rows")
    times = [*load.steps.items(), ("in all", load.seconds)]
    yield facts(((step, f"{seconds:,.1f} s") for step, seconds in times), "Load time")
    yield facts(load.derived.items(), "Precomputation, which every insert keeps up")
    yield facts(
        ((k, f"{n} routines") for k, n in load.routine_settings.items()), "Planner settings"
    )
    yield Text(
        "The reads are claimed as procedural. As declarative ones, these settings would be hints."
    )
    yield Code(";\n".join(load.indexes) + ";", "Indexes", "sql")


def _driver(run: SnbRun) -> Table:
    return facts(
        [
            *run.driver.items(),
            ("clients, each with a read and a write connection", run.clients),
            *(
                (key, getattr(run, key))
                for key in ("processes", "isolation", "warmup_s", "offered_ops_s")
            ),
            ("pooler", run.pooler.mode),
            ("seed", run.options["seed"]),
            *((key, value) for key, value in run.snb.as_json().items() if key != "selected"),
        ]
    )


def _performance(run: SnbRun, folder: Path) -> Iterator[Block]:
    yield facts(
        [
            ("duration", f"{run.duration_s:,.1f} s"),
            ("operations", f"{run.succeeded:,}"),
            ("throughput", f"{run.throughput_ops_s:,.1f} ops/s"),
            ("on time", text.share(run.on_time_share)),
            *(
                (f"on time, {name.replace('_', ' ')}", text.share(counts.on_time_share))
                for name, counts in run.classes.items()
            ),
        ]
    )
    rows = [
        [
            name,
            f"{calls.count:,}",
            *(text.time_cell(calls, calls.service_us, column).strip() for column in _COLUMNS),
            "-" if (spread := calls.service_deviation_us) is None else f"{spread / 1000:,.3f}",
        ]
        for name, calls in run.operations.items()
    ]
    caption = "Service time in ms; * marks a percentile that rests on too few samples"
    yield Table(["Operation", "Count", *_COLUMNS, "deviation"], rows, caption=caption)
    yield charts.pictures(run_charts.over_time(run), folder / "charts")


def _validation(found: Validation | None) -> Iterator[Block]:
    if found:
        yield facts((key.replace("_", " "), value) for key, value in found.as_json().items())
        yield Text("The expected answers are those of that file, whose origin the kit cannot tell.")
    else:
        yield Text("No validation file was named, so no answer was checked.", "warning")
