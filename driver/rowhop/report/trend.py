"""Results over time as text, as JSON and as a page."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from rowhop.report import charts, document, text
from rowhop.report.document import Block, Document, Folded, Lines, Section, Table, Text, words
from rowhop.results import levels, settings
from rowhop.results.comparison import ALL, THROUGHPUT
from rowhop.results.trend import Line, Point, Shift

_METHOD = (
    f"A shift is marked where the level moved by {levels.LEAST_SHIFT:.0%} or more, and further "
    "than the noise explains, for three points or the last two. It may be the machine that "
    "changed: confirm it with `rowhop ab`."
)
_BAR = 30
_MOST_IN_TEXT = 30
_MOST_NAMED = 5
_MOST_TICKS = 5
_TICK_LETTERS = 9


@dataclass(frozen=True)
class Trend:
    lines: Sequence[Line]
    by: str | None
    left_out: Sequence[str]
    """A sentence for each kind of run that is in no line."""
    notices: Sequence[str]


def as_json(trend: Trend) -> dict[str, object]:
    lines = [
        {
            "title": _title(trend, line),
            "workload": line.latest.workload,
            "conditions": line.latest.conditions,
            "figure": line.figure,
            "points": [
                {
                    "name": point.name,
                    "started_at": point.results[0].started_at,
                    "runs": [result.run_id for result in point.results],
                    "value": point.mean(line.figure),
                    "values": point.values(line.figure),
                }
                for point in line.points
            ],
            "shifts": list(map(asdict, line.shifts)),
            "operation_shifts": list(map(asdict, line.operation_shifts)),
            "warnings": list(_warnings(line)),
        }
        for line in trend.lines
    ]
    notice = " ".join(trend.notices) or None
    return {"by": trend.by, "lines": lines, "left_out": trend.left_out, "notice": notice}


def as_text(trend: Trend) -> str:
    parts = []
    for line in trend.lines:
        parts.append("\n".join(map(text.wrapped, [_title(trend, line), *_findings(line)])))
        parts.append("\n".join(_bars(trend, line)))
        parts += [text.wrapped(f"Warning: {warning}") for warning in _warnings(line)]
    ending = [_METHOD if parts else "No run matches.", *trend.left_out, *trend.notices]
    return "\n\n".join([*parts, "\n".join(map(text.wrapped, ending))])


def write(trend: Trend, folder: Path) -> Path:
    sections = [
        Section(_title(trend, line), list(_blocks(trend, line, f"trend-{number}")))
        for number, line in enumerate(trend.lines, start=1)
    ]
    shifted = sum(bool(line.shifts or line.operation_shifts) for line in trend.lines)
    lead = f"The level shifted in {shifted} of {len(trend.lines)} line(s)."
    page = Document(
        "Results over time",
        f"A point for each {f'value of the tag {trend.by}' if trend.by else 'run'}, oldest first",
        sections,
        [_METHOD, *trend.left_out, *trend.notices],
        Text(lead, "warning") if shifted else Text("No shift was found."),
    )
    folder.mkdir(parents=True, exist_ok=True)
    return document.write_html(page, folder / "trend.html")


def _title(trend: Trend, line: Line) -> str:
    """Its workload, label and clients, and whatever else sets it apart from a line with those."""

    def usual(line: Line) -> str:
        facts = line.latest.conditions
        clients = f"{facts['clients']} client{'' if facts['clients'] == 1 else 's'}"
        return ", ".join(map(str, filter(None, [line.latest.workload, facts["label"], clients])))

    apart = {
        key: values[0]
        for other in trend.lines
        if usual(other) == usual(line)
        for key, values in settings.differing_facts(
            line.latest.conditions, other.latest.conditions
        ).items()
    }
    named = [f"{key} {words(value) or 'none'}" for key, value in apart.items()]
    return ", ".join([usual(line), *_few(named)])


def _findings(line: Line) -> Iterator[str]:
    if len(line.points) < levels.FEWEST_POINTS:
        yield f"Too few points to look for a shift: {len(line.points)} of {levels.FEWEST_POINTS}."
    elif not (line.shifts or line.operation_shifts):
        yield f"No shift was found in {len(line.points)} points."
    for point in line.points:
        main, operations = (
            [shift for shift in shifts if shift.at == point.name]
            for shifts in (line.shifts, line.operation_shifts)
        )
        if main or operations:
            yield " ".join(_shift(main, operations))


def _shift(main: Sequence[Shift], operations: Sequence[Shift]) -> Iterator[str]:
    first = [*main, *operations][0]
    yield f"A shift at {first.at}, after {first.last_before}."
    for shift in main:
        yield (
            f"It is {shift.verdict}: {_unit(shift.name)} went from "
            f"{_amount(shift.name, shift.before)} to {_amount(shift.name, shift.after)} "
            f"({shift.change:+,.1%})."
        )
    if operations:
        ranked = sorted(operations, key=lambda s: -max(s.after / s.before, s.before / s.after))
        yield f"Median times: {', '.join(_few([f'{s.name} {s.change:+,.0%}' for s in ranked]))}."
    if first.differences:
        yield f"What changed there: {', '.join(_few(list(first.differences)))}."


def _warnings(line: Line) -> Iterator[str]:
    mixed = [
        point.name
        for point in line.points
        if any(
            settings.differing_facts(point.results[0].under_test, result.under_test)
            for result in point.results
        )
    ]
    if mixed:
        yield (
            f"The runs of {', '.join(_few(mixed))} differ in their SQL, settings or versions, yet "
            "count as repeats. Give each kind a --label."
        )


def _bars(trend: Trend, line: Line) -> Iterator[str]:
    table, points = _table(trend, line), line.points[-_MOST_IN_TEXT:]
    highest = max(point.mean(line.figure) or 0 for point in points) or 1
    shown = [[row[0], *row[2:4]] for row in (table.heading, *table.rows[-len(points) :])]
    heading, *rows = text.aligned(shown)
    yield heading
    if earlier := len(line.points) - len(points):
        yield f"({earlier} earlier points are on the page, which --out writes)"
    for point, row in zip(points, rows, strict=True):
        bar = "#" * round(_BAR * (point.mean(line.figure) or 0) / highest)
        mark = _mark(line, point)
        yield f"{row}  {bar:{_BAR}}  <- {mark}" if mark else f"{row}  {bar}"


def _blocks(trend: Trend, line: Line, name: str) -> Iterator[Block]:
    yield Lines(list(_findings(line)))
    yield from (Text(warning, "warning") for warning in _warnings(line))
    operations = list(dict.fromkeys(shift.name for shift in line.operation_shifts))
    drawn = [
        _chart(trend, line, figure, f"{name}-{number}")
        for number, figure in enumerate([line.figure, *operations[:_MOST_NAMED]])
    ]
    yield charts.pictures(drawn)
    yield Folded("Every point", [_table(trend, line)])
    yield Folded("What its runs have in common", [document.facts(line.latest.conditions.items())])


def _chart(trend: Trend, line: Line, figure: str, name: str) -> charts.Lines:
    points = [point for point in line.points if point.values(figure)]
    places = {point.name: place for place, point in enumerate(points)}
    scale = 1 if figure == THROUGHPUT else 1000
    values = [[value / scale for value in point.values(figure)] for point in points]
    means = [(point.mean(figure) or 0) / scale for point in points]
    lows, highs = list(map(min, values)), list(map(max, values))
    ticks = points[:: -(-len(points) // _MOST_TICKS) or 1]
    return charts.Lines(
        name,
        {THROUGHPUT: "Throughput", ALL: "All operations"}.get(figure, figure),
        trend.by or "day of the run",
        _unit(figure),
        [charts.Series("mean of the repeats", means, range(len(points)), lows, highs)],
        markers=True,
        x_ticks={
            places[p.name]: p.name[:_TICK_LETTERS] if trend.by else p.results[0].started_at[5:10]
            for p in ticks
        },
        bands=[
            (shift.verdict, places[shift.last_before], places[shift.at])
            for shift in (*line.shifts, *line.operation_shifts)
            if shift.name == figure
        ],
    )


def _table(trend: Trend, line: Line) -> Table:
    rows = [
        [
            point.name,
            point.results[0].started_at[:10],
            str(len(point.results)),
            _amount(line.figure, point.mean(line.figure)),
            _mark(line, point),
        ]
        for point in line.points
    ]
    unit = _unit(line.figure)
    heading = [trend.by or "run", "day", "runs", unit, "shift"]
    return Table(heading, rows, main_columns=[unit, "shift"])


def _mark(line: Line, point: Point) -> str:
    for shift in line.shifts:
        if shift.at == point.name:
            return f"{shift.verdict}, {shift.change:+,.1%}"
    count = sum(shift.at == point.name for shift in line.operation_shifts)
    return f"{count} operation(s) shifted" if count else ""


def _unit(figure: str) -> str:
    return "ops/s" if figure == THROUGHPUT else "median ms"


def _amount(figure: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.1f}" if figure == THROUGHPUT else f"{value / 1000:,.3f}"


def _few(names: Sequence[str]) -> list[str]:
    more = len(names) - _MOST_NAMED
    return [*names[:_MOST_NAMED], f"and {more} more"] if more > 0 else list(names)
