"""`rowhop snb generate` and `rowhop snb fetch`: the two ways to get data."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from rowhop.report import text
from rowhop.suites.snb import notice
from rowhop.terminal.command import Invocation, command
from rowhop_core.errors import InputError
from rowhop_core.home import home
from rowhop_core.options import Option
from rowhop_loader.snb import fetch as fetching
from rowhop_loader.snb import sizes
from rowhop_loader.snb.download import Site
from rowhop_loader.snb.synthetic import generate as generating


@dataclass(frozen=True)
class _Download:
    scale: Annotated[float, Option(f"The scale factor: one of {', '.join(sizes.PERSONS)}.")]
    mirror: Annotated[str, Option("Download from this address.", metavar="URL")] = fetching.OFFICIAL
    out: Annotated[
        Path | None,
        Option("A new or empty folder for the data.", default_text="in $ROWHOP_HOME/data"),
    ] = None
    cache: Annotated[
        Path | None, Option("Where to keep the archives.", default_text="$ROWHOP_HOME/cache")
    ] = None
    serializer: Annotated[
        fetching.Serializer | None,
        Option(
            "Which of Datagen's formats to download. They all load into the same tables.",
            default_text="the first that the server has",
        ),
    ] = None
    no_validation: Annotated[bool, Option("Leave out the validation file.")] = False


@command(generating.GenerateRequest, shows_steps=True)
def generate(call: Invocation) -> None:
    """Write a synthetic data set in Datagen's format.

    It has update streams and parameters. The same scale and seed give the same files.
    """
    request = call.options(generating.GenerateRequest)
    made = generating.generate(request, call.progress)
    document = {
        "seconds": round(made.seconds, 3),
        "folder": str(request.out.resolve()),
        "scale_factor": request.scale,
        "seed": request.seed,
        "rows": made.rows,
        "updates": made.updates,
        "steps": made.steps,
        "synthetic": True,
    }
    lines = [
        f"Generated {sum(made.rows.values()):,} rows and {sum(made.updates.values()):,} updates "
        f"in {made.seconds:.1f} s: SF{request.scale:g}, seed {request.seed}.",
        *text.counts(made.rows),
        notice.SYNTHETIC,
        _next_step(request.out),
    ]
    call.show(document, "\n".join(lines))


@command(_Download, shows_steps=True)
def fetch(call: Invocation) -> None:
    """Download one of LDBC's data sets, with its streams, parameters and validation file.

    An interrupted download carries on where it stopped.
    """
    wanted = call.options(_Download)
    name = f"{wanted.scale:g}"
    if name not in sizes.PERSONS:
        raise InputError(
            f"--scale: LDBC publishes no SF{name}. Choose one of {', '.join(sizes.PERSONS)}, or "
            "use `rowhop snb generate`."
        )
    site = Site(wanted.mirror, wanted.cache or home() / "cache")
    folder = wanted.out or home() / "data" / f"sf{name}-{site.cache.name}"
    request = fetching.FetchRequest(name, folder, site, wanted.serializer, not wanted.no_validation)
    got = fetching.fetch(request, call.progress)
    for warning in got.warnings:
        call.progress.note(warning)
    document = {
        "folder": str(got.folder),
        "validation": got.validation and str(got.validation),
        "archives": list(map(str, got.archives)),
        "warnings": got.warnings,
    }
    lines = [f"SF{name} is in {got.folder}", _next_step(got.folder)]
    if got.validation:
        lines.append(f"Then check it: rowhop snb validate {shlex.quote(str(got.validation))}")
    call.show(document, "\n".join(lines))


def _next_step(folder: Path) -> str:
    return f"Load it: rowhop snb load {shlex.quote(str(folder))}"
