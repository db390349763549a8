"""Refuses, before any work, a folder for results that is taken or cannot be written."""

import os
from collections.abc import Iterable
from pathlib import Path

from rowhop.config.models import RunOptions
from rowhop.results import curves, timeline
from rowhop.results import record as records
from rowhop_core.errors import InputError

_TAKEN_BY = {
    records.NAME: "a run",
    f"{records.NAME}.new": "a run that has not finished",
    "search.json": "a search",
    "audit.json": "an audit",
}
_RUN_FILES = (
    curves.NAME,
    timeline.NAME,
    "latency.hlog",
    "response.hlog",
    "report.html",
    "plans.json",
)


def check_folder(folder: Path, writes: Iterable[str] = ()) -> None:
    """`writes` names the files and subfolders that the command will put into the folder."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} is not a folder that you can write to. Choose with --out.")
    for name, what in _TAKEN_BY.items():
        if os.path.lexists(folder / name):
            raise InputError(f"{folder} already holds {what}. Name another folder with --out.")
    for name in writes:
        if os.path.lexists(folder / name):
            raise InputError(
                f"The results would replace {folder / name}. Name another folder with --out."
            )


def check_run_folder(folder: Path, options: RunOptions, also: Iterable[str] = ()) -> None:
    """`also` names what this run writes besides the files of every run."""
    own_sql = ["queries"] if options.queries else []
    check_folder(folder, [*_RUN_FILES, *own_sql, *also])
