"""What shapes a run's measurement, and how two runs differ in that."""

import hashlib
import math
import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, TypeAlias

from rowhop.config import models
from rowhop.results.record import Record
from rowhop_core import database

Differences: TypeAlias = dict[str, tuple[Any, Any]]

INPUTS = ("inputs.parameters", "inputs.updates")
DRIVER_VERSIONS = ("driver.rowhop", "driver.psycopg", "driver.python")
"""These are listed, but an upgrade of the kit does not split a set of repeats."""

# `queries` is a path here. The checksums of its files are compared instead.
_IGNORED_OPTIONS = {"out", "progress_s", "report", "seed", "queries"}
_IGNORED_WORKLOAD_OPTIONS = {"reset", "nodes", "profile", "max_failures"}
_OF_WORKLOAD = {
    "snb": (
        "tcr",
        "operations",
        "selected",
        "frequencies",
        "update_interleave_ms",
        "short_read_dissipation",
    ),
    "linkbench": ("profile", "requests"),
    "traverse": ("cache",),
    "ssca": ("cache",),
}
_OPTION_CLASSES: dict[str, list[type]] = {
    "linkbench": [models.LinkbenchOptions],
    "traverse": [models.ReadOptions, models.TraverseOptions],
    "ssca": [models.ReadOptions, models.SscaOptions],
}
# Here the keys are data: one that a run lacks is an index or a file that it did not have.
_LISTINGS = ("sql.", "queries.", "data.", "server.citus.", "linkbench.requests.mix.")
_FILE_HEAD_BYTES = 1 << 16
_NUMBER_OR_SWITCH = re.compile(r"on|off|-?\d[\d.e+-]*[a-zA-Z]{0,3}")


def differences(first: Record, second: Record) -> Differences:
    """By dotted name, with both values. What only a later rowhop records is no difference."""
    listings: tuple[str, ...] = _LISTINGS
    if _lists_only_changed_settings(first) and _lists_only_changed_settings(second):
        listings += ("server.settings.",)
    found = dict(_differing(_settings(first), _settings(second), "", listings))
    found |= {key: (None, value) for key, value in _changed_since(first, second)}
    found |= {key: (value, None) for key, value in _changed_since(second, first)}
    for key in INPUTS:
        paths = [_input_folder(run, key) for run in (first, second)]
        # The loads' own files go with their data, which is compared by its checksums.
        named = any(_input_folder(run, key) != _loaded_folder(run, key) for run in (first, second))
        if named and paths[0] and paths[1] and not _same_files(paths[0], paths[1]):
            found[key] = (paths[0], paths[1])
    rates = [run.get("snb", {}).get("rate") or run["offered_ops_s"] for run in (first, second)]
    if rates[0] and rates[1] and math.isclose(rates[0], rates[1], rel_tol=0.01):
        found.pop("snb.tcr", None)  # It was worked out from the same --rate.
    return dict(sorted(found.items()))


def differences_among(runs: Sequence[Record]) -> list[str]:
    """The settings that keep these runs from being repeats. A label changes no measurement."""
    names = {name for pair in combinations(runs, 2) for name in differences(*pair)}
    return sorted(names - {"label", *DRIVER_VERSIONS})


def grouped(runs: Sequence[Record]) -> list[list[Record]]:
    """Sets of repeats. The driver's versions tell runs apart only where nothing else does."""
    groups = _grouped(runs, ignored=set(DRIVER_VERSIONS))
    return groups if len(groups) > 1 else _grouped(runs, ignored=set())


def _grouped(runs: Sequence[Record], ignored: set[str]) -> list[list[Record]]:
    groups: list[list[Record]] = []
    for run in runs:
        # An old run can match two new ones that differ, so every member is asked.
        for group in groups:
            if all(differences(member, run).keys() <= ignored for member in group):
                group.append(run)
                break
        else:
            groups.append([run])
    return groups


def _settings(run: Record) -> Record:
    workload, server = run["workload"], run["server"]
    details = run.get(workload, {})
    options = _with_defaults(run["options"], [models.RunOptions], _IGNORED_OPTIONS)
    for key in ("duration_s", "warmup_s"):
        if options[key] == models.FOREVER_S:
            options[key] = None
    of_workload = {key: details.get(key) for key in _OF_WORKLOAD.get(workload, ())}
    of_workload["options"] = _with_defaults(
        details.get("options", {}), _OPTION_CLASSES.get(workload, []), _IGNORED_WORKLOAD_OPTIONS
    )
    return {
        **options,
        "pooler": run["pooler"],
        "layout": run["data"]["layout"],
        "data": run["data"]["fingerprint"],
        "sql": run["data"]["definitions"],
        "queries": run["queries"],
        "server": {
            **{key: server[key] for key in ("version", "settings", "port", "database")},
            # A private server's socket moves at each start.
            "host": None if server["host"].startswith("/") else server["host"],
            "citus": server.get("citus"),
        },
        "standbys": len(run["standbys"]),
        "hosts": len(run["hosts"]),
        "driver": run["driver"],
        workload: of_workload,
    }


def _with_defaults(recorded: Record, classes: Sequence[type], ignored: set[str]) -> Record:
    """A run from before an option existed behaved as its default does."""
    options: Record = {}
    for option_class in classes:
        options |= models.as_recorded(option_class())
    return {key: value for key, value in (options | recorded).items() if key not in ignored}


def _lists_only_changed_settings(run: Record) -> bool:
    """The first rowhop left out most settings at their defaults, and never had this one."""
    return "data_checksums" not in run["server"]["settings"]


def _changed_since(older: Record, newer: Record) -> Iterator[tuple[str, str]]:
    """Server settings that the older run would list too, had they not been at their defaults."""
    if not _lists_only_changed_settings(older):
        return
    values = newer["server"]["settings"]
    for name in values.keys() & newer["server"].get("changed_settings", ()):
        was_recorded = name not in database.SETTINGS and _NUMBER_OR_SWITCH.fullmatch(values[name])
        if was_recorded and name not in older["server"]["settings"]:
            yield f"server.settings.{name}", values[name]


def _differing(
    first: Any, second: Any, name: str, listings: tuple[str, ...]
) -> Iterator[tuple[str, tuple[Any, Any]]]:
    if first == second:
        return
    if not all(value is None or isinstance(value, dict) for value in (first, second)):
        yield name, (first, second)
        return
    prefix = f"{name}." if name else ""
    if first and second and not prefix.startswith(listings):
        keys = first.keys() & second.keys()
    else:
        first, second = first or {}, second or {}
        keys = first.keys() | second.keys()
    for key in keys:
        yield from _differing(first.get(key), second.get(key), prefix + key, listings)


def _input_folder(run: Record, key: str) -> Any:
    return run.get(run["workload"], {}).get(key.removeprefix("inputs."))


def _loaded_folder(run: Record, key: str) -> Any:
    return run["data"]["source"].get(key.removeprefix("inputs."))


def _same_files(first: str, second: str) -> bool:
    """Where a folder is gone, only its path can tell."""
    if first == second:
        return True
    try:
        return _contents(Path(first)) == _contents(Path(second))
    except OSError:
        return False


def _contents(folder: Path) -> dict[str, tuple[int, bytes]]:
    """Each file's size and a checksum of its start, since update streams run to gigabytes."""
    contents = {}
    for path in filter(Path.is_file, folder.iterdir()):
        with path.open("rb") as file:
            checksum = hashlib.sha256(file.read(_FILE_HEAD_BYTES)).digest()
        contents[path.name] = (path.stat().st_size, checksum)
    return contents
