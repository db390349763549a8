"""`rowhop matrix`: many runs from one file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from rowhop.config import presets
from rowhop.config.models import FOREVER_S
from rowhop.report import text
from rowhop.server.choice import ServerOptions
from rowhop.studies.matrix import execution, plan
from rowhop.studies.matrix.summary import Summary
from rowhop.suites import registry
from rowhop.terminal import hangups
from rowhop.terminal.command import EXIT_STATUS, Invocation, command
from rowhop_core.options import Option, declared


@dataclass(frozen=True)
class _MatrixOptions:
    file: Annotated[
        str, Option("A path, or the name of a preset.", form="argument", metavar="FILE.toml")
    ]
    out: Annotated[
        Path | None,
        Option("The folder for the results.", default_text="results/matrix-<name>-<digest>"),
    ] = None
    repeats: Annotated[
        int | None,
        Option("How many runs to make of each variant, overriding the file.", low=1, high=1000),
    ] = None
    duration: Annotated[
        float | None,
        Option(
            "Seconds to measure in each run, overriding the file. The warm-up becomes a fifth of "
            "this.",
            short="T",
            high=FOREVER_S,
        ),
    ] = None
    data: Annotated[
        Path | None, Option("Load this folder or archive, overriding the file's load.path.")
    ] = None
    replace: Annotated[bool, Option("On a named server, replace data that is loaded there.")] = (
        False
    )

    def overrides(self) -> dict[str, object]:
        layer: dict[str, object] = {}
        if self.duration:
            layer["run"] = {"duration": self.duration, "warmup": self.duration / 5}
        if self.data:
            for name in registry.names():
                if any(one.key == "path" for one in declared(registry.find(name).load_options)):
                    layer[name] = {"load": {"path": str(self.data.resolve())}}
        return layer


@command(_MatrixOptions, ServerOptions, takes_preset=False)
def matrix(call: Invocation) -> int:
    """Make every run of a matrix, then write summary.csv and charts.

    FILE.toml is a path, or the name of a preset. --dsn is for the variants that name no server.
    The same command resumes after an interruption.
    """
    options = call.options(_MatrixOptions)
    found = plan.read(presets.locate(options.file, "matrices"), options.overrides())
    found = replace(found, repeats=options.repeats or found.repeats)
    request = execution.MatrixRequest(
        found, call.options(ServerOptions).named, options.out, options.replace
    )
    done = execution.execute(request, call.progress, hangups.check)
    summary = Summary(found, done)
    failed = any(run.status != "complete" for _, _, run in done.runs)
    status = "interrupted" if done.interrupted else "failed" if failed else "complete"
    if done.runs:
        summary.write()
    if done.refusal:
        raise done.refusal
    table = summary.table()
    lines = [
        f"Matrix {status}: {len(done.runs)} of {found.repeats * len(found.variants)} runs, "
        f"{done.made} of them made now."
        + (" The same command resumes it." if done.interrupted else ""),
        *text.aligned([table.heading, *table.rows]),
        *(f"Warning: {warning}" for warning in summary.warnings()),
        *summary.notices(),
        f"Saved in {done.folder.resolve()}",
    ]
    document = {
        "status": status,
        "folder": str(done.folder.resolve()),
        "made": done.made,
        "runs": [
            {"variant": variant.name, "repeat": repeat}
            | {key: getattr(run, key) for key in ("run_id", "folder", "status", "throughput_ops_s")}
            for variant, repeat, run in done.runs
        ],
        "notices": summary.notices(),
    }
    call.show(document, "\n".join(lines))
    return EXIT_STATUS[status]
