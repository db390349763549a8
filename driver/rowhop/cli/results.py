"""`rowhop report`, `compare` and `runs`: what can be done with runs that have ended."""

from datetime import datetime
from pathlib import Path
from typing import get_args

import click

from rowhop.config.models import Isolation
from rowhop.report import comparison as comparison_report
from rowhop.report import run_report, text
from rowhop.results import comparison, gate, index
from rowhop.results import record as records
from rowhop.results.comparison import Side
from rowhop.terminal import options
from rowhop.terminal.console import EXIT_STATUS, Reporter, show
from rowhop.terminal.options import PATH, Number
from rowhop_core.errors import InputError


@click.command()
@click.argument("run", required=False)
@click.option(
    "--format",
    "formats",
    type=click.Choice(run_report.FORMATS),
    multiple=True,
    default=run_report.FORMATS,
    help="Repeat it for several.  [default: all]",
)
@click.option("--out", type=PATH, help="A folder for the files.  [default: the run's]")
@options.index
@options.as_json
def report(
    run: str | None, formats: list[str], out: Path | None, as_json: bool, **where: str
) -> None:
    """Write a run's report as HTML, Markdown and CSV, and its charts as SVG and PNG.

    RUN is a run's folder or id. Without one, it is the latest run.
    """
    record = records.load(index.locate(run, where["index"]))
    made = [str(path) for path in run_report.write(record, formats, out)]
    show({"run_id": record["run_id"], "files": made}, "\n".join(made), as_json=as_json)


@click.command()
@click.argument("runs", metavar="RUN RUN...", nargs=-1, required=True)
@click.option(
    "--baseline",
    type=click.IntRange(min=1),
    metavar="N",
    help="The first N runs are the baseline, and the rest its rival.",
)
@click.option(
    "--fail-over",
    type=Number(zero=True),
    metavar="PERCENT",
    help="Exit 1 if throughput, an operation's median or a response time is worse by more than "
    "this, or if a side is late, did other work or broke down.",
)
@click.option(
    "--strict",
    is_flag=True,
    help="Also exit 1 if the runs cannot rule out such a slowdown of some figure. Without "
    "--fail-over, the limit is 5 percent.",
)
@options.index
@options.as_json
def compare(
    runs: list[str],
    baseline: int | None,
    fail_over: float | None,
    strict: bool,
    as_json: bool,
    **where: str,
) -> int:
    """Show what changed from the first configuration to each other one.

    RUN is a run's folder or id. Runs with the same settings count as repeats, as do the runs
    within one named folder.
    """
    folders = [index.locate(name, where["index"]) for name in runs]
    groups = [[records.load(f) for f in records.folders_under(top) or [top]] for top in folders]
    if len({group[0]["workload"] for group in groups}) > 1:
        raise InputError("These runs are of different workloads. Name runs of one.")
    sides = comparison.sides_of([run for group in groups for run in group], baseline)
    if not baseline and len(groups) > 1 and any(len(group) > 1 for group in groups):
        sides = [Side(name, group) for name, group in zip(runs, groups, strict=True)]
    limit = None if fail_over is None else fail_over / 100
    comparisons = [comparison.compare(sides[0], side) for side in sides[1:]]
    judged = [(each, gate.judge(each, limit, strict=strict)) for each in comparisons]
    outcomes = [outcome for _, outcome in judged]
    document = {
        "regressions": list(dict.fromkeys(name for o in outcomes for name in o.regressions)),
        "unjudged": list(dict.fromkeys(figure.name for o in outcomes for figure in o.unjudged)),
        "failed": any(outcome.failed for outcome in outcomes),
        "comparisons": [comparison_report.as_json(*pair) for pair in judged],
        "notice": groups[0][0].get("notice"),
    }
    show(document, comparison_report.render(judged), as_json=as_json)
    return int(any(outcome.failed for outcome in outcomes))


@click.command()
@click.option("--workload", type=click.Choice(list(text.WORKLOADS)))
@click.option("--status", type=click.Choice(list(EXIT_STATUS)))
@click.option("--isolation", type=click.Choice(get_args(Isolation)))
@click.option("--clients", type=click.IntRange(1, 10_000))
@click.option("--layout", type=options.LAYOUT)
@click.option("--label", help="Part of the label, in any case.")
@click.option("--since", type=click.DateTime(), help="In UTC.")
@click.option(
    "--limit", type=click.IntRange(0, 2**31), default=50, show_default=True, help="0 for all."
)
@click.option(
    "--rebuild", is_flag=True, help="First read the listed runs again, and those under FOLDERS."
)
@click.argument("folders", type=PATH, nargs=-1)
@options.index
@options.as_json
def runs(
    folders: list[Path],
    rebuild: bool,
    label: str | None,
    since: datetime | None,
    limit: int,
    as_json: bool,
    **equal: str | None,
) -> None:
    """List past runs, newest first. FOLDERS, for --rebuild, is `results` unless given."""
    if folders and not rebuild:
        raise InputError("Folders are for --rebuild. Add that, or leave them out.")
    if absent := [folder for folder in folders if not folder.is_dir()]:
        raise InputError(f"{absent[0]} is not a folder. Name one that holds runs.")
    with index.opened(equal.pop("index")) as listing:
        for problem in listing.rebuild(folders or [Path("results")]) if rebuild else ():
            Reporter().note(f"Left out: {problem}")
        wanted = {name: value for name, value in equal.items() if value is not None}
        rows = listing.find(
            wanted, label=label, since=since.isoformat() if since else None, limit=limit or None
        )
    table = [
        ["id", "status", "clients", "isolation", "layout", "ops/s", "on time", "failed", "label"]
    ]
    for row in rows:
        table.append(
            [
                *(str(row[key]) for key in ("run_id", "status", "clients", "isolation", "layout")),
                f"{row['throughput_ops_s']:,.1f}",
                "-" if row["on_time_share"] is None else text.share(row),
                f"{row['failed']:,}",
                "".join(c if c.isprintable() else " " for c in row["label"] or ""),
            ]
        )
    lines = list(text.aligned(table)) if rows else ["No run matches."]
    if any(row["workload"] in ("snb", "traverse") for row in rows):
        lines.append("These are not LDBC Benchmark Results.")
    show({"runs": rows}, "\n".join(lines), as_json=as_json)
