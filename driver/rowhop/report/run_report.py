"""The report of a run: one list of sections, the verdict first, for a terminal and for a page."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from rowhop.report import charts, document, run_charts, text, verdict, waits, warnings
from rowhop.report.document import (
    Block,
    Code,
    Document,
    Figure,
    Figures,
    Section,
    Table,
    Text,
    facts,
)
from rowhop.results import record
from rowhop.results.latency import SAMPLES_BEYOND
from rowhop.results.run import Run, Server, Stats
from rowhop.server.telemetry import KEY_SETTINGS

Format: TypeAlias = Literal["html", "md", "csv", "svg", "png"]
FORMATS: tuple[Format, ...] = get_args(Format)
_STATS = tuple(Stats.model_fields)
_SLOWEST_SHOWN = 10
_MEASURES = {
    "service_us": "Service time in ms, from the send to the decoded reply",
    "response_us": "Response time in ms, from when the operation was due",
}
_COSTS = {
    "client_cpu_us": "Client CPU, µs",
    "server_cpu_us": "Server CPU, µs",
    "wal_bytes": "WAL bytes",
    "buffer_hits": "Buffers found in memory",
    "buffer_reads": "Buffers read",
}


def sections(run: Run, folder: Path | None = None, images: Sequence[str] = ()) -> Iterator[Section]:
    """A terminal shows the first two. With a `folder`, the charts are saved there as `images`."""
    yield Section("Verdict", list(verdict.blocks(run)))
    yield Section("Operations", list(_operations(run)))
    yield Section("Where the time went", list(waits.blocks(run, folder, images)))
    curves = charts.pictures(run_charts.percentile_curves(run), folder, images)
    yield Section("Percentile curves", [curves] if curves.pictures else [])
    course = charts.pictures(run_charts.over_time(run), folder, images)
    yield Section("Over time", [course, _events(run)] if course.pictures else [])
    yield Section("Errors", list(_errors(run)))
    yield Section("Cost of an operation", list(_costs(run)))
    yield Section("The slowest calls", list(_slowest(run)))
    yield Section("Versions, settings and data", list(_setup(run)))


def as_text(run: Run) -> str:
    every = sections(run)
    top = waits.with_opening(run, next(every).blocks)
    shown = document.as_text([*top, *next(every).blocks, *waits.in_brief(run)], _notices(run))
    notes = [warning for warning in run.warnings if warnings.is_note(warning, run)]
    if not Path(run.folder, record.NAME).exists():
        return "\n".join([shown, *map(text.wrapped, notes)])
    more = f"{len(notes)} more note(s) are in the report, and in {record.NAME}.\n" if notes else ""
    return f"{shown}\n\n{more}Saved in {run.folder}"


def as_page(run: Run, folder: Path | None = None, images: Sequence[str] = ()) -> Document:
    return Document(
        f"{run.workload_title} on PostgreSQL" + (f": {run.label}" if run.label else ""),
        f"Run {run.run_id} · {run.clients} clients · {run.isolation} · {run.data.layout} · "
        f"PostgreSQL {run.server.version.partition(' ')[0]}",
        list(sections(run, folder, images)),
        _notices(run),
        waits.opening(run),
    )


def write(run: Run, formats: Collection[str], out: Path | None = None) -> list[Path]:
    """Into the run's folder, unless `out` names another. Returns what it made."""
    out = out or Path(run.folder)
    out.mkdir(parents=True, exist_ok=True)
    images = [kind for kind in ("svg", "png") if kind in formats]
    images += ["svg"] if "md" in formats else []
    made = []
    if "html" in formats or images:
        page = as_page(run, out / "charts", images)
        made += [document.write_html(page, out / "report.html")] if "html" in formats else []
        made += [document.write_markdown(page, out / "report.md")] if "md" in formats else []
        made += [out / "charts"] if images else []
    if "csv" in formats:
        rows = [row | {"notice": text.short_notice(run.notice)} for row in operation_rows(run)]
        made.append(document.write_csv(rows, out / "operations.csv"))
    return made


def operation_rows(run: Run) -> Iterator[dict[str, object]]:
    """A flat row of plain values for each operation."""
    for name, calls in run.operations.items():
        times = {"service": calls.service_us, "response": calls.response_us}
        yield {
            **{key: getattr(run, key) for key in ("run_id", "label", "workload", "status")},
            "operation": name,
            **{key: getattr(calls, key) for key in ("count", "failed", "retries", "rows", "late")},
            **{f"{kind}_{s}_us": t[s] if t else None for kind, t in times.items() for s in _STATS},
            "thin": " ".join(calls.thin_percentiles),
        }


def main_settings(server: Server) -> Table:
    caption = "The main settings, and the recorded ones that are not at PostgreSQL's default"
    # The first release recorded few others, and did not say which were changed.
    first = {*KEY_SETTINGS, *(server.changed_settings or server.settings)}
    shown = ((name, value or "(empty)") for name, value in server.settings.items())
    return facts(((name, value) for name, value in shown if name in first), caption)


def _notices(run: Run) -> list[str]:
    return [run.notice] if run.notice else []


def _operations(run: Run) -> Iterator[Block]:
    heading = ["", "count", "failed", "retries", *(f"{text.TITLES.get(s, s)} " for s in _STATS)]
    main = ["count", *(["failed"] if run.failed else []), "p50 ", "p99 "]
    for measure, caption in _MEASURES.items():
        rows = [
            [name, *(f"{count:,}" for count in (calls.count, calls.failed, calls.retries))]
            + [text.time_cell(calls, times, figure) for figure in _STATS]
            for name, calls in run.operations.items()
            if (times := getattr(calls, measure))
        ]
        yield Table(heading, rows, caption=caption, page_only_columns=["min "], main_columns=main)
    if any(calls.count and calls.thin_percentiles for calls in run.operations.values()):
        yield Text(f"* Too few samples: fewer than {SAMPLES_BEYOND} lie above this percentile.")
    if run.succeeded:
        yield Code(
            "\n".join(text.bucket_lines(run.operations)),
            "Service time in LinkBench's buckets, whose percentiles can be one call too low",
        )


def _errors(run: Run) -> Iterator[Block]:
    if run.failed or run.retries:
        yield facts(((n, calls.first_error) for n, calls in run.operations.items()), "First errors")
        yield facts(run.failures_by_sqlstate.items(), "Failures by SQLSTATE")
        yield facts(run.retries_by_sqlstate.items(), "Retries by SQLSTATE")


def _events(run: Run) -> Text:
    parts = [
        f"{sum(event.kind == kind for event in run.events)} {kind} period(s) seen"
        if kind in run.events_watched
        else f"{kind}s could not be watched on this server"
        for kind in ("checkpoint", "vacuum")
    ]
    return Text(f"The server was looked at once a second: {'; '.join(parts)}.")


def _costs(run: Run) -> Iterator[Block]:
    values = ((title, getattr(run.cost, key)) for key, title in _COSTS.items())
    yield Figures([Figure(title, "not known" if v is None else f"{v:,.1f}") for title, v in values])
    yield Text(
        "Means over all attempted operations. Server CPU and WAL are those of the whole server, "
        "and buffers those of the database, other work included. Server CPU is known only for a "
        "server on this machine."
    )


def _slowest(run: Run) -> Iterator[Block]:
    """One call of each operation, so that no single operation fills the list."""
    worst = {call.operation: call for call in reversed(run.slowest)}
    calls = sorted(worst.values(), key=lambda call: -call.service_us)[:_SLOWEST_SHOWN]
    if calls:
        yield Text(
            "The slowest call of each of the slowest operations, ready for psql. A call may have "
            "been slow only because it waited. Writes are rolled back, and may need a reset first."
        )
    for call in calls:
        when = f"{call.service_us / 1000:,.3f} ms, sent at {call.at_s:.1f} s"
        yield Code(call.sql, f"{call.operation}: {when}", "sql")


def _setup(run: Run) -> Iterator[Block]:
    data, options = run.data, record.without_stand_ins(run.options) | {"out": None}
    details = run.as_json().get(run.workload)
    yield facts([("started", run.started_at), *options.items()], "The run")
    yield facts(run.queries.items(), "Checksums of your own SQL")
    yield facts(
        (details if isinstance(details, dict) else run.changed_options).items(), "The workload"
    )
    yield facts(
        [
            ("layout", data.layout),
            ("loaded", data.loaded_at),
            *data.source.items(),
            ("rows", data.rows),
            ("checksum of the routines", data.routines),
        ],
        "The data",
    )
    server = run.server.as_json().items()
    yield facts(((key, value) for key, value in server if "settings" not in key), "The server")
    yield main_settings(run.server)
    yield Text("run.json has every recorded setting.")
    yield facts(run.driver.items(), "The driver")
    yield facts(((host.address, host.as_json()) for host in run.hosts), "The driver's hosts")
