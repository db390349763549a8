"""Chooses the implementation that a command works on."""

from importlib.resources import files
from pathlib import Path

from rowhop.suites.snb.folder import files as folders
from rowhop.suites.snb.folder.implementation import FromFolder
from rowhop.suites.snb.implementation import Implementation
from rowhop.suites.snb.tuned import Tuned
from rowhop_core.errors import InputError, nearest
from rowhop_loader.snb.load import SHIPPED


def choose(given: str = Tuned.name) -> Implementation:
    """`given` is the name of a shipped one, or else a folder."""
    if given in SHIPPED and Path(given, "load").is_dir():
        given = f"./{given}"  # A user who has such a folder may mean it.
    if given == Tuned.name:
        return Tuned()
    folder = folders.read(folder_of(given))
    if given not in SHIPPED and folder.name in SHIPPED:
        if folder.texts != folders.read(folder_of(folder.name)).texts:
            raise InputError(
                f"The folder {given} has the name of a shipped implementation, but other SQL. "
                "Rename it, so that neither can be taken for the other."
            )
        given = folder.name
    return FromFolder(folder, given, shipped=given in SHIPPED)


def shipped_as(shipped: str, name: str) -> Implementation:
    """Under another name, and so in another schema."""
    return FromFolder(folders.read(folder_of(shipped), name), shipped, shipped=True)


def folder_of(given: str) -> Path:
    if given in SHIPPED:
        return Path(str(files("rowhop_loader") / "sql" / "implementations" / given))
    if given and Path(given).is_dir():
        return Path(given)
    meant = nearest(Path(given).name, SHIPPED)
    raise InputError(
        f"There is no implementation {given!r}. "
        + (f"Did you mean {meant}?" if meant else f"Name a folder, or one of {', '.join(SHIPPED)}.")
    )
