"""Checks the data of every benchmark that is loaded in a database."""

from rowhop.suites import registry
from rowhop_core import database
from rowhop_core.errors import ServerError
from rowhop_core.progress import Progress
from rowhop_loader import manifest
from rowhop_loader.consistency import Finding
from rowhop_loader.manifest import Manifest


def loaded(dsn: str) -> dict[str, Manifest]:
    """A manifest of each loaded benchmark. One that runs on another's data is left out."""
    with database.connect(dsn) as conn:
        every, names = manifest.every(conn), registry.names()
        # An implementation's schema has the benchmark's name, an underscore and its own.
        owners = {
            schema: schema if schema in names else schema.partition("_")[0] for schema in every
        }
        by_owner = {owner: every[schema] for schema, owner in owners.items()}
        manifests = {name: by_owner[name] for name in names if name in by_owner}
        if not manifests:
            names = [name for name in names if registry.find(name).schema == name]
            raise ServerError(
                f"No data is loaded in database {conn.info.dbname}, so there is nothing to check. "
                f"Load some with {' or '.join(f'`rowhop {name} load`' for name in names)}."
            )
    return manifests


def check(dsn: str, progress: Progress) -> list[Finding]:
    return [f for name in loaded(dsn) for f in registry.find(name).check_data(dsn, progress)]


def unchecked(dsn: str, findings: list[Finding]) -> list[str]:
    """The loaded schemas that no check is named after. A copy that only gives answers is none."""
    with database.connect(dsn) as conn:
        schemas = manifest.every(conn).keys() - {one.name.partition(".")[0] for one in findings}
    return sorted(schema for schema in schemas if not schema.endswith("_answers"))
