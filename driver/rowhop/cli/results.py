"""`rowhop report`, `compare`, `runs` and `trend`: what can be done with runs that have ended."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from rowhop.config.models import Isolation, RunOptions, parse_tag
from rowhop.report import comparison as comparison_report
from rowhop.report import comparison_page, moved, run_report, text
from rowhop.report import trend as trend_report
from rowhop.results import comparison, gate, index, repeats
from rowhop.results import trend as trends
from rowhop.results.comparison import Side
from rowhop.results.run import Status
from rowhop.suites import registry, stored_runs
from rowhop.terminal.command import Invocation, command
from rowhop_core.errors import InputError
from rowhop_core.options import Option, declared
from rowhop_loader.manifest import Layout

_INDEX = declared(RunOptions, "index")
_COMPARISON_FORMATS = {
    "text": comparison_page.as_text,
    "md": comparison_page.as_markdown,
    "html": comparison_page.as_html,
}


@dataclass(frozen=True)
class _ReportOptions:
    run: Annotated[str | None, Option("A run's folder or id.", form="argument")] = None
    formats: Annotated[
        Sequence[run_report.Format],
        Option("Write only this format. Repeat it for several.", key="format", default_text="all"),
    ] = run_report.FORMATS
    out: Annotated[Path | None, Option("A folder for the files.", default_text="the run's")] = None


@dataclass(frozen=True)
class _CompareOptions:
    runs: Annotated[Sequence[str], Option("Folders or ids.", form="argument", metavar="RUN RUN...")]
    baseline: Annotated[
        int | None, Option("Compare the first N runs with all the others.", low=1, metavar="N")
    ] = None
    fail_over: Annotated[
        float | None,
        Option(
            "Exit 1 if throughput, an operation's median or a response time is worse by more than "
            "this, or if a side is late, did other work or broke down.",
            low=0,
            metavar="PERCENT",
        ),
    ] = None
    strict: Annotated[
        bool,
        Option(
            "Also exit 1 if the runs cannot rule out such a slowdown of some figure. Without "
            "--fail-over, the limit is 5 percent."
        ),
    ] = False
    format: Annotated[
        Literal["text", "md", "html"],
        Option("Print text, Markdown for a pull request or a mailing list, or an HTML page."),
    ] = "text"
    out: Annotated[
        Path | None, Option("Also write comparison.html and comparison.md into this folder.")
    ] = None

    def as_command(self) -> str:
        """Without --index, which may hold a password."""
        words = ["rowhop", "compare", *self.runs]
        words += ["--baseline", str(self.baseline)] if self.baseline else []
        words += [] if self.fail_over is None else ["--fail-over", f"{self.fail_over:g}"]
        return shlex.join([*words, "--strict"] if self.strict else words)


@dataclass(frozen=True)
class _Filters:
    workload: Annotated[
        str | None, Option("Take only runs of this workload.", choices=registry.names)
    ] = None
    status: Annotated[Status | None, Option("Take only runs that ended like this.")] = None
    isolation: Annotated[Isolation | None, Option("Take only runs at this level.")] = None
    clients: Annotated[
        int | None, Option("Take only runs with this many clients.", low=1, high=10_000)
    ] = None
    layout: Annotated[Layout | None, Option("Take only runs on this layout.")] = None


@dataclass(frozen=True)
class _Search:
    label: Annotated[
        str | None, Option("Take only runs with this in their label, in any case.")
    ] = None
    since: Annotated[datetime | None, Option("Take only runs since this time, in UTC.")] = None
    tags: Annotated[
        Sequence[str],
        Option(
            "Take only runs with this tag. Repeat it for several.",
            key="tag",
            metavar="KEY=VALUE",
            check=parse_tag,
        ),
    ] = ()


@dataclass(frozen=True)
class _TrendOptions:
    by: Annotated[
        str | None,
        Option(
            "Make a point for each value of this tag, such as commit. Its runs are repeats.",
            metavar="TAG",
            default_text="a point for each run",
        ),
    ] = None
    out: Annotated[Path | None, Option("Also write trend.html into this folder.")] = None


@dataclass(frozen=True)
class _ListOptions:
    limit: Annotated[int, Option("The most runs to list; 0 for all.", low=0, high=2**31)] = 50
    rebuild: Annotated[
        bool, Option("First read the listed runs again, and those under FOLDERS.")
    ] = False
    folders: Annotated[Sequence[Path], Option("For --rebuild.", form="argument")] = ()


@command(_ReportOptions, _INDEX, takes_preset=False)
def report(call: Invocation) -> None:
    """Write a run's report as HTML, Markdown and CSV, and its charts as SVG and PNG.

    RUN is a run's folder or id. Without one, it is the latest run.
    """
    options = call.options(_ReportOptions)
    run = stored_runs.read(index.locate(options.run, call.options(RunOptions).index))
    made = [str(path) for path in run_report.write(run, options.formats, options.out)]
    call.show({"run_id": run.run_id, "files": made}, "\n".join(made))


@command(_CompareOptions, _INDEX, takes_preset=False)
def compare(call: Invocation) -> int:
    """Show what changed from the first configuration to each other one.

    RUN is a run's folder or id. Runs with the same settings count as repeats, as do the runs
    within one named folder.
    """
    options, url = call.options(_CompareOptions), call.options(RunOptions).index
    groups = [stored_runs.read_all(index.locate(name, url)) for name in options.runs]
    if len({run.workload for group in groups for run in group}) > 1:
        raise InputError("These runs are of different workloads. Name runs of one.")
    sides = comparison.sides_of([run for group in groups for run in group], options.baseline)
    if not options.baseline and len(groups) > 1 and any(len(group) > 1 for group in groups):
        sides = [Side(name, group) for name, group in zip(options.runs, groups, strict=True)]
    limit = None if options.fail_over is None else options.fail_over / 100
    comparisons = [comparison.compare(sides[0], side) for side in sides[1:]]
    judged = [(each, gate.judge(each, limit, strict=options.strict)) for each in comparisons]
    outcomes = [outcome for _, outcome in judged]
    described, advice = [], []
    for each, outcome in judged:
        needed = repeats.needed(each, outcome)
        described.append(
            comparison_report.as_json(each, outcome)
            | {
                "moved": list(map(moved.as_json, moved.ranked(each))),
                "repeats_needed": None if needed is None else list(map(asdict, needed)),
            }
        )
        whose = f"{each.other.name}: " if judged[1:] else ""
        advice += [whose + sentence for sentence in comparison_report.to_settle(needed)]
    document = {
        "regressions": list(dict.fromkeys(name for o in outcomes for name in o.regressions)),
        "unjudged": list(dict.fromkeys(figure.name for o in outcomes for figure in o.unjudged)),
        "failed": any(outcome.failed for outcome in outcomes),
        "comparisons": described,
        "notice": groups[0][0].notice,
    }
    posting = comparison_page.Posting(judged, options.as_command(), advice=advice)
    for path in comparison_page.write(posting, options.out) if options.out else ():
        call.progress.note(f"Wrote {path}")
    call.show(document, _COMPARISON_FORMATS[options.format](posting))
    return 1 if document["failed"] else 0


@command(_Filters, _Search, _ListOptions, _INDEX, takes_preset=False)
def runs(call: Invocation) -> None:
    """List past runs, newest first. FOLDERS, for --rebuild, is `results` unless given."""
    options = call.options(_ListOptions)
    if options.folders and not options.rebuild:
        raise InputError("Folders are for --rebuild. Add that, or leave them out.")
    if absent := [folder for folder in options.folders if not folder.is_dir()]:
        raise InputError(f"{absent[0]} is not a folder. Name one that holds runs.")
    with index.opened(call.options(RunOptions).index) as listing:
        if options.rebuild:
            for problem in listing.rebuild(options.folders or [Path("results")], stored_runs.read):
                call.progress.note(f"Left out: {problem}")
        rows = listing.find(_wanted(call), limit=options.limit or None)
    table = [
        ["id", "status", "clients", "isolation", "layout", "ops/s", "on time", "failed", "label"]
    ]
    has_tags = any(row["tags"] for row in rows)
    table[0].append("tags" if has_tags else "")
    for row in rows:
        table.append(
            [
                *(str(row[key]) for key in ("run_id", "status", "clients", "isolation", "layout")),
                f"{row['throughput_ops_s']:,.1f}",
                "-" if row["on_time_share"] is None else text.share(row["on_time_share"]),
                f"{row['failed']:,}",
                "".join(c if c.isprintable() else " " for c in row["label"] or ""),
                " ".join(f"{key}={value}" for key, value in row["tags"].items()),
            ]
        )
    lines = list(text.aligned(table)) if rows else ["No run matches."]
    call.show({"runs": rows}, "\n".join([*lines, *_disclaimers(row["workload"] for row in rows)]))


@command(
    _TrendOptions,
    _Search,
    declared(_Filters, "workload", "isolation", "clients", "layout"),
    _INDEX,
    takes_preset=False,
)
def trend(call: Invocation) -> None:
    """Chart the complete runs of the index over time, and mark where the level shifted.

    Only runs of the same workload, options, label, data and machine are in one line.
    """
    options, wanted = call.options(_TrendOptions), _wanted(call)
    with index.opened(call.options(RunOptions).index) as listing:
        listed, lacking = listing.results(wanted, stored_runs.read)
    results = [result for result in listed if not result.sliced]
    tagged = [result for result in results if options.by is None or options.by in result.tags]
    if results and not tagged:
        known = ", ".join(sorted({key for result in results for key in result.tags}))
        remedy = f"Use one of {known}" if known else f"Make runs with --tag {options.by}=VALUE"
        raise InputError(f"None of these runs has the tag {options.by!r}. {remedy}.")
    counts = {
        "that are sides of `rowhop ab`": len(listed) - len(results),
        f"without the tag {options.by}": len(results) - len(tagged),
        "that an older rowhop listed, and whose folders cannot be read here": lacking,
    }
    found = trend_report.Trend(
        trends.lines(tagged, options.by),
        options.by,
        [f"Left out: {count:,} run(s) {which}." for which, count in counts.items() if count],
        _disclaimers(result.workload for result in tagged),
    )
    if options.out:
        call.progress.note(f"Wrote {trend_report.write(found, options.out)}")
    call.show(trend_report.as_json(found), trend_report.as_text(found))


def _wanted(call: Invocation) -> index.Wanted:
    search, filters = call.options(_Search), asdict(call.options(_Filters))
    return index.Wanted(
        {name: value for name, value in filters.items() if value is not None},
        search.label,
        search.since.isoformat() if search.since else None,
        dict(map(parse_tag, search.tags)),
    )


def _disclaimers(workloads: Iterable[str]) -> list[str]:
    shown = set(workloads)
    every = (registry.find(name).disclaimer for name in registry.names() if name in shown)
    return list(filter(None, dict.fromkeys(every)))
