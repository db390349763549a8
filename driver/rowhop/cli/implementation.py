"""`rowhop implementation`: the shipped implementations of SNB, and copies of them to edit."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import click

from rowhop.suites.snb import choice
from rowhop.suites.snb.folder import files
from rowhop.terminal.command import Invocation, command
from rowhop_core.errors import InputError
from rowhop_core.options import Option
from rowhop_loader.snb.load import SHIPPED


@dataclass(frozen=True)
class _Copy:
    folder: Annotated[Path, Option("A new or empty folder.", form="argument", metavar="DIR")]
    original: Annotated[
        str, Option("The one to copy: textbook, age, or a folder.", key="from", metavar="NAME|DIR")
    ] = "textbook"


@command(name="list", takes_preset=False)
def list_(call: Invocation) -> None:
    """List the implementations that come with the kit."""
    shipped = {name: choice.choose(name) for name in SHIPPED}
    needs = {n: one.folder_used.extensions if one.folder_used else [] for n, one in shipped.items()}
    entries = [
        {
            "name": name,
            "description": one.description,
            "schema": one.schema,
            "extensions": needs[name],
            "lacks": list(one.lacks),
        }
        for name, one in shipped.items()
    ]
    lines = [
        f"{name:<10}{one.description}"
        + (f" Needs the extension {', '.join(needs[name])}." if needs[name] else "")
        + (f" Lacks {', '.join(one.lacks)}." if one.lacks else "")
        for name, one in shipped.items()
    ]
    call.show({"implementations": entries}, "\n".join(lines))


@command(_Copy, takes_preset=False)
def new(call: Invocation) -> None:
    """Make a working copy to edit. It is named after its folder."""
    wanted = call.options(_Copy)
    folder, name = wanted.folder, files.name_of(wanted.folder)
    if wanted.original == "tuned":
        raise InputError(
            "--from: the kit's own code builds the tables of tuned, so it is no folder to copy. "
            "Replace its operations with --queries, or start from textbook."
        )
    if name in SHIPPED:
        raise InputError(f"{folder} would share the name and schema of {name}. Name it otherwise.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder. Name a new one.")
    original = files.read(choice.folder_of(wanted.original))
    for within, text in original.texts.items():
        (folder / within).parent.mkdir(parents=True, exist_ok=True)
        (folder / within).write_text(text, "utf-8")
    flag = f"--implementation {shlex.quote(str(folder))}"
    lines = [f"{folder} is a copy of {original.name}. Edit it, then:"]
    lines += [f"  rowhop snb {verb} {flag}" for verb in ("load DATA", "validate", "run")]
    document = {"name": name, "folder": str(folder.resolve()), "files": list(original.texts)}
    call.show(document, "\n".join(lines))


implementation = click.Group(
    "implementation", [list_, new], help="Designs of tables and SQL for SNB, and your own."
)
