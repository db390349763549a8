"""What any report is made of, and how it becomes text, HTML, Markdown and CSV.

Users' text stays text in each.
"""

import csv
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

from jinja2 import Environment, PackageLoader, StrictUndefined

from rowhop.report.text import aligned, wrapped

Tone: TypeAlias = Literal["plain", "good", "warning", "bad"]


@dataclass(frozen=True)
class Text:
    text: str
    tone: Tone = "plain"
    in_terminal: bool = True


@dataclass(frozen=True)
class Lines:
    """Short statements, each on a line of its own."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Figures:
    figures: Sequence[Figure]


@dataclass(frozen=True)
class Table:
    heading: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: bool = True
    """Whether the columns after the first are figures, or else words."""
    caption: str = ""
    page_only_columns: Collection[str] = ()
    """The headings of those that a terminal is too narrow for."""
    main_columns: Collection[str] = ()
    """The headings of those that a phone shows beside the first, until asked for all."""


@dataclass(frozen=True)
class Code:
    text: str
    caption: str = ""
    language: str = ""


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    svg: str


@dataclass(frozen=True)
class Pictures:
    pictures: Sequence[Picture]


@dataclass(frozen=True)
class Interval:
    """Places are from 0, the left end of the axis, to 1. An interval may reach beyond either."""

    name: str
    value: str
    note: str
    tone: Tone
    at: float
    low: float
    high: float


@dataclass(frozen=True)
class Intervals:
    """A chart for HTML. It is drawn by the browser, so that its words stay legible at any width."""

    rows: Sequence[Interval]
    ends: tuple[str, str]
    band: float
    """The width of the shaded middle, as a share of the axis."""


@dataclass(frozen=True)
class Folded:
    """A page shows only the summary until it is opened, and a terminal shows nothing."""

    summary: str
    blocks: Sequence["Block"]


Block: TypeAlias = Text | Lines | Figures | Table | Code | Pictures | Intervals | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]
    notices: Sequence[str] = field(default=())
    lead: Text | None = None
    """The answer, which stands before all sections."""


def facts(pairs: Iterable[tuple[str, object]], caption: str = "") -> Table:
    """Names and values, leaving out those without a value."""
    rows = [[name, words(value)] for name, value in pairs if value not in (None, "", [], {})]
    return Table((), rows, numeric=False, caption=caption)


def as_text(blocks: Iterable[Block], notices: Sequence[str] = ()) -> str:
    """A terminal shows no figures or pictures. Warnings come last there, where they are seen."""
    lines, warnings = list[str](), list[str]()
    for block in blocks:
        match block:
            case Text(in_terminal=True, tone="warning"):
                warnings.append(wrapped(f"Warning: {block.text}"))
            case Text(in_terminal=True):
                lines.append(block.text)
            case Lines():
                lines += block.lines
            case Table() if block.rows:
                hidden = [block.heading.index(name) for name in block.page_only_columns]
                rows = [block.heading, *block.rows] if block.heading else block.rows
                shown = [[cell for at, cell in enumerate(row) if at not in hidden] for row in rows]
                lines += ["", *filter(None, [block.caption]), *aligned(shown), ""]
            case Code() if block.text:
                lines += ["", *filter(None, [block.caption]), block.text, ""]
    whole = "\n".join([*lines, "", *warnings, "", *map(wrapped, notices)])
    return re.sub(r"\n{3,}", "\n\n", whole).strip("\n")


def as_html(document: Document) -> str:
    return _templates().get_template("report.html.j2").render(document=document)


def as_markdown(document: Document) -> str:
    """Its pictures are links into `charts/`."""
    return _templates().get_template("report.md.j2").render(document=document).rstrip() + "\n"


def write_html(document: Document, path: Path) -> Path:
    return write_whole(as_html(document), path)


def write_markdown(document: Document, path: Path) -> Path:
    return write_whole(as_markdown(document), path)


def write_whole(page: str, path: Path) -> Path:
    """A failure leaves the file as it was."""
    unfinished = path.with_name(f"{path.name}.new")
    try:
        unfinished.write_text(page, "utf-8", errors="replace")
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    return path


def write_csv(rows: Sequence[Mapping[str, object]], path: Path) -> Path:
    """The columns are all the keys of the rows."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines: list[Sequence[object]] = [
        columns,
        *([row.get(column) for column in columns] for row in rows),
    ]
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file).writerows([_cell(value) for value in line] for line in lines)
    return path


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
    return f"'{value}" if is_formula else value


def words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {words(v)}" for key, v in value.items() if v is not None)
    if isinstance(value, list | tuple):
        return ", ".join(map(words, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _escaped(text: str) -> str:
    inert = re.sub(r"([\\`*\[\]<>|&~$#!]|\b_|_\b)", r"\\\1", " ".join(text.split()))
    return re.sub(r"^([-+]|\d+\.)(?= )", r"\\\1", inert)


def _fence(code: str) -> str:
    return "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("rowhop.report"),
        autoescape=lambda name: ".html" in (name or ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"md": _escaped, "fence": _fence, "kind": lambda b: type(b).__name__}
    return templates
