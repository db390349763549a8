"""A comparison for others to read: in a terminal, as Markdown to post, and as one HTML page."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rowhop.report import changes, document, moved, sides, text, warnings
from rowhop.report import comparison as report
from rowhop.report.document import Block, Code, Document, Folded, Lines, Section, Table, Text, facts
from rowhop.results.comparison import ALL, SAME_WITHIN, Change, Comparison
from rowhop.results.gate import Outcome

_WIDTH, _POSTED_WIDTH = 100, 76
_MOST_POSTED_OPERATIONS = 10
_MOST_MOVED = 6
_SAID_OTHERWISE = re.compile(r"The throughput was not steady|.* ran your own SQL")
"""The comparison's own warnings and its differing settings cover these warnings of a run."""


@dataclass(frozen=True)
class Posting:
    judged: Sequence[tuple[Comparison, Outcome]]
    command: str
    """The command line that repeats it. It is shown as it is, so it must hold no password."""
    method: str = report.LEGEND
    advice: Sequence[str] = ()
    """Sentences that stand just below the verdict, such as what would settle it."""


def as_text(posting: Posting) -> str:
    parts = ["\n".join(lines) for pair in posting.judged for lines in _text_parts(*pair)]
    parts += map(text.wrapped, [*posting.advice, posting.method])
    return "\n\n".join(filter(None, [*parts, text.short_notice(_notice(posting))]))


def as_markdown(posting: Posting) -> str:
    """Short, and with its tables in code blocks, so that it reads as plain text too."""
    notice = text.short_notice(_notice(posting))
    return document.as_markdown(_document(posting, _posted_sections, notice))


def as_html(posting: Posting) -> str:
    return document.as_html(_document(posting, _page_sections, _notice(posting)))


def write(posting: Posting, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    return [
        document.write_whole(as_html(posting), folder / "comparison.html"),
        document.write_whole(as_markdown(posting), folder / "comparison.md"),
    ]


def _notice(posting: Posting) -> str:
    return posting.judged[0][0].other.runs[0].notice or ""


def _document(
    posting: Posting, details: Callable[[Comparison], Iterator[Section]], notice: str
) -> Document:
    judged = [(_named_apart(comparison), outcome) for comparison, outcome in posting.judged]
    first, sections = judged[0][0], []
    for comparison, outcome in judged:
        verdict = list(_caveats(comparison, outcome))
        if comparison is first:
            sections.append(Section("", [*verdict, *map(Text, posting.advice)]))
        else:
            title = f"{comparison.other.name} against {comparison.baseline.name}"
            sections.append(Section(title, [changes.sentence(comparison), *verdict]))
        sections += details(comparison)
    run, others = first.other.runs[0], ", ".join(each.other.name for each, _ in judged)
    return Document(
        f"{run.workload_title}: {others} against {first.baseline.name}",
        f"Measured with rowhop on {run.started_at[:10]}",
        [*sections, Section("To repeat it", [Code(posting.command, language="sh")])],
        list(filter(None, [posting.method, notice])),
        changes.sentence(first),
    )


def _named_apart(comparison: Comparison) -> Comparison:
    """Runs before and after a change often have one label."""
    before, after = comparison.baseline, comparison.other
    if before.name != after.name:
        return comparison
    before, after = replace(before, name="Baseline"), replace(after, name="New")
    return replace(comparison, baseline=before, other=after)


def _caveats(comparison: Comparison, outcome: Outcome) -> Iterator[Block]:
    if outcome.limit is not None:
        yield Text(report.headline(comparison, outcome)[0], "bad" if outcome.failed else "plain")
    yield from (Text(line, "warning") for line in report.lateness(comparison, outcome))
    yield from (Text(warning, "warning") for warning in _warnings(comparison))


def _warnings(comparison: Comparison) -> Iterator[str]:
    """Its own, and those of its runs that change what a figure means, such as unvalidated SQL."""
    yield from comparison.warnings
    names: dict[str, list[str]] = {}
    for side in (comparison.baseline, comparison.other):
        for (_, warning), *_ in warnings.alike(side.runs, notes=False):
            if not _SAID_OTHERWISE.match(warning):
                # The remedy is for whoever made the run, and is in its report.
                names.setdefault(warning.partition(". ")[0].rstrip("."), []).append(side.name)
    for warning, sides_with_it in names.items():
        yield f"{'Both sides' if len(set(sides_with_it)) > 1 else sides_with_it[0]}: {warning}."


def _page_sections(comparison: Comparison) -> Iterator[Section]:
    legend = (
        "A dot is the change of throughput, or of an operation's median time, and its line is the "
        f"interval. Within the shaded {SAME_WITHIN:.0%}, it counts as no change."
    )
    drawn = changes.chart([*_overall(comparison), *changes.ranked(comparison)])
    every = Folded("Every figure", [report.table(comparison)])
    yield Section("What changed", [drawn, Text(legend), every] if drawn.rows else [every])
    yield Section("Why", [Lines(_why(comparison)), *_plans(comparison)])
    names = ["", comparison.baseline.name, comparison.other.name]
    described = sides.described(comparison)
    main, rest = sides.differing(comparison)
    blocks: list[Block] = [
        Table(names, [*(row for row in described if row[1] != row[2]), *main.rows], numeric=False)
    ]
    if rest.rows:
        blocks.append(Folded(f"{len(rest.rows)} more settings differ", [rest]))
    if not comparison.differences:
        blocks.append(Text("No setting differs."))
    blocks.append(facts(((name, a) for name, a, b in described if a == b), "Both sides"))
    yield Section("The two sides", blocks)


def _plans(comparison: Comparison) -> Iterator[Block]:
    names = (comparison.baseline.name, comparison.other.name)
    each = [
        Folded(f"The plans of {operation}", list(map(Code, plans, names)))
        for operation, plans in moved.differing_plans(comparison).items()
    ]
    yield from each[:_MOST_MOVED]
    if rest := each[_MOST_MOVED:]:
        yield Folded(f"The plans of {len(rest)} more operation(s)", rest)


def _posted_sections(comparison: Comparison) -> Iterator[Section]:
    operations = changes.ranked(comparison)
    shown, rest = operations[:_MOST_POSTED_OPERATIONS], operations[_MOST_POSTED_OPERATIONS:]
    drawn = changes.chart([*_overall(comparison), *shown])
    legend = "Throughput, and each operation's median time, with their intervals."
    if rest:
        sure = sum(map(changes.is_sure, rest))
        legend += f" Of {len(rest)} more operations, {sure or 'none'} surely changed."
    yield Section("", [Code(changes.as_text(drawn), legend)] if drawn.rows else [])
    yield Section("Why", [Lines(_why(comparison, _MOST_MOVED))])
    main, more = sides.differing(comparison)
    rows = [*sides.described(comparison), *main.rows]
    lines = [
        textwrap.fill(
            f"{name}: {before}" + ("" if before == after else f" -> {after}"),
            _POSTED_WIDTH,
            subsequent_indent="  ",
            break_on_hyphens=False,
        )
        for name, before, after in rows
    ]
    lines += (
        [f"{len(more.rows)} more settings differ; the HTML page has them."] if more.rows else []
    )
    title = f"The two sides, from {comparison.baseline.name} to {comparison.other.name}"
    yield Section(title, [Code("\n".join(lines))])


def _overall(comparison: Comparison) -> list[Change]:
    responses = [change for change in comparison.responses if change.name == ALL]
    is_scheduled = comparison.throughput.verdict == "offered rate"
    return responses if is_scheduled else [comparison.throughput, *responses]


def _why(comparison: Comparison, most: int | None = None) -> list[str]:
    lines = [each.text for each in moved.ranked(comparison)[:most]]
    lines = lines or ["Of the recorded waits, costs, retries and rows, none moved clearly."]
    if unknown := moved.unknown(comparison):
        lines.append(f"Not known for both sides: {', '.join(unknown)}.")
    return [*lines, *moved.bottlenecks(comparison)]


def _text_parts(comparison: Comparison, outcome: Outcome) -> Iterator[list[str]]:
    before, after = (
        f"{side.name} ({len(side.runs)} {'run' if len(side.runs) == 1 else 'runs'})"
        for side in (comparison.baseline, comparison.other)
    )
    verdict, *reasons = report.headline(comparison, outcome)
    yield [
        f"{after} against the baseline {before}",
        verdict,
        *(textwrap.fill(line, _WIDTH, subsequent_indent="  ") for line in reasons),
    ]
    figures, comparison = report.table(comparison), _named_apart(comparison)
    yield list(text.aligned([figures.heading, *figures.rows]))
    yield [text.wrapped(changes.sentence(comparison).text)] + [
        textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="    ")
        for line in _why(comparison, _MOST_MOVED)
    ]
    yield list(sides.differences_as_text(comparison))
    yield [f"Warning: {warning}" for warning in _warnings(comparison)]
