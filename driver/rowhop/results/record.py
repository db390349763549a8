"""The run folder and its `run.json`, the source of truth for a run."""

import json
import os
import secrets
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeAlias

from rowhop.results.samples import LAGGED
from rowhop.results.tally import OperationTally, Tally
from rowhop_loader.errors import InputError, bad_line

FORMAT_VERSION = 1
NAME, CURVES = "run.json", "curves.json"
_TAKEN_BY = {NAME: "a run", "search.json": "a search", "audit.json": "an audit"}
ON_TIME_RULE = 0.95

_RESERVED_BYTES = 1 << 18
_NEEDED = """run_id workload status error started_at label isolation pooler clients duration_s
    throughput_ops_s failed retries operations service_us warnings options data server driver
    cost events slowest queries standbys hosts pooler.mode data.layout data.source
    data.fingerprint data.definitions server.version server.settings server.host server.port
    server.database"""

Record: TypeAlias = dict[str, Any]


def new_run_id(workload: str) -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{workload}-{secrets.token_hex(2)}"


def check_folder(folder: Path) -> None:
    """Refuse, before any work, a folder that is taken or cannot be made."""
    for name, what in _TAKEN_BY.items():
        if (folder / name).exists():
            raise InputError(f"{folder} already holds {what}. Name another folder with --out.")
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} is not a folder that you can write to. Choose with --out.")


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
    if lacking := [key for key in ("format_version", *_NEEDED.split()) if not _has(record, key)]:
        raise InputError(f"{path} lacks the field {lacking[0]}. Name a run that rowhop saved.")
    return record | {"folder": str(folder.resolve())}


def _has(record: Record, key: str) -> bool:
    outer, _, inner = key.partition(".")
    return (
        isinstance(record.get(outer), dict) and inner in record[outer] if inner else key in record
    )


def read_json(path: Path) -> Record:
    try:
        document = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise bad_line(path, error.lineno, f"it is not JSON ({error.msg})") from None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise InputError(f"{path} is not a JSON object in Unicode. Get a fresh copy.")
    return document


def folders_under(root: Path) -> list[Path]:
    """The runs in a folder, at any depth."""
    return sorted(path.parent for path in root.rglob(NAME))


def curves(tally: Tally) -> Record:
    """For `curves.json`: percentile curves of all operations together, and of each."""
    parts: dict[str, Tally | OperationTally] = {"all": tally, **tally.operations}
    return {
        "format_version": FORMAT_VERSION,
        "service_us": {name: own.service.curve() for name, own in parts.items()},
        "response_us": {name: own.response.curve() for name, own in parts.items()},
    }


def measurements(tally: Tally, categories: Mapping[str, str], duration_s: float) -> Record:
    """The fields that come from the samples. `categories` gives each operation's class."""
    operations = tally.operations
    totals = _counts(operations.values(), scheduled=tally.scheduled)
    classes = {
        category: _counts(
            [own for name, own in operations.items() if categories[name] == category],
            scheduled=tally.scheduled,
        )
        for category in dict.fromkeys(categories.values())
    }
    return {
        "duration_s": round(duration_s, 6),
        "throughput_ops_s": round(totals["succeeded"] / duration_s, 3) if duration_s else 0.0,
        **totals,
        "service_us": tally.service.stats(),
        "response_us": tally.response.stats() if tally.scheduled else None,
        "start_delay_us": tally.start_delay.stats() if tally.scheduled else None,
        "failures_by_sqlstate": dict(sum((o.failures for o in operations.values()), Counter())),
        "retries_by_sqlstate": dict(sum((o.retries for o in operations.values()), Counter())),
        "lag_misses": sum(own.retries[LAGGED] for own in operations.values()),
        "classes": classes,
        "operations": {
            name: {"class": categories[name], **_operation(own, scheduled=tally.scheduled)}
            for name, own in operations.items()
        },
    }


def _counts(operations: Iterable[OperationTally], *, scheduled: bool) -> Record:
    parts = list(operations)
    succeeded = sum(part.service.count for part in parts)
    failed = sum(part.failures.total() for part in parts)
    late = sum(part.late for part in parts)
    unstarted = sum(part.unstarted for part in parts)
    # What never started counts as late, or an overloaded run would look punctual.
    due = succeeded + failed + unstarted
    share = (due - late - unstarted) / due if scheduled and due else None
    return {
        "attempted": succeeded + failed,
        "succeeded": succeeded,
        "failed": failed,
        "retries": sum(part.retries.total() for part in parts),
        "on_time_share": share,
        "on_time_rule_met": None if share is None else share >= ON_TIME_RULE,
        "late": late if scheduled else None,
        "unstarted": unstarted if scheduled else None,
    }


def _operation(own: OperationTally, *, scheduled: bool) -> Record:
    return {
        **own.service.summary(),
        "failed": own.failures.total(),
        "retries": own.retries.total(),
        "response_us": own.response.stats() if scheduled else None,
        "service_deviation_us": own.service.deviation(),
        "lag_misses": own.retries[LAGGED],
        "rows": own.rows,
        "thin_percentiles": own.service.thin_percentiles(),
        "beyond_range": max(own.service.beyond_range, own.response.beyond_range),
        "late": own.late if scheduled else None,
        "unstarted": own.unstarted if scheduled else None,
        "first_error": own.first_error,
    }
