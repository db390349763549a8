"""From nothing to a report: both benchmarks, generated, loaded, run and checked at a small size."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from rowhop.config.models import LinkbenchOptions, RunOptions, SnbOptions
from rowhop.results import folders
from rowhop.results import record as records
from rowhop.results.record import Record
from rowhop.runner.phases import RunProgress, check_server
from rowhop.studies import samples
from rowhop.suites.linkbench import benchmark as linkbench
from rowhop.suites.snb import benchmark as snb
from rowhop_core import database
from rowhop_loader import consistency, manifest, replacement
from rowhop_loader.consistency import Finding
from rowhop_loader.snb import load as snb_load

DATABASE = "demo"
"""On the private server, so that the demo leaves the user's own loads alone."""
SCALE = 0.1
NODES = 100_000


@dataclass(frozen=True)
class DemoRequest:
    run: RunOptions
    data_home: Path
    replace: bool = False
    scale: float = SCALE
    nodes: int = NODES
    room: int | None = None


@dataclass
class Demo:
    folder: Path
    load_s: dict[str, float] = field(default_factory=dict)
    runs: dict[str, Record] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    @property
    def status(self) -> str:
        statuses = {run["status"] for run in self.runs.values()}
        if any(finding.violations for finding in self.findings):
            statuses.add("failed")
        return next(s for s in ("interrupted", "failed", "complete") if s in statuses)


def choose_folder(out: Path | None) -> Path:
    folder = out or Path("results", records.new_run_id("demo"))
    folders.check_folder(folder, ["demo.json", "report.txt", "report.html"])
    for name in ("snb", "linkbench"):
        folders.check_run_folder(folder / name, RunOptions())
    return folder


def run(dsn: str, request: DemoRequest, folder: Path, progress: RunProgress) -> Demo:
    """Stops at the first run that is not complete."""
    demo = Demo(folder.resolve())
    check_server(dsn, request.run)
    if not request.replace:
        _refuse_other_data(dsn, request.data_home)

    progress.note(f"[1/5] Generating and loading a synthetic SNB network of SF{request.scale:g}.")
    demo.load_s["snb"] = samples.load_network(dsn, request.scale, request.room, progress).seconds
    progress.note("[2/5] Running SNB Interactive.")
    options = replace(request.run, out=folder / "snb")
    demo.runs["snb"] = snb.run(dsn, options, SnbOptions(), progress)
    if demo.status != "complete":
        return demo

    progress.note(f"[3/5] Loading a LinkBench graph of {request.nodes:,} nodes.")
    demo.load_s["linkbench"] = samples.load_links(
        dsn, request.nodes, request.room, progress
    ).seconds
    progress.note("[4/5] Running LinkBench.")
    options = replace(request.run, out=folder / "linkbench")
    demo.runs["linkbench"] = linkbench.run(dsn, options, LinkbenchOptions(), progress)
    if demo.status == "complete":
        progress.note("[5/5] Checking the data that the runs left.")
        demo.findings = consistency.check(dsn, progress)
    return demo


def _refuse_other_data(dsn: str, data_home: Path) -> None:
    """An earlier demo's data is the only kind that goes unasked."""
    with database.connect(dsn) as conn:
        for schema in ("snb", "linkbench"):
            source = found.source if (found := manifest.find(conn, schema)) else {}
            ours = source.get("path", "").startswith(
                str(data_home.resolve() / snb_load.SAMPLE_PREFIX)
            )
            replacement.check_target(
                conn, schema, may_replace=ours or source.get("seed") == samples.SEED
            )
