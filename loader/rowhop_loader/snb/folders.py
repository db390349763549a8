"""Finds the tables, update streams and parameters in a folder, however it is nested."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from rowhop_core.compression import PACKED, is_packed
from rowhop_core.errors import InputError
from rowhop_loader.snb import other_data

MAX_DEPTH = 32
TABLE_PART = re.compile(rf"(?P<stem>[A-Za-z_]+?)(_(?P<part>\d+(_\d+)?))?(?i:\.csv){PACKED}?")
# A table without its part's number, such as person_knows_person.csv, is no stream.
_EDGES = r"(?i:person|forum|post|comment)_[A-Za-z]+_person\."
STREAM = re.compile(rf"(?!{_EDGES})[^._].*_(person|forum)\.csv{PACKED}?")
PARAMETERS = re.compile(rf"(interactive|query)_(?P<read>[1-9]\d*)_param\.txt{PACKED}?")
_NEWER_PARAMETERS = re.compile(rf"(?=interactive){PARAMETERS.pattern}")
_PERSON_PART = re.compile(rf"person_\d+_\d+\.csv{PACKED}?")
_RENAMED_PERSONS = re.compile(rf"(?i:person(_\d+){{0,2}}\.csv){PACKED}?")


def walk(top: Path, depth: int = MAX_DEPTH) -> Iterator[Path]:
    """The files at most `depth` folders below `top`, without hidden and marker files."""
    seen = set()
    for folder, subfolders, names in os.walk(top, followlinks=True):
        here = Path(folder)
        if here.resolve() in seen:
            subfolders.clear()
            continue
        seen.add(here.resolve())
        deeper = len(here.relative_to(top).parts) < depth
        subfolders[:] = sorted(n for n in subfolders if deeper and not n.startswith((".", "__")))
        yield from (here / name for name in sorted(names) if not name.startswith((".", "_")))


def is_packed_copy(file: Path) -> bool:
    """Whether it was left beside what it unpacks to. Datagen itself writes only `.gz`."""
    return is_packed(file) and file.suffix != ".gz" and file.with_suffix("").exists()


def folder_with(top: Path, pattern: re.Pattern[str], what: str) -> Path | None:
    """The one folder below `top` that holds files with such a name."""
    if not top.is_dir():
        problem = "is not a folder" if top.exists() else "does not exist"
        raise InputError(f"{top} {problem}. Name the folder that holds the {what}.")
    holders = sorted({file.parent for file in walk(top) if pattern.fullmatch(file.name)})
    if top in holders:
        return top
    if len(holders) > 1:
        listing = "".join(f"\n  {folder}" for folder in holders)
        raise InputError(f"{top} holds several sets of {what}. Name one:{listing}")
    return holders[0] if holders else None


def parameters_in(top: Path, what: str) -> Path | None:
    """Files with the older names count only where there are none with the newer."""
    return folder_with(top, _NEWER_PARAMETERS, what) or folder_with(top, PARAMETERS, what)


def updates_folder(top: Path) -> Path:
    what = "update streams"
    return _required(folder_with(top, STREAM, what), top, what, "updateStream_0_0_forum.csv")


def parameters_folder(top: Path) -> Path:
    what = "parameters"
    return _required(parameters_in(top, what), top, what, "interactive_1_param.txt")


def _required(folder: Path | None, top: Path, what: str, example: str) -> Path:
    if folder is None:
        other_data.refuse(top, walk(top))
        raise InputError(f"{top} holds no {what}. Name the folder with files like {example}.")
    return folder.resolve()


def parameter_file(folder: Path, read: int) -> Path:
    """Datagen named it query_… before its release 0.2.8. It need not exist."""
    matches = ((PARAMETERS.fullmatch(file.name), file) for file in sorted(folder.iterdir()))
    found = (file for match, file in matches if match and int(match["read"]) == read)
    return next(found, folder / f"interactive_{read}_param.txt")


def tables_root(top: Path) -> Path:
    """The folder whose files, or whose `static` and `dynamic` folders, are the tables."""
    dynamic = folder_with(top, _PERSON_PART, "Datagen tables")
    if dynamic is None:
        other_data.refuse(top, walk(top))
        dynamic = folder_with(top, _RENAMED_PERSONS, "Datagen tables")
    if dynamic is None:
        raise InputError(
            f"{top} holds no Datagen tables: there is no person_0_0.csv or Person.csv in it, up to "
            f"{MAX_DEPTH} folders down. Name the folder that holds static/ and dynamic/."
        )
    return dynamic.parent if dynamic.name.lower() == "dynamic" else dynamic
