"""Reads stored runs, each as the type that its benchmark gives them."""

from pathlib import Path

from rowhop.results import record, stored
from rowhop.results.run import Run
from rowhop.results.stored import Facts
from rowhop.suites import registry


def parse(document: Facts) -> Run:
    """A run whose benchmark is not installed here becomes a plain `Run`."""
    workload = str(document.get("workload"))
    kind = registry.find(workload).run_type if workload in registry.names() else Run
    return stored.parse(kind, document, Path(str(document.get("folder")), record.NAME))


def read(folder: Path) -> Run:
    return parse(record.read(folder))


def read_all(folder: Path) -> list[Run]:
    """The run in this folder, or the runs below it."""
    return [read(found) for found in record.folders_under(folder) or [folder]]
