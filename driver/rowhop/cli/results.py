"""`rowhop report`, `compare` and `runs`: what can be done with runs that have ended."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from rowhop.config.models import Isolation, RunOptions
from rowhop.report import comparison as comparison_report
from rowhop.report import comparison_page, run_report, text
from rowhop.results import comparison, gate, index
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
        str | None, Option("List only runs of this workload.", choices=registry.names)
    ] = None
    status: Annotated[Status | None, Option("List only runs that ended like this.")] = None
    isolation: Annotated[Isolation | None, Option("List only runs at this level.")] = None
    clients: Annotated[
        int | None, Option("List only runs with this many clients.", low=1, high=10_000)
    ] = None
    layout: Annotated[Layout | None, Option("List only runs on this layout.")] = None


@dataclass(frozen=True)
class _ListOptions:
    label: Annotated[
        str | None, Option("List only runs with this in their label, in any case.")
    ] = None
    since: Annotated[datetime | None, Option("List only runs since this time, in UTC.")] = None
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
    document = {
        "regressions": list(dict.fromkeys(name for o in outcomes for name in o.regressions)),
        "unjudged": list(dict.fromkeys(figure.name for o in outcomes for figure in o.unjudged)),
        "failed": any(outcome.failed for outcome in outcomes),
        "comparisons": [comparison_report.as_json(*pair) for pair in judged],
        "notice": groups[0][0].notice,
    }
    posting = comparison_page.Posting(judged, options.as_command())
    for path in comparison_page.write(posting, options.out) if options.out else ():
        call.progress.note(f"Wrote {path}")
    call.show(document, _COMPARISON_FORMATS[options.format](posting))
    return 1 if document["failed"] else 0


@command(_Filters, _ListOptions, _INDEX, takes_preset=False)
def runs(call: Invocation) -> None:
    """List past runs, newest first. FOLDERS, for --rebuild, is `results` unless given."""
    options, filters = call.options(_ListOptions), asdict(call.options(_Filters))
    if options.folders and not options.rebuild:
        raise InputError("Folders are for --rebuild. Add that, or leave them out.")
    if absent := [folder for folder in options.folders if not folder.is_dir()]:
        raise InputError(f"{absent[0]} is not a folder. Name one that holds runs.")
    with index.opened(call.options(RunOptions).index) as listing:
        if options.rebuild:
            for problem in listing.rebuild(options.folders or [Path("results")]):
                call.progress.note(f"Left out: {problem}")
        rows = listing.find(
            {name: value for name, value in filters.items() if value is not None},
            label=options.label,
            since=options.since.isoformat() if options.since else None,
            limit=options.limit or None,
        )
    table = [
        ["id", "status", "clients", "isolation", "layout", "ops/s", "on time", "failed", "label"]
    ]
    for row in rows:
        table.append(
            [
                *(str(row[key]) for key in ("run_id", "status", "clients", "isolation", "layout")),
                f"{row['throughput_ops_s']:,.1f}",
                "-" if row["on_time_share"] is None else text.share(row["on_time_share"]),
                f"{row['failed']:,}",
                "".join(c if c.isprintable() else " " for c in row["label"] or ""),
            ]
        )
    lines = list(text.aligned(table)) if rows else ["No run matches."]
    listed = [name for name in registry.names() if any(row["workload"] == name for row in rows)]
    lines += filter(None, dict.fromkeys(registry.find(name).disclaimer for name in listed))
    call.show({"runs": rows}, "\n".join(lines))
