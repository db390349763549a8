"""Recomputes every derived value from its source, and follows every reference."""

from collections.abc import Sequence
from dataclasses import dataclass

from rowhop_loader import bulk, database, manifest, schema
from rowhop_loader.errors import ServerError
from rowhop_loader.progress import Progress, Steps

_DATA_SETS = ("snb", "linkbench")


@dataclass(frozen=True)
class Finding:
    name: str
    violations: int
    example: str | None


def is_synthetic(dsn: str) -> bool:
    """Whether generated SNB data is among what `check` covers."""
    with database.connect(dsn) as conn:
        loaded = manifest.find(conn, "snb")
    return bool(loaded and loaded.source["synthetic"])


def check(dsn: str, progress: Progress, data_sets: Sequence[str] = _DATA_SETS) -> list[Finding]:
    """Check those of the data sets that are loaded.

    Each check is one statement on one snapshot, so writers may carry on meanwhile.
    """
    with database.connect(dsn) as conn:
        loaded = [name for name in data_sets if manifest.find(conn, name)]
        if not loaded:
            raise ServerError(
                f"No data is loaded in database {conn.info.dbname}, so there is nothing to check. "
                "Load some with `rowhop snb load` or `rowhop linkbench load`."
            )
    findings = []
    for name in loaded:
        with Steps(progress).timed("check"), bulk.crew(dsn, name) as crew:
            results = crew.execute(schema.statements(f"{name}/consistency", "checks"))
        findings += [Finding(f"{name}.{what}", count, row) for [(what, count, row)] in results]
    return findings
