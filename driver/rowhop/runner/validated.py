"""Remembers which of a user's SQL has passed a validation, so that a run can warn of the rest.

A `checksums` mapping has, for each operation that runs the user's SQL, a checksum of that SQL.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from rowhop.results.run import NOT_VALIDATED
from rowhop_core.database import Connection
from rowhop_loader import manifest
from rowhop_loader.manifest import Manifest


def remember(
    conn: Connection,
    schema: str,
    checksums: Mapping[str, str],
    passed: Collection[str],
    failed: Collection[str],
) -> None:
    """Several versions of an operation can be valid at once, as when two are being compared."""
    loaded = manifest.require(conn, schema)
    good, bad = ({_entry(n, checksums) for n in ns if n in checksums} for ns in (passed, failed))
    manifest.save(conn, schema, replace(loaded, validated=sorted({*loaded.validated, *good} - bad)))


def warnings(
    loaded: Manifest, checksums: Mapping[str, str], operations: Collection[str], command: str
) -> list[str]:
    """`operations` are those of the run, and `command` is the one that would validate them."""
    own = [name for name in operations if name in checksums]
    if unproven := [name for name in own if _entry(name, checksums) not in loaded.validated]:
        return [
            f"The SQL of {', '.join(unproven)} {NOT_VALIDATED} in this database, and a wrong "
            f"answer is often a fast one. Check it with `{command}`."
        ]
    return []


def _entry(operation: str, checksums: Mapping[str, str]) -> str:
    return f"{operation}:{checksums[operation]}"
