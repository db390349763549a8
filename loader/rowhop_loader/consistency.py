"""Recomputes every derived value from its source, and follows every reference."""

from collections.abc import Sequence
from dataclasses import dataclass

from rowhop_core import database
from rowhop_core.errors import ServerError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import bulk, fingerprint, manifest, schema
from rowhop_loader.ssca import load as ssca
from rowhop_loader.ssca.rmat import MAX_WEIGHT

_DATA_SETS = ("snb", "linkbench", "ssca")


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
        loaded = {name: found for name in data_sets if (found := manifest.find(conn, name))}
        if not loaded:
            raise ServerError(
                f"No data is loaded in database {conn.info.dbname}, so there is nothing to check. "
                "Load some with `rowhop snb load`, `rowhop linkbench load` or `rowhop ssca load`."
            )
    findings = []
    for name, record in loaded.items():
        with Steps(progress).timed("check"), bulk.crew(dsn, name) as crew:
            if name == ssca.SCHEMA:
                findings += [*_run(crew, name, MAX_WEIGHT), _ssca_checksum(crew, record)]
            else:
                findings += _run(crew, name)
    return findings


def _run(crew: bulk.Crew, data_set: str, *arguments: object) -> list[Finding]:
    results = crew.execute(schema.statements(f"{data_set}/consistency", "checks", *arguments))
    return [Finding(f"{data_set}.{what}", count, row) for [(what, count, row)] in results]


def _ssca_checksum(crew: bulk.Crew, loaded: manifest.Manifest) -> Finding:
    """No run writes to that graph, so it must be exactly as it was loaded."""
    found = fingerprint.take(crew, ssca.SCHEMA, ssca.TABLES)
    changed = fingerprint.differing(loaded.fingerprint, found)
    example = f"table {changed[0]}, whose rows are not those of the load" if changed else None
    return Finding(f"{ssca.SCHEMA}.checksum", len(changed), example)
