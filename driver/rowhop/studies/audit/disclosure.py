"""An audit's report, in the sections of an LDBC full disclosure report."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rowhop.report import charts, document, run_charts, run_report, text, verdict
from rowhop.report.document import Block, Code, Document, Section, Table, Text, facts
from rowhop.results.run import Server
from rowhop.studies import check_reports as checks
from rowhop.studies.audit import bundle
from rowhop.studies.audit.findings import COSTS, Audit, AuditLoad, Validation
from rowhop.suites.snb.results import SnbRun

_COLUMNS = ("min", "max", "mean", "p50", "p90", "p95", "p99")
_MISSING = [Text("This step did not run.", "warning")]


def write(audit: Audit, folder: Path, bundled: Sequence[str]) -> None:
    run, acid, crash = audit.run, audit.acid, audit.recovery
    outcomes = [(name, count or "ok") for name, count in (audit.consistency or {}).items()]
    contents: dict[str, Iterable[Block] | None] = {
        "Summary": _summary(audit),
        "Checklist": [_rules(audit)],
        "1. System and pricing": _system(audit),
        "2. Data generation and loading": _data(audit.load),
        "3. Driver": [_driver(run)] if run else None,
        "4. Performance": _performance(run, folder) if run else None,
        "5. Validation": _validation(audit.validation),
        "6. ACID": checks.acid(acid) if acid else None,
        "6.1 Durability and recovery": checks.recovery(crash) if crash else None,
        "6.2 Consistency after the run": [facts(outcomes)] if outcomes else None,
        "7. Supplementary materials": [
            Text(f"{bundle.NAME}, beside this report, holds: {', '.join(bundled)}.")
        ],
        "Appendix: the steps": [_seconds(audit.step_seconds)],
        "Appendix: all recorded settings": _all_settings(audit.system.server),
    }
    sections = [Section(title, list(blocks or _MISSING)) for title, blocks in contents.items()]
    subtitle = (
        "A workload derived from LDBC SNB Interactive v1, on PostgreSQL · " + audit.started_at
    )
    page = Document(
        "Disclosure report, unaudited", subtitle, sections, [audit.notice], opening(audit)
    )
    document.write_html(page, folder / "report.html")
    document.write_markdown(page, folder / "report.md")


def _rules(audit: Audit) -> Table:
    keys = ("rule", "state", "requirement", "finding")
    rows = [[getattr(rule, key) for key in keys] for rule in audit.checklist]
    return Table([key.capitalize() for key in keys], rows, numeric=False)


def tally(audit: Audit) -> str:
    states = Counter(rule.state for rule in audit.checklist)
    counts = ", ".join(f"{states[state]} {state}" for state in ("met", "not met", "not checked"))
    ending = {"complete": "is complete", "failed": "failed", "interrupted": "was interrupted"}
    cause = audit.error or "No check failed."
    return f"The audit {ending[audit.status]}. {cause} Rules: {counts}."


def opening(audit: Audit) -> Text:
    """Passing is finding no fault, which is less than meeting every rule of an official audit."""
    if audit.status != "complete":
        how = "FAILED." if audit.status == "failed" else "did not pass: it was interrupted."
        return Text(f"The audit {how} {audit.error or ''}".strip(), "bad")
    states = Counter(rule.state for rule in audit.checklist)
    unchecked = "" if audit.validation else " No answer was validated."
    return Text(
        f"The audit PASSED: no check found a fault.{unchecked} It is not an official one: of "
        f"LDBC's {len(audit.checklist)} rules, {states['not met']} are not met and "
        f"{states['not checked']} were not checked.",
        "good",
    )


def _summary(audit: Audit) -> Iterator[Block]:
    if audit.status != "complete":
        yield Text(tally(audit))
    yield from verdict.blocks(audit.run) if audit.run else [Text(audit.notice)]


def _system(audit: Audit) -> Iterator[Block]:
    server, pricing = audit.system.server, dict(audit.pricing or {})
    yield facts(audit.system.machine.items(), f"The machine ({server.whose_machine})")
    yield facts([("build", server.build), ("extensions", server.extensions)], "The server")
    yield run_report.main_settings(server)
    if set(COSTS) <= pricing.keys():
        pricing["total"] = sum(float(pricing[key]) for key in COSTS)
    shown = ((k, v if isinstance(v, str) else f"{v:,.2f}") for k, v in pricing.items())
    caption = "Pricing for three years, as stated by the sponsor"
    yield facts(shown, caption) if pricing else Text("No pricing was given.")


def _seconds(by_step: Mapping[str, float], caption: str = "") -> Table:
    return facts(((step, f"{seconds:,.1f} s") for step, seconds in by_step.items()), caption)


def _all_settings(server: Server) -> Iterator[Block]:
    yield Text(
        "All that can change a result, as far as the role may see them. Text that can hold a "
        "password is left out."
    )
    yield Code("\n".join(f"{name} = {value}" for name, value in server.settings.items()))


def _data(load: AuditLoad) -> Iterator[Block]:
    size = f"{load.database_bytes / 2**20:,.0f} MiB"
    stored = {"layout": load.layout, "database": size, "preprocessing": "none"}
    yield facts((load.source | stored).items())
    yield facts(((name, f"{count:,}") for name, count in load.rows.items()), "Rows")
    yield _seconds(load.steps | {"in all": load.seconds}, "Load time")
    yield facts(load.derived.items(), "Precomputation, which every insert keeps up")
    settings = {setting: f"{count} routines" for setting, count in load.routine_settings.items()}
    settings |= {setting: ", ".join(names) for setting, names in load.routines_by_setting.items()}
    yield facts(settings.items(), "Planner settings")
    if load.thresholds:
        stated = ((name, " Also, ".join(texts)) for name, texts in load.thresholds.items())
        yield facts(stated, "Thresholds by which a routine chooses its plan")
    yield Text(
        "The reads are claimed as procedural. As declarative ones, these settings would be hints."
    )
    yield Code(";\n".join(load.indexes) + ";", "Indexes", "sql")


def _driver(run: SnbRun) -> Table:
    shown: dict[str, object] = {**run.driver}
    shown["clients, each with a read and a write connection"] = run.clients
    for key in ("processes", "isolation", "warmup_s", "offered_ops_s"):
        shown[key] = getattr(run, key)
    shown |= {"pooler": run.pooler.mode, "seed": run.options["seed"], **run.snb.as_json()}
    return facts((key, value) for key, value in shown.items() if key != "selected")


def _performance(run: SnbRun, folder: Path) -> Iterator[Block]:
    totals = {
        "duration": f"{run.duration_s:,.1f} s",
        "operations": f"{run.succeeded:,}",
        "throughput": f"{run.throughput_ops_s:,.1f} ops/s",
        "on time": text.share(run.on_time_share),
    }
    for name, counts in run.classes.items():
        totals[f"on time, {name.replace('_', ' ')}"] = text.share(counts.on_time_share)
    yield facts(totals.items())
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
    yield Table(
        ["Operation", "Count", *_COLUMNS, "deviation"],
        rows,
        caption=caption,
        main_columns=["Count", "mean", "p99"],
    )
    yield charts.pictures(run_charts.over_time(run), folder / "charts")


def _validation(result: Validation | None) -> Iterator[Block]:
    if result:
        yield facts((key.replace("_", " "), value) for key, value in result.as_json().items())
        yield Text("The expected answers are those of that file, whose origin the kit cannot tell.")
    else:
        yield Text("No validation file was named, so no answer was checked.", "warning")
