"""The run folder and its `run.json`, the source of truth for a run."""

import json
import os
import secrets
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeAlias

from rowhop.results.tally import OperationTally, Tally
from rowhop_loader.errors import InputError

FORMAT_VERSION = 1
ON_TIME_RULE = 0.95

Record: TypeAlias = dict[str, Any]


def new_run_id(workload: str) -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{workload}-{secrets.token_hex(2)}"


def check_folder(folder: Path) -> None:
    """Refuse, before any work, a folder that is taken or cannot be made."""
    if (folder / "run.json").exists():
        raise InputError(f"{folder} already holds a run. Name another folder with --out.")
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} is not a folder that you can write to. Choose with --out.")


def save(folder: Path, record: Record) -> None:
    unfinished = folder / "run.json.new"
    unfinished.write_text(json.dumps(record, indent=2, allow_nan=False) + "\n", encoding="utf-8")
    unfinished.rename(folder / "run.json")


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
        "start_delay_us": tally.start_delay.stats() if tally.scheduled else None,
        "failures_by_sqlstate": dict(sum((o.failures for o in operations.values()), Counter())),
        "retries_by_sqlstate": dict(sum((o.retries for o in operations.values()), Counter())),
        "classes": classes,
        "operations": {
            name: _operation(own, scheduled=tally.scheduled) for name, own in operations.items()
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
        "rows": own.rows,
        "thin_percentiles": own.service.thin_percentiles(),
        "beyond_range": max(own.service.beyond_range, own.response.beyond_range),
        "late": own.late if scheduled else None,
        "unstarted": own.unstarted if scheduled else None,
        "first_error": own.first_error,
    }
