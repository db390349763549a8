"""The run folder and its `run.json`, the source of truth for a run."""

import json
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeAlias

from rowhop.config.models import FOREVER_S
from rowhop.results import stored
from rowhop.results.details import RUN_TYPES
from rowhop.results.run import FORMAT_VERSION, Run
from rowhop_core.errors import InputError

NAME, CURVES = "run.json", "curves.json"

_RESERVED_BYTES = 1 << 18

Record: TypeAlias = dict[str, Any]


def new_run_id(workload: str) -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{workload}-{secrets.token_hex(2)}"


def reserve(folder: Path) -> None:
    """Make the folder, and set room aside so that a disk that fills up still takes the record."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{NAME}.new").write_bytes(b" " * _RESERVED_BYTES)


def save(folder: Path, record: Record) -> None:
    unfinished = folder / f"{NAME}.new"
    with unfinished.open("r+b" if unfinished.exists() else "wb") as file:
        file.write(json.dumps(record, indent=2, allow_nan=False).encode() + b"\n")
        file.truncate()
    unfinished.rename(folder / NAME)


def load(folder: Path) -> Record:
    path = folder / NAME
    if not path.is_file():
        raise InputError(f"{folder} has no {NAME}. Name the folder of one run.")
    record = read_json(path)
    version = record.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer rowhop. Upgrade rowhop.")
    stored.parse(RUN_TYPES.get(str(record.get("workload")), Run), record, path)
    return record | {"folder": str(folder.resolve())}


def read_json(path: Path) -> Record:
    return stored.read_json(path)


def without_stand_ins(options: Record) -> Record:
    """A phase that only a count limits has a huge duration inside the kit, and none outside."""
    return options | {k: None for k in ("duration_s", "warmup_s") if options.get(k) == FOREVER_S}


def is_on_time(record: Record) -> bool:
    """Runs stored by the first release could meet the rule although they fell behind."""
    return bool(record["on_time_rule_met"]) and not record["fell_behind"]


def folders_under(root: Path) -> list[Path]:
    """The runs in a folder, at any depth."""
    return sorted(path.parent for path in root.rglob(NAME))
