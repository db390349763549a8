"""Line and bar charts, as SVG and PNG. Matplotlib is slow to import, so only drawing does."""

import io
import logging
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rowhop.report.document import Picture, Pictures

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.container import BarContainer
    from matplotlib.figure import Figure

_COLOURS = ("#1f62a8", "#d9730d", "#2e7d4f", "#b3261e", "#7148a8", "#8a6240", "#13899a")
_DASHES = ("-", "--", ":", "-.")
_BANDS = {
    "warm-up": "#8b94a1",
    "checkpoint": "#d9730d",
    "vacuum": "#7148a8",
    "slower": "#b3261e",
    "faster": "#2e7d4f",
}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.columnspacing": 1,
}
_WIDTH_INCHES = 4.9
"""Narrow enough for the words to be legible on a phone."""
_LONGEST_NAME, _NAME_LINE = 60, 22
_TITLE_LINE, _LEGEND_LINE = 48, 62
_WIDEST_INTERVAL = 2.5
"""Times the largest value. An interval that reaches further is cut off there."""


@dataclass(frozen=True)
class Series:
    name: str
    y: Sequence[float | None]
    """None is a gap."""
    x: Sequence[float] = ()
    low: Sequence[float | None] = ()
    high: Sequence[float | None] = ()


@dataclass(frozen=True)
class Lines:
    name: str
    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    log_y: bool = False
    markers: bool = False
    x_ticks: Mapping[float, str] = field(default_factory=dict)
    bands: Sequence[tuple[str, float, float]] = ()


@dataclass(frozen=True)
class Bars:
    name: str
    title: str
    x_title: str
    groups: Sequence[str]
    series: Sequence[Series]


Chart = Lines | Bars


def pictures(
    charts: Sequence[Chart], folder: Path | None = None, formats: Sequence[str] = ("svg", "png")
) -> Pictures:
    """For a page; with a `folder`, as files too."""
    made = []
    for chart in charts:
        with _drawn(chart) as figure:
            svg = io.StringIO()
            figure.savefig(
                svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
            )
            if folder and formats:
                folder.mkdir(parents=True, exist_ok=True)
                if "svg" in formats:
                    (folder / f"{chart.name}.svg").write_text(svg.getvalue(), "utf-8")
                if "png" in formats:
                    figure.savefig(folder / f"{chart.name}.png", dpi=150)
        inline = re.sub(r' (id="\w+_\d+"|xmlns[:\w]*="[^"]*")', "", svg.getvalue())
        made.append(Picture(chart.name, chart.title, inline[inline.index("<svg") :]))
    return Pictures(made)


@contextmanager
def _drawn(chart: Chart) -> Iterator["Figure"]:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    import matplotlib.style
    from matplotlib.figure import Figure

    style = _STYLE | {"svg.hashsalt": chart.name}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Such as a glyph of a label that the font lacks.
        figure = Figure(layout="constrained")
        axes = figure.subplots()
        title = textwrap.fill(_shown(chart.title, 2 * _TITLE_LINE), _TITLE_LINE)
        figure.suptitle(title, x=0.02, ha="left", fontsize=11, weight="bold")
        axes.set_xlabel(_shown(chart.x_title, _TITLE_LINE))
        named = _bars(axes, chart) if isinstance(chart, Bars) else _lines(axes, chart)
        height = _bars_height(chart) if isinstance(chart, Bars) else 3
        if len(named) > 1:
            labels = [_shown(name, _LONGEST_NAME - 8) for name in named]
            # A line's sample and the gap after a name take about as much room as seven letters.
            columns = max(1, _LEGEND_LINE // (7 + max(map(len, labels))))
            handles: list[Any] = list(named.values())  # Its annotations leave out bars.
            figure.legend(handles, labels, loc="outside lower left", ncols=columns)
            height += 0.18 * math.ceil(len(labels) / columns)
        figure.set_size_inches(_WIDTH_INCHES, height)
        yield figure


def _lines(axes: "Axes", chart: Lines) -> dict[str, "Artist"]:
    named: dict[str, Artist] = {}
    for number, series in enumerate(chart.series):
        dash, colour = divmod(number, len(_COLOURS))
        [named[series.name]] = axes.plot(
            series.x,
            _gaps(series.y),
            color=_COLOURS[colour],
            linestyle=_DASHES[dash % len(_DASHES)],
            linewidth=1.4,
            marker="o" if chart.markers or len(series.x) < 3 else "",
            markersize=3.5,
        )
        if series.low:
            low, high = _gaps(series.low), _cut_off(series.high, chart)
            axes.fill_between(series.x, low, high, color=_COLOURS[colour], alpha=0.15, linewidth=0)
    for kind, start, end in chart.bands:
        named[kind] = axes.axvspan(start, end, color=_BANDS.get(kind), alpha=0.22, linewidth=0)
    if chart.log_y and any(y for series in chart.series for y in series.y):
        axes.set_yscale("log")
        low_y, high_y = axes.get_ylim()
        axes.yaxis.set_minor_formatter(_minor_labels(high_y / low_y))
    else:
        axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
    if chart.x_ticks:
        axes.set_xticks(list(chart.x_ticks), list(chart.x_ticks.values()))
    axes.yaxis.set_major_formatter(_number)
    axes.set_ylabel(chart.y_title)
    axes.grid(color="#e8ebef")
    return named


def _bars(axes: "Axes", chart: Bars) -> dict[str, "BarContainer"]:
    named, height = {}, 0.8 / len(chart.series)
    for number, series in enumerate(chart.series):
        places = [group - 0.4 + (number + 0.5) * height for group in range(len(chart.groups))]
        values = _gaps(series.y)
        colour = _COLOURS[number % len(_COLOURS)]
        named[series.name] = axes.barh(places, values, height * 0.92, color=colour)
        ends = _cut_off(series.high, chart) if series.low else values
        if series.low:
            axes.hlines(places, _gaps(series.low), ends, color="#1c2430", linewidth=1)
        for place, value, end in zip(places, values, ends, strict=True):
            words = "no data" if math.isnan(value) else _number(value)
            at = (0 if math.isnan(end) else end, place)
            axes.annotate(words, at, (3, 0), textcoords="offset points", va="center", fontsize=9)
    axes.set_yticks(range(len(chart.groups)), list(map(_group_name, chart.groups)), size=9)
    axes.set_ylim(len(chart.groups) - 0.5, -0.5)
    axes.set_xlim(0, 1.12 * axes.get_xlim()[1])
    axes.xaxis.set_major_formatter(_number)
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="x", color="#e8ebef")
    return named


def _group_name(name: str) -> str:
    return textwrap.fill(_shown(name), _NAME_LINE)


def _bars_height(chart: Bars) -> float:
    """In inches."""
    lines = max((1 + _group_name(name).count("\n") for name in chart.groups), default=1)
    return max(2, 1.1 + 0.16 * len(chart.groups) * (max(lines, len(chart.series)) + 0.5))


def _minor_labels(spread: float) -> Callable[..., str]:
    """A narrow logarithmic axis may hold no power of ten."""
    digits = "123456789" if spread < 4 else "25" if spread < 150 else ""
    return lambda value, _=None: _number(value) if f"{value:e}"[0] in digits else ""


def _number(value: float, _: object = None) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _gaps(values: Sequence[float | None]) -> list[float]:
    return [math.nan if value is None else value for value in values]


def _cut_off(ends: Sequence[float | None], chart: Chart) -> list[float]:
    """One unsure figure would otherwise squeeze all the others."""
    largest = max((y for series in chart.series for y in series.y if y), default=0)
    return _gaps([end and min(end, _WIDEST_INTERVAL * largest) for end in ends])


def _shown(text: str, longest: int = _LONGEST_NAME) -> str:
    clean = "".join(character if character.isprintable() else " " for character in text)
    return clean if len(clean) <= longest else f"{clean[: longest - 1]}…"
