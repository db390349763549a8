"""The report of a run: the verdict first, then what explains it."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from rowhop.report import charts, document, run_charts, text
from rowhop.report.document import (
    Block,
    Code,
    Document,
    Figure,
    Figures,
    Section,
    Table,
    Text,
    Tone,
    facts,
)
from rowhop.results.latency import BUCKET_PERCENTILES, PERCENTILES, SAMPLES_BEYOND
from rowhop.results.record import Record, is_on_time, without_stand_ins
from rowhop.results.run import ON_TIME_RULE
from rowhop.server.telemetry import KEY_SETTINGS
from rowhop_core.errors import InputError

FORMATS = ("html", "md", "csv", "svg", "png")
_STATS = ("min", "mean", *PERCENTILES, "max")
_SLOWEST_SHOWN = 10
_COSTS = {
    "client_cpu_us": "Client CPU, µs",
    "server_cpu_us": "Server CPU, µs",
    "wal_bytes": "WAL bytes",
    "buffer_hits": "Buffers found in memory",
    "buffer_reads": "Buffers read",
}


def write(record: Record, formats: Collection[str], out: Path | None = None) -> list[Path]:
    """Into the run's folder, unless `out` names another."""
    out = out or Path(record["folder"])
    out.mkdir(parents=True, exist_ok=True)
    images = [kind for kind in ("svg", "png") if kind in formats]
    images += ["svg"] if "md" in formats else []
    try:
        made = (
            [document.write_csv(_csv_rows(record), out / "operations.csv")]
            if "csv" in formats
            else []
        )
        if "html" in formats or images:
            page = build(record, out / "charts", images)
            made += [out / "charts"] if images else []
            made += [document.write_markdown(page, out / "report.md")] if "md" in formats else []
            made += [document.write_html(page, out / "report.html")] if "html" in formats else []
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"The files in {record['folder']} are not as rowhop saved them "
            f"({type(error).__name__}: {error}). Get a fresh copy."
        ) from None
    return made[::-1]


def build(record: Record, folder: Path | None = None, images: Sequence[str] = ()) -> Document:
    course = charts.pictures(run_charts.over_time(record), folder, images)
    curves = charts.pictures(run_charts.percentile_curves(record), folder, images)
    label = f": {record['label']}" if record["label"] else ""
    return Document(
        f"{text.WORKLOADS[record['workload']]} on PostgreSQL{label}",
        f"Run {record['run_id']} · {record['clients']} clients · {record['isolation']} · "
        f"{record['data']['layout']} · PostgreSQL {record['server']['version'].split()[0]}",
        [
            Section("Verdict", list(verdict(record))),
            Section("Operations", list(operations(record))),
            Section("Percentile curves", [curves] if curves.pictures else []),
            Section("Over time", [course, _events(record)] if course.pictures else []),
            Section("Cost of an operation", list(_costs(record))),
            Section("The slowest calls", list(_slowest(record))),
            Section("Versions, settings and data", list(setup(record))),
        ],
        [record["notice"]] if "notice" in record else [],
    )


def verdict(record: Record) -> Iterator[Block]:
    complete = record["status"] == "complete"
    if not complete:
        yield Text(f"This run is {record['status']}. {record['error'] or ''}", "bad")
    punctual: Tone = "good" if is_on_time(record) else "bad"
    tails = {
        f"{measure.capitalize()} p99 of all operations, ms": stats["p99"]
        for measure in ("service", "response")
        if (stats := record[f"{measure}_us"])
    }
    yield Figures(
        [
            Figure("Throughput, ops/s", f"{record['throughput_ops_s']:,.1f}"),
            Figure(f"On time ({ON_TIME_RULE:.0%} needed)", text.share(record), punctual)
            if record["on_time_share"] is not None
            else Figure("On time", "no schedule"),
            Figure("Failed", f"{record['failed']:,}", "bad" if record["failed"] else "good"),
            Figure("Retries", f"{record['retries']:,}"),
            *(
                Figure(k, "no data" if us is None else f"{us / 1000:,.3f}")
                for k, us in tails.items()
            ),
        ]
    )
    yield Text(
        f"{record['succeeded']:,} of {record['attempted']:,} operations succeeded in "
        f"{record['duration_s']:.1f} s, after a warm-up of {record['warmup_s']:.1f} s. "
        + " ".join(f"{s[0].upper()}{s[1:]}." for s in map(str.strip, text.details(record)))
    )
    thin = [n for n, own in record["operations"].items() if "p99" in own["thin_percentiles"]]
    few = [f"Too few samples for a p99 of {', '.join(thin)}. Run for longer."] if thin else []
    yield from (Text(warning, "warning") for warning in [*record["warnings"], *few])
    if "notice" in record:
        yield Text(text.short_notice(record))


def operations(record: Record) -> Iterator[Block]:
    own_ones = record["operations"].items()
    heading = ["Operation", "Count", "Failed", "Retries", *(text.TITLES.get(s, s) for s in _STATS)]
    for measure, caption in text.MEASURES.items():
        if record[measure]:
            rows = [
                [name, *(f"{own[count]:,}" for count in ("count", "failed", "retries"))]
                + [text.cell(own, measure, column).strip() for column in _STATS]
                for name, own in own_ones
            ]
            yield Table(heading, rows, caption=caption)
    yield Text(f"* Too few samples: fewer than {SAMPLES_BEYOND} lie above this percentile.")
    yield Table(
        ["Operation", *(f"Bucket of p{percent}" for percent in BUCKET_PERCENTILES)],
        [
            [name, *(f"[{text.plain(low)}, {text.plain(high)}]" for low, high in buckets.values())]
            for name, own in own_ones
            if (buckets := own["service_buckets_ms"])
        ],
        caption=f"{text.BUCKETS}, in ms",
    )
    yield facts(((name, own["first_error"]) for name, own in own_ones), "First errors")
    for what in ("failures", "retries"):
        yield facts(record[f"{what}_by_sqlstate"].items(), f"{what.capitalize()} by SQLSTATE")


def setup(record: Record) -> Iterator[Block]:
    server, data = record["server"], record["data"]
    options = without_stand_ins(record["options"]) | {"out": None}
    yield facts([("started", record["started_at"]), *options.items()], "The run")
    yield facts(record["queries"].items(), "Checksums of your own SQL")
    yield facts(record.get(record["workload"], {}).items(), "The workload")
    yield facts(
        [
            ("layout", data["layout"]),
            ("loaded", data["loaded_at"]),
            *data["source"].items(),
            ("rows", data["rows"]),
            ("checksum of the routines", data["routines"]),
        ],
        "The data",
    )
    yield facts(((k, v) for k, v in server.items() if not k.endswith("settings")), "The server")
    yield main_settings(server)
    yield Text("run.json has every recorded setting.")
    yield facts(record["driver"].items(), "The driver")
    yield facts(((host["address"], host) for host in record["hosts"]), "The driver's hosts")


def main_settings(server: Record) -> Table:
    caption = "The main settings, and the recorded ones that are not at PostgreSQL's default"
    # The first release recorded few others, and did not say which were changed.
    first = {*KEY_SETTINGS, *(server.get("changed_settings") or server["settings"])}
    shown = ((name, value or "(empty)") for name, value in server["settings"].items())
    return facts(((name, value) for name, value in shown if name in first), caption)


def all_settings(server: Record) -> Iterator[Block]:
    yield Text(
        "All that can change a result, as far as the role may see them. Text that can hold a "
        "password is left out."
    )
    yield Code("\n".join(f"{name} = {value}" for name, value in server["settings"].items()))


def _events(record: Record) -> Text:
    parts = [
        f"{sum(event['kind'] == kind for event in record['events'])} {kind} period(s) seen"
        if kind in record["events_watched"]
        else f"{kind}s could not be watched on this server"
        for kind in ("checkpoint", "vacuum")
    ]
    return Text(f"The server was looked at once a second: {'; '.join(parts)}.")


def _costs(record: Record) -> Iterator[Block]:
    values = ((title, record["cost"][key]) for key, title in _COSTS.items())
    yield Figures([Figure(title, "not known" if v is None else f"{v:,.1f}") for title, v in values])
    yield Text(
        "Means over all attempted operations. Server CPU and WAL are those of the whole server, "
        "and buffers those of the database, other work included. Server CPU is known only for a "
        "server on this machine."
    )


def _slowest(record: Record) -> Iterator[Block]:
    """No one operation fills the list."""
    worst = {call["operation"]: call for call in reversed(record["slowest"])}
    calls = sorted(worst.values(), key=lambda call: -call["service_us"])[:_SLOWEST_SHOWN]
    if calls:
        yield Text(
            "The slowest call of each of the slowest operations, ready for psql. A call may have "
            "been slow only because it waited. Writes are rolled back, and may need a reset first."
        )
    for call in calls:
        when = f"{call['service_us'] / 1000:,.3f} ms, sent at {call['at_s']:.1f} s"
        yield Code(call["sql"], f"{call['operation']}: {when}")


def _csv_rows(record: Record) -> Iterator[list[object]]:
    common = {key: record[key] for key in ("run_id", "label", "workload", "status")}
    counts = ("count", "failed", "retries", "rows", "late")
    columns = [(measure, stat) for measure in ("service", "response") for stat in _STATS]
    yield [*common, "operation", *counts, *(f"{m}_{s}_us" for m, s in columns), "thin", "notice"]
    for name, own in record["operations"].items():
        yield [
            *common.values(),
            name,
            *(own[count] for count in counts),
            *((own[f"{measure}_us"] or {}).get(stat) for measure, stat in columns),
            " ".join(own["thin_percentiles"]),
            text.short_notice(record),
        ]
