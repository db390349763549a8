"""From nothing to a report: both benchmarks, generated, loaded, run and checked at a small size."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from rowhop.config.models import FOREVER_S, RunOptions
from rowhop.report import run_report, text
from rowhop.report.document import Code, Document, Section, write_html
from rowhop.results import folders, record
from rowhop.results.run import FORMAT_VERSION, Run
from rowhop.runner.execution import execute
from rowhop.runner.phases import RunProgress, check_server
from rowhop.server import databases
from rowhop.server.choice import Server
from rowhop.studies import consistency, samples
from rowhop.suites.linkbench.benchmark import Linkbench
from rowhop.suites.linkbench.options import LinkbenchOptions
from rowhop.suites.linkbench.settings.workload import MAX_NODES
from rowhop.suites.snb import notice
from rowhop.suites.snb.benchmark import Snb
from rowhop.suites.snb.options import SnbOptions
from rowhop_core import database
from rowhop_core.home import home
from rowhop_core.options import Option
from rowhop_loader import manifest, replacement
from rowhop_loader.consistency import Finding
from rowhop_loader.snb.load import SAMPLE_PREFIX
from rowhop_loader.snb.synthetic import generate

DATABASE = "demo"
"""The demo's database on the private server, so that the user's own loads stay."""
_SMALL = "These sizes only show that everything works; they do not compare with published figures."


@dataclass(frozen=True)
class DemoRequest:
    duration_s: Annotated[
        float,
        Option("Seconds to measure each benchmark.", key="duration", short="T", high=FOREVER_S),
    ] = 15.0
    scale: Annotated[
        float,
        Option("The scale factor of the SNB data.", low=generate.SMALLEST, high=generate.LARGEST),
    ] = 0.1
    nodes: Annotated[
        int, Option("How many nodes LinkBench's graph has.", low=1, high=MAX_NODES)
    ] = 100_000
    replace: Annotated[bool, Option("With --dsn, replace data that is loaded there.")] = False


@dataclass
class Demo:
    folder: Path
    load_s: dict[str, float] = field(default_factory=dict)
    runs: dict[str, Run] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    @property
    def status(self) -> str:
        statuses = {run.status for run in self.runs.values()}
        if any(finding.violations for finding in self.findings):
            statuses.add("failed")
        return next(s for s in ("interrupted", "failed", "complete") if s in statuses)

    def as_json(self) -> dict[str, object]:
        return {
            "format_version": FORMAT_VERSION,
            "status": self.status,
            "folder": str(self.folder),
            "load_s": {name: round(seconds, 3) for name, seconds in self.load_s.items()},
            "consistent": not any(f.violations for f in self.findings) if self.findings else None,
            "runs": {name: run.as_json() for name, run in self.runs.items()},
        }


def choose_folder(out: Path | None) -> Path:
    folder = out or Path("results", record.new_run_id("demo"))
    folders.check_folder(folder, ["demo.json", "report.txt", "report.html"])
    for name in (Snb.name, Linkbench.name):
        folders.check_run_folder(folder / name, RunOptions())
    return folder


def run(
    server: Server, options: RunOptions, request: DemoRequest, folder: Path, progress: RunProgress
) -> Demo:
    """Stops at the first run that is not complete."""
    demo, dsn = Demo(folder.resolve()), server.dsn
    options = replace(options, duration_s=request.duration_s, warmup_s=request.duration_s / 5)
    if server.private:
        dsn = databases.find(dsn, [DATABASE], progress, create=True)
    check_server(dsn, options)
    if not (request.replace or server.private):
        _refuse_other_data(dsn)

    progress.note(f"[1/5] Generating and loading a synthetic SNB network of SF{request.scale:g}.")
    load_s = samples.load_network(dsn, request.scale, server.free_bytes, progress).seconds
    progress.note("[2/5] Running SNB Interactive.")
    done = execute(Snb(), dsn, replace(options, out=folder / Snb.name), SnbOptions(), progress)
    demo.load_s[done.workload], demo.runs[done.workload] = load_s, done
    if demo.status != "complete":
        return demo

    progress.note(f"[3/5] Loading a LinkBench graph of {request.nodes:,} nodes.")
    load_s = samples.load_links(dsn, request.nodes, server.free_bytes, progress).seconds
    progress.note("[4/5] Running LinkBench.")
    options = replace(options, out=folder / Linkbench.name)
    done = execute(Linkbench(), dsn, options, LinkbenchOptions(), progress)
    demo.load_s[done.workload], demo.runs[done.workload] = load_s, done
    if demo.status == "complete":
        progress.note("[5/5] Checking the data that the runs left.")
        demo.findings = consistency.check(dsn, progress)
    return demo


def write(demo: Demo, *, as_page: bool, private: bool) -> str:
    """Save the demo's own files; return its report as text."""
    summary = _summary(demo, as_page=as_page)
    report = "\n\n".join([*map(run_report.as_text, demo.runs.values()), summary])
    if private:
        report += "\nThe private server is still running. Stop it with: rowhop server stop"
    (demo.folder / "demo.json").write_text(json.dumps(demo.as_json(), indent=2) + "\n", "utf-8")
    (demo.folder / "report.txt").write_text(report + "\n", "utf-8")
    if as_page:
        pages = {run.workload_title: run_report.as_page(run) for run in demo.runs.values()}
        write_html(_as_one(pages, summary), demo.folder / "report.html")
    return report


def _refuse_other_data(dsn: str) -> None:
    """Only an earlier demo's data is replaced without --replace."""
    with database.connect(dsn) as conn:
        for schema in (Snb.schema, Linkbench.schema):
            source = loaded.source if (loaded := manifest.find(conn, schema)) else {}
            generated = source.get("path", "").startswith(str(home() / "data" / SAMPLE_PREFIX))
            ours = generated or source.get("seed") == samples.SEED
            replacement.check_target(conn, schema, may_replace=ours)


def _as_one(pages: Mapping[str, Document], summary: str) -> Document:
    """Join the pages into one, with both verdicts first."""
    verdicts, others = list[Section](), list[Section]()
    for title, page in pages.items():
        first, *rest = (Section(f"{title}: {s.title.lower()}", s.blocks) for s in page.sections)
        verdicts.append(first)
        others += rest
    sections = [*verdicts, Section("Loads and consistency", [Code(summary)]), *others]
    return Document("rowhop demo", _SMALL, sections, [n for p in pages.values() for n in p.notices])


def _summary(demo: Demo, *, as_page: bool) -> str:
    rows = [["", "load, s", "ops/s", "failed", "retries"]]
    for name, run in demo.runs.items():
        figures = [f"{run.throughput_ops_s:,.0f}", f"{run.failed:,}", f"{run.retries:,}"]
        rows.append([run.workload_title, f"{demo.load_s[name]:.1f}", *figures])
    lines = [f"Demo {demo.status}", *text.aligned(rows)]
    if wrong := [finding.name for finding in demo.findings if finding.violations]:
        lines.append(f"The data is NOT consistent: {', '.join(wrong)}.")
    elif demo.findings:
        lines.append("The data is consistent after both runs.")
    report = demo.folder / ("report.html" if as_page else "report.txt")
    return "\n".join([*lines, _SMALL, notice.short(synthetic=True), f"The report is {report}"])
