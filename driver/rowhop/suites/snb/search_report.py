"""The outcome of a search for the highest on-time rate, and its chart of latency against rate."""

from collections.abc import Iterator
from pathlib import Path

from rowhop.report import charts, document, text
from rowhop.report.charts import Lines, Series
from rowhop.report.document import Document, Section, Table, Text
from rowhop.results.record import Record

_LIMITS = {
    "stream": "The update stream is too short for a higher rate, so the server may manage more. "
    "Use a shorter --duration, or a longer stream.",
    "trials": "The search ended before it reached its precision.",
}


def as_text(found: Record) -> str:
    table = _table(found)
    lines = [*_verdict(found), "", *text.aligned([table.heading, *table.rows]), ""]
    lines += [f"Warning: {warning}" for warning in found["warnings"]]
    return "\n".join([*lines, text.short_notice(found), f"Saved in {found['folder']}"])


def write(found: Record, folder: Path) -> None:
    drawn = charts.pictures([chart(found)] if found["trials"] else [], folder / "charts")
    warnings = [Text(warning, "warning") for warning in found["warnings"]]
    sections = [
        Section("Verdict", [*map(Text, _verdict(found)), *warnings]),
        Section("Trials", [_table(found), drawn]),
    ]
    subtitle = f"Trials of {found['duration_s']:g} s, each on freshly reset data"
    page = Document("SNB: the highest on-time rate", subtitle, sections, [found["notice"]])
    document.write_html(page, folder / "report.html")


def chart(found: Record) -> Lines:
    trials = sorted(found["trials"], key=lambda trial: trial["rate_ops_s"])
    series = [
        Series(
            f"{measure} {name}",
            [(us := trial[f"{measure}_us"][name]) and us / 1000 for trial in trials],
            [trial["rate_ops_s"] for trial in trials],
        )
        for measure, name in (
            ("response", "p99"),
            ("response", "p95"),
            ("response", "p50"),
            ("service", "p99"),
        )
    ]
    axis = "operations offered each second"
    return Lines("latency-by-rate", "Latency against rate", axis, "ms", series, True, markers=True)


def _verdict(found: Record) -> Iterator[str]:
    if found["status"] != "complete":
        yield f"The search is {found['status']}. {found['error'] or ''}"
    if found["rate_ops_s"]:
        whose = "every class" if found["each_class"] else "all operations together"
        yield (
            f"Highest on-time rate, judging {whose}: {found['rate_ops_s']:,.0f} ops/s offered and "
            f"{found['throughput_ops_s']:,.0f} achieved, at --tcr {found['tcr']:.4g}."
        )
        yield (
            _LIMITS.get(found["limited_by"])
            or f"{found['lowest_failing_ops_s']:,.0f} ops/s was late."
        )


def _table(found: Record) -> Table:
    rows = [
        [
            str(number),
            *(f"{trial[key]:,.0f}" for key in ("rate_ops_s", "throughput_ops_s")),
            text.share(trial),
            "no data" if (p99 := trial["response_us"]["p99"]) is None else f"{p99 / 1000:,.1f}",
            "yes" if trial["passed"] else "no",
        ]
        for number, trial in enumerate(found["trials"], start=1)
    ]
    return Table(["trial", "offered", "achieved", "on time", "response p99, ms", "passed"], rows)
