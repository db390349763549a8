"""Checks the data of every benchmark that is loaded in a database."""

from rowhop.suites import registry
from rowhop_core import database
from rowhop_core.errors import ServerError
from rowhop_core.progress import Progress
from rowhop_loader import manifest
from rowhop_loader.consistency import Finding
from rowhop_loader.manifest import Manifest


def loaded(dsn: str) -> dict[str, Manifest]:
    """The manifest of each loaded benchmark. One that runs on another's data is left out."""
    with database.connect(dsn) as conn:
        manifests = {name: m for name in registry.names() if (m := manifest.find(conn, name))}
        if not manifests:
            names = [name for name in registry.names() if registry.find(name).schema == name]
            raise ServerError(
                f"No data is loaded in database {conn.info.dbname}, so there is nothing to check. "
                f"Load some with {' or '.join(f'`rowhop {name} load`' for name in names)}."
            )
    return manifests


def check(dsn: str, progress: Progress) -> list[Finding]:
    return [f for name in loaded(dsn) for f in registry.find(name).check_data(dsn, progress)]
