"""`rowhop matrix`: many runs from one file."""

import io
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from rowhop.config import presets
from rowhop.config.models import FOREVER_S
from rowhop.report import text
from rowhop.studies.matrix import execution, plan
from rowhop.studies.matrix.summary import Summary
from rowhop.terminal import hangups, options
from rowhop.terminal.console import EXIT_STATUS, Reporter, show
from rowhop.terminal.options import PATH, Number


@click.command()
@click.argument("file", metavar="FILE.toml")
@click.option("--out", type=PATH, help="Its folder.  [default: results/matrix-<name>-<digest>]")
@click.option("--repeats", type=click.IntRange(1, 1000), help="In place of the file's.")
@click.option(
    "-T", "--duration", type=Number(high=FOREVER_S), help="Likewise; the warm-up is a fifth."
)
@click.option("--data", type=PATH, help="Load this SNB data, in place of the file's.")
@click.option(
    "--replace", "may_replace", is_flag=True, help="On a named server, replace loaded data."
)
@click.option(
    "--dsn", metavar="TEXT", help="The server of variants that name none. Also ROWHOP_DSN."
)
@options.as_json
@click.pass_context
def matrix(
    context: click.Context,
    /,
    file: str,
    out: Path | None,
    repeats: int | None,
    duration: float | None,
    data: Path | None,
    may_replace: bool,
    dsn: str | None,
    as_json: bool,
) -> int:
    """Make every run of a matrix, then write summary.csv and charts.

    FILE.toml is a path, or the name of a preset. The same command resumes after an interruption.
    """
    last: plan.Layer = {"run": {"duration": duration, "warmup": duration / 5}} if duration else {}
    if data:
        last |= {name: {"load": {"path": str(data.resolve())}} for name in ("snb", "traverse")}
    found = plan.read(presets.locate(file, "matrices"), last)
    found = replace(found, repeats=repeats or found.repeats)
    request = execution.MatrixRequest(found, options.named_dsn(dsn), out, may_replace)
    commands = partial(_command, context.find_root(), found.path.parent)
    done = execution.execute(request, commands, Reporter())
    summary = Summary(found, done)
    failed = any(run["status"] != "complete" for _, _, run in done.runs)
    status = "interrupted" if done.interrupted else "failed" if failed else "complete"
    if done.runs:
        summary.write()
    if done.refusal:
        raise done.refusal
    table = summary.table()
    lines = [
        f"Matrix {status}: {len(done.runs)} of {found.repeats * len(found.variants)} runs, "
        f"{done.made} of them made now." + " The same command resumes it." * done.interrupted,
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
            | {key: run[key] for key in ("run_id", "folder", "status", "throughput_ops_s")}
            for variant, repeat, run in done.runs
        ],
        "notices": summary.notices(),
    }
    show(document, "\n".join(lines), as_json=as_json)
    return EXIT_STATUS[status]


def _command(
    root: click.Context, folder: Path, words: Sequence[str], given: Mapping[str, Any], origin: str
) -> execution.Command:
    """Called within this process, so a matrix that is killed leaves no run going."""
    command = root.command
    for word in words:
        assert isinstance(command, click.Group)
        command = command.get_command(root, word) or command
    defaults = options.as_defaults(click.Context(command), given, origin, folder)

    def call(arguments: Sequence[str]) -> object:
        hangups.check()
        context = command.make_context(" ".join(words), list(arguments), default_map=defaults)
        with context, redirect_stdout(io.StringIO()):
            return command.invoke(context)

    return call
