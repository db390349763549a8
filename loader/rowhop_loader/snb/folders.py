"""Finds the tables, update streams and parameters in a folder, however it is nested."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from rowhop_core.errors import InputError

MAX_DEPTH = 32
TABLE_PART = re.compile(r"(?P<stem>[A-Za-z_]+)_(?P<part>\d+_\d+)\.csv(\.gz)?")
STREAM = re.compile(r"[^._].*_(person|forum)\.csv(\.gz)?")
PARAMETERS = re.compile(r"interactive_\d+_param\.txt")
PERSON_PART = re.compile(r"person_\d+_\d+\.csv(\.gz)?")
_SPARK_PART = re.compile(r"part-.*\.(csv|parquet)(\.gz)?")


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


def required_folder(top: Path, pattern: re.Pattern[str], what: str, example: str) -> Path:
    folder = folder_with(top, pattern, what)
    if folder is None:
        raise InputError(f"{top} holds no {what}. Name the folder with files like {example}.")
    return folder.resolve()


def updates_folder(top: Path) -> Path:
    return required_folder(top, STREAM, "update streams", "updateStream_0_0_forum.csv")


def parameters_folder(top: Path) -> Path:
    return required_folder(top, PARAMETERS, "parameters", "interactive_1_param.txt")


def tables_root(top: Path) -> Path:
    """The folder whose files, or whose `static` and `dynamic` folders, are the tables."""
    dynamic = folder_with(top, PERSON_PART, "Datagen tables")
    if dynamic is None:
        if any(
            _SPARK_PART.fullmatch(file.name) or "initial_snapshot" in file.parts
            for file in walk(top)
        ):
            raise InputError(
                f"{top} is output of the Spark Datagen, made for the BI workload. Get a data set "
                "for Interactive v1, from the Hadoop Datagen: its name is like "
                "social_network-sf1-CsvMergeForeign-StringDateFormatter."
            )
        raise InputError(
            f"{top} holds no Datagen tables: there is no person_0_0.csv in it, up to {MAX_DEPTH} "
            "folders down. Name the folder that holds static/ and dynamic/."
        )
    return dynamic.parent if dynamic.name == "dynamic" else dynamic
