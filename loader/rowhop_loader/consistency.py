"""Recomputes a data set's derived values from their sources, and follows its references."""

from dataclasses import dataclass

from rowhop_core import database
from rowhop_core.progress import Progress, Steps
from rowhop_loader import bulk, fingerprint, manifest
from rowhop_loader.manifest import Manifest
from rowhop_loader.schema import statements


@dataclass(frozen=True)
class Finding:
    name: str
    violations: int
    example: str | None


def check(dsn: str, schema: str, progress: Progress, *arguments: object) -> list[Finding]:
    """Run the checks of `sql/schema/<schema>/consistency.sql.j2`, which takes the arguments.

    Each is one statement on one snapshot, so writers may carry on meanwhile.
    """
    with Steps(progress).timed("check"), bulk.open_pool(dsn, schema) as pool:
        results = pool.execute(statements(f"{schema}/consistency", "checks", *arguments))
    return [Finding(f"{schema}.{what}", count, row) for [(what, count, row)] in results]


def changed_tables(dsn: str, schema: str, loaded: Manifest) -> list[str]:
    """The tables whose rows are not those of the load. It reads every row."""
    with bulk.open_pool(dsn, schema) as pool:
        checksums = fingerprint.take(pool, schema, list(loaded.fingerprint))
    return fingerprint.differing(loaded.fingerprint, checksums)


def unchanged(dsn: str, schema: str) -> Finding:
    """For data that no run writes to, and that must therefore be exactly as it was loaded."""
    with database.connect(dsn) as conn:
        changed = changed_tables(dsn, schema, manifest.require(conn, schema))
    example = f"table {changed[0]}, whose rows are not those of the load" if changed else None
    return Finding(f"{schema}.checksum", len(changed), example)
