"""The outcome of a search for the highest on-time rate, and its chart of latency against rate."""

from collections.abc import Iterator
from pathlib import Path

from rowhop.report import charts, document, text
from rowhop.report.charts import Lines, Series
from rowhop.report.document import Document, Section, Table, Text
from rowhop.results.run import Stats, Status
from rowhop.results.stored import Stored

_LIMITS = {
    "stream": "The update stream is too short for a higher rate, so the server may manage more. "
    "Use a shorter --duration, or a longer stream.",
    "trials": "The search ended before it reached its precision.",
}


class Trial(Stored):
    rate_ops_s: float
    tcr: float | None
    passed: bool
    throughput_ops_s: float
    on_time_share: float | None
    service_us: Stats
    response_us: Stats | None
    folder: str
    warnings: list[str]


class Search(Stored):
    """`search.json`. The rate, throughput and compression are those of the best trial."""

    format_version: int
    status: Status
    error: str | None
    folder: str
    rate_ops_s: float | None
    throughput_ops_s: float | None
    tcr: float | None
    lowest_failing_ops_s: float | None
    limited_by: str
    each_class: bool
    duration_s: float
    trials: list[Trial]
    warnings: list[str]
    notice: str


def as_text(search: Search) -> str:
    shown = document.as_text(
        [*_verdict(search), _table(search)], [text.short_notice(search.notice)]
    )
    return f"{shown}\nSaved in {search.folder}"


def write(search: Search, folder: Path) -> None:
    drawn = charts.pictures([chart(search)] if search.trials else [], folder / "charts")
    sections = [
        Section("Verdict", list(_verdict(search))),
        Section("Trials", [_table(search), drawn]),
    ]
    subtitle = f"Trials of {search.duration_s:g} s, each on freshly reset data"
    page = Document("SNB: the highest on-time rate", subtitle, sections, [search.notice])
    document.write_html(page, folder / "report.html")


def chart(search: Search) -> Lines:
    trials = sorted(search.trials, key=lambda trial: trial.rate_ops_s)
    series = [
        Series(
            f"{measure} {name}",
            [_ms(getattr(trial, f"{measure}_us"), name) for trial in trials],
            [trial.rate_ops_s for trial in trials],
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


def _verdict(search: Search) -> Iterator[Text]:
    if search.status != "complete":
        yield Text(f"The search is {search.status}. {search.error or ''}")
    if search.rate_ops_s:
        whose = "every class" if search.each_class else "all operations together"
        yield Text(
            f"Highest on-time rate, judging {whose}: {search.rate_ops_s:,.0f} ops/s offered and "
            f"{search.throughput_ops_s:,.0f} achieved, at --tcr {search.tcr:.4g}."
        )
        yield Text(
            _LIMITS.get(search.limited_by) or f"{search.lowest_failing_ops_s:,.0f} ops/s was late."
        )
    yield from (Text(warning, "warning") for warning in search.warnings)


def _ms(times: Stats | None, percentile: str) -> float | None:
    return us / 1000 if times and (us := times[percentile]) is not None else None


def _table(search: Search) -> Table:
    rows = [
        [
            str(number),
            *(f"{rate:,.0f}" for rate in (trial.rate_ops_s, trial.throughput_ops_s)),
            text.share(trial.on_time_share),
            "no data" if (p99 := _ms(trial.response_us, "p99")) is None else f"{p99:,.1f}",
            "yes" if trial.passed else "no",
        ]
        for number, trial in enumerate(search.trials, start=1)
    ]
    return Table(["trial", "offered", "achieved", "on time", "response p99, ms", "passed"], rows)
