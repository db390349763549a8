"""`rowhop demo`: a first report, with nothing to prepare."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from rowhop.config.models import FOREVER_S, RunOptions
from rowhop.report import run_report, text
from rowhop.report.document import Code, Document, Section, write_html
from rowhop.results.run import FORMAT_VERSION
from rowhop.server import databases
from rowhop.studies import demo as runner
from rowhop.suites.linkbench.settings.workload import MAX_NODES
from rowhop.suites.snb import notice
from rowhop.terminal import options
from rowhop.terminal.console import EXIT_STATUS, Reporter, show
from rowhop.terminal.options import Number
from rowhop_core.home import home
from rowhop_loader.snb.synthetic import generate

_SMALL = "These sizes only show that everything works; they do not compare with published figures."


@click.command()
@click.option("--out", type=options.PATH, help="The report's folder.  [default: results/<id>]")
@options.clients
@click.option(
    "-T",
    "--duration",
    "duration_s",
    type=Number(high=FOREVER_S),
    default=15.0,
    show_default=True,
    help="Seconds to measure each benchmark.",
)
@click.option(
    "--scale",
    type=Number(generate.SMALLEST, generate.LARGEST),
    default=runner.SCALE,
    show_default=True,
    help="Of the SNB network.",
)
@click.option(
    "--nodes",
    type=click.IntRange(1, MAX_NODES),
    default=runner.NODES,
    show_default=True,
    help="Of the LinkBench graph.",
)
@click.option("--replace", is_flag=True, help="With --dsn, replace data that is loaded there.")
@options.pooler
@options.pool_size
@options.report
@options.index
@options.common
def demo(
    out: Path | None,
    scale: float,
    nodes: int,
    replace: bool,
    dsn: str | None,
    as_json: bool,
    **chosen: Any,
) -> int:
    """Generate, load and run both benchmarks at a small size, and write one report."""
    folder, reporter = runner.choose_folder(out), Reporter(show_steps=False)
    private = options.named_dsn(dsn) is None
    dsn, room = options.resolve_dsn(dsn, reporter), options.room(dsn)
    if private:
        dsn = databases.find(dsn, [runner.DATABASE], reporter, create=True)
    run = RunOptions(**chosen, warmup_s=chosen["duration_s"] / 5)
    request = runner.DemoRequest(run, home() / "data", replace or private, scale, nodes, room)
    done = runner.run(dsn, request, folder, reporter)
    document = {
        "format_version": FORMAT_VERSION,
        "status": done.status,
        "folder": str(done.folder),
        "load_s": {name: round(seconds, 3) for name, seconds in done.load_s.items()},
        "consistent": not any(f.violations for f in done.findings) if done.findings else None,
        "runs": done.runs,
    }
    report = "\n\n".join([*map(text.render, done.runs.values()), _summary(done, private=private)])
    (done.folder / "demo.json").write_text(json.dumps(document, indent=2) + "\n", "utf-8")
    (done.folder / "report.txt").write_text(report + "\n", "utf-8")
    if run.report:
        pages = {name: run_report.build(record) for name, record in done.runs.items()}
        write_html(_as_one(pages, _summary(done, private=False)), done.folder / "report.html")
    show(document, report, as_json=as_json)
    return EXIT_STATUS[done.status]


def _as_one(pages: Mapping[str, Document], summary: str) -> Document:
    """Both verdicts come first."""
    sections = [
        (number > 0, Section(f"{text.WORKLOADS[name]}: {part.title.lower()}", part.blocks))
        for name, page in pages.items()
        for number, part in enumerate(page.sections)
    ]
    return Document(
        "rowhop demo",
        _SMALL,
        [
            *(section for later, section in sections if not later),
            Section("Loads and consistency", [Code(summary)]),
            *(section for later, section in sections if later),
        ],
        [notice for page in pages.values() for notice in page.notices],
    )


def _summary(done: runner.Demo, *, private: bool) -> str:
    as_page = all(run["options"]["report"] for run in done.runs.values())
    rows = [["", "load, s", "ops/s", "failed", "retries"]]
    for name, run in done.runs.items():
        figures = [f"{run['throughput_ops_s']:,.0f}", f"{run['failed']:,}", f"{run['retries']:,}"]
        rows.append([text.WORKLOADS[name], f"{done.load_s[name]:.1f}", *figures])
    lines = [f"Demo {done.status}", *text.aligned(rows)]
    if wrong := [finding.name for finding in done.findings if finding.violations]:
        lines.append(f"The data is NOT consistent: {', '.join(wrong)}.")
    elif done.findings:
        lines.append("The data is consistent after both runs.")
    lines += [
        _SMALL,
        notice.short(synthetic=True),
        f"The report is {done.folder / ('report.html' if as_page else 'report.txt')}",
    ]
    if private:
        lines.append("The private server is still running. Stop it with: rowhop server stop")
    return "\n".join(lines)
