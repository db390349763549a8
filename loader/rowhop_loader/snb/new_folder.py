"""Fills a folder for the user so that it is either complete or not there."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rowhop_core import locks
from rowhop_core.errors import InputError

_UNFINISHED = ".rowhop-unfinished-"


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """A hidden folder to write in, whose entries move to `folder` if the block succeeds."""
    if folder.exists() and not (folder.is_dir() and all(map(_is_unfinished, folder.iterdir()))):
        raise InputError(
            f"{folder} is not an empty folder, and rowhop overwrites nothing. Name another with "
            "--out, or remove it."
        )
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    refusal = InputError(f"Another rowhop command is filling {folder}. Wait for it.")
    with locks.held(folder, refusal):
        for leftover in filter(_is_unfinished, folder.iterdir()):
            shutil.rmtree(leftover)
        work = Path(tempfile.mkdtemp(prefix=_UNFINISHED, dir=folder))
        try:
            yield work
            # The tables come last, since they are what makes a data set loadable.
            for entry in sorted(work.iterdir(), key=lambda entry: entry.name == "social_network"):
                entry.rename(folder / entry.name)
        finally:
            shutil.rmtree(work)
            if is_new and not any(folder.iterdir()):
                folder.rmdir()


def _is_unfinished(entry: Path) -> bool:
    return entry.name.startswith(_UNFINISHED)
