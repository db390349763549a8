"""The run folder and its `run.json`, the source of truth for a run."""

import json
import secrets
from datetime import UTC, datetime
from pathlib import Path

from rowhop.config.models import FOREVER_S
from rowhop.results import stored
from rowhop.results.run import FORMAT_VERSION
from rowhop.results.stored import Facts
from rowhop_core.errors import InputError

NAME = "run.json"

_RESERVED_BYTES = 1 << 18


def new_run_id(workload: str) -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{workload}-{secrets.token_hex(2)}"


def reserve(folder: Path) -> None:
    """Make the folder, and set space aside so that a disk that fills up still takes the record."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{NAME}.new").write_bytes(b" " * _RESERVED_BYTES)


def save(folder: Path, fields: Facts) -> None:
    unfinished = folder / f"{NAME}.new"
    with unfinished.open("r+b" if unfinished.exists() else "wb") as file:
        file.write(json.dumps(fields, indent=2, allow_nan=False).encode() + b"\n")
        file.truncate()
    unfinished.rename(folder / NAME)


def read(folder: Path) -> Facts:
    """The fields of a run, not yet checked. `folder` is where it is now."""
    path = folder / NAME
    if not path.is_file():
        raise InputError(f"{folder} has no {NAME}. Name the folder of one run.")
    fields = stored.read_json(path)
    version = fields.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer rowhop. Upgrade rowhop.")
    return fields | {"folder": str(folder.resolve())}


def without_stand_ins(options: Facts) -> Facts:
    """A phase that only a count limits has a huge duration inside the kit, and none outside."""
    return options | {k: None for k in ("duration_s", "warmup_s") if options.get(k) == FOREVER_S}


def folders_under(root: Path) -> list[Path]:
    """The runs in a folder, at any depth."""
    return sorted(path.parent for path in root.rglob(NAME))
