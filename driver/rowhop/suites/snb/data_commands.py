"""`rowhop snb generate` and `rowhop snb fetch`: the two ways to get data."""

import shlex
from pathlib import Path
from typing import Any

import click

from rowhop.report import text
from rowhop.suites.snb import notice
from rowhop.terminal import options
from rowhop.terminal.console import Reporter, show
from rowhop.terminal.options import PATH, Number
from rowhop_core.errors import InputError
from rowhop_core.home import home
from rowhop_loader.download import Site
from rowhop_loader.snb import fetch as fetching
from rowhop_loader.snb import sizes
from rowhop_loader.snb.synthetic import generate as generating


@click.command()
@click.option(
    "--scale",
    type=Number(generating.SMALLEST, generating.LARGEST),
    required=True,
    help="The scale factor. 1 is 11,000 persons and about 1 GB of files.",
)
@click.option("--seed", type=options.SEED, default=1, show_default=True)
@click.option("--out", type=PATH, required=True, help="A new or empty folder.")
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, 64),
    help="Processes.  [default: one more than the cores, at most 8]",
)
@options.preset
@options.as_json
def generate(as_json: bool, **chosen: Any) -> None:
    """Write a synthetic data set in Datagen's format.

    It has update streams and parameters. The same scale and seed give the same files.
    """
    request = generating.GenerateRequest(**chosen)
    made = generating.generate(request, Reporter())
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
    show(document, "\n".join(lines), as_json=as_json)


@click.command()
@click.option("--scale", type=Number(), required=True, help=f"One of {', '.join(sizes.PERSONS)}.")
@click.option("--mirror", metavar="URL", default=fetching.OFFICIAL, show_default=True)
@click.option("--out", type=PATH, help="A new or empty folder.  [default: in $ROWHOP_HOME/data]")
@click.option("--cache", type=PATH, help="For the archives.  [default: $ROWHOP_HOME/cache]")
@click.option(
    "--serializer",
    type=click.Choice(fetching.SERIALIZERS),
    help="They all load into the same tables.  [default: the first that the server has]",
)
@click.option("--no-validation", is_flag=True, help="Leave out the validation file.")
@options.preset
@options.as_json
def fetch(
    scale: float,
    mirror: str,
    out: Path | None,
    cache: Path | None,
    serializer: str | None,
    no_validation: bool,
    as_json: bool,
) -> None:
    """Download one of LDBC's data sets, with its streams, parameters and validation file.

    An interrupted download carries on where it stopped.
    """
    name = f"{scale:g}"
    if name not in sizes.PERSONS:
        raise InputError(
            f"--scale: LDBC publishes no SF{name}. Choose one of {', '.join(sizes.PERSONS)}, or "
            "use `rowhop snb generate`."
        )
    site = Site(mirror, cache or home() / "cache")
    folder = out or home() / "data" / f"sf{name}-{site.cache.name}"
    request = fetching.FetchRequest(name, folder, site, serializer, not no_validation)
    reporter = Reporter()
    got = fetching.fetch(request, reporter)
    for warning in got.warnings:
        reporter.note(warning)
    document = {
        "folder": str(got.folder),
        "validation": got.validation and str(got.validation),
        "archives": list(map(str, got.archives)),
        "warnings": got.warnings,
    }
    lines = [f"SF{name} is in {got.folder}", _next_step(got.folder)]
    if got.validation:
        lines.append(f"Then check it: rowhop snb validate {shlex.quote(str(got.validation))}")
    show(document, "\n".join(lines), as_json=as_json)


def _next_step(folder: Path) -> str:
    return f"Load it: rowhop snb load {shlex.quote(str(folder))}"
