"""What shapes a run's measurement, and how two runs differ in that."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import TypeAlias

from rowhop.config.models import RunOptions
from rowhop.results.record import without_stand_ins
from rowhop.results.run import Run
from rowhop.results.stored import Facts
from rowhop_core import database
from rowhop_core.options import as_recorded, declared

Differences: TypeAlias = dict[str, tuple[object, object]]

DRIVER_VERSIONS = ("driver.rowhop", "driver.psycopg", "driver.python")
"""These are listed, but an upgrade of the kit does not split a set of repeats."""

# Here the keys are data: one that a run lacks is an index or a file that it did not have.
_LISTINGS = ("sql.", "queries.", "data.", "server.citus.")
_NUMBER_OR_SWITCH = re.compile(r"on|off|-?\d[\d.e+-]*[a-zA-Z]{0,3}")


def differences(first: Run, second: Run) -> Differences:
    """By dotted name, with both values. What only a later rowhop records is no difference."""
    listings = (*_LISTINGS, *(f"{first.workload}.{name}." for name in first.listed_settings))
    if _lists_only_changed_settings(first) and _lists_only_changed_settings(second):
        listings += ("server.settings.",)
    both = [_settings(run) for run in (first, second)]
    if first.implementation != second.implementation:
        # Other tables have other checksums, indexes and files. The input's rows tell its data.
        for run, one in zip((first, second), both, strict=True):
            workload = {k: v for k, v in run.workload_settings().items() if k != "files"}
            one |= {"data": run.data.rows, "sql": {}, run.workload: workload}
    elif first.data.fingerprint.keys() != second.data.fingerprint.keys():
        for run, one in zip((first, second), both, strict=True):  # Loads of two releases.
            one["data"] = run.data.rows
    differing = dict(_differing(both[0], both[1], "", listings))
    differing |= {key: (None, value) for key, value in _changed_since(first, second)}
    differing |= {key: (value, None) for key, value in _changed_since(second, first)}
    if type(first) is type(second):
        differing |= first.input_differences(second)
    return dict(sorted(differing.items()))


def compared_options(recorded: Facts, *kinds: type) -> Facts:
    """Of the recorded options of these dataclasses, those that shape the measurement.

    A run from before an option existed behaved as its default does.
    """
    defaults = {name: value for kind in kinds for name, value in as_recorded(kind()).items()}
    ignored = {one.name for kind in kinds for one in declared(kind) if not one.option.compared}
    return {name: value for name, value in (defaults | recorded).items() if name not in ignored}


def differences_among(runs: Sequence[Run]) -> list[str]:
    """The settings that keep these runs from being repeats. A label changes no measurement."""
    names = {name for pair in combinations(runs, 2) for name in differences(*pair)}
    return sorted(names - {"label", *DRIVER_VERSIONS})


def grouped(runs: Sequence[Run]) -> list[list[Run]]:
    """Sets of repeats. The driver's versions tell runs apart only where nothing else does."""
    groups = _grouped(runs, ignored=set(DRIVER_VERSIONS))
    return groups if len(groups) > 1 else _grouped(runs, ignored=set())


def for_a_trend(run: Run) -> tuple[Facts, Facts]:
    """What the runs of one line have in common, and what is under test along it.

    A commit changes the SQL, the server's build or its settings, so these start no new line.
    """
    server, driver, workload = run.server, dict(run.driver), run.workload_settings()
    versions = {
        name: driver.pop(name, None) for name in ("rowhop", "psycopg", "python", "platform")
    }
    options = without_stand_ins(compared_options(run.options, RunOptions))
    under_test: Facts = {
        **{name: options.pop(name) for name in ("pg_bin", "setup")},
        "server.version": server.version,
        "server.settings": {
            name: server.settings[name]
            for name in server.changed_settings or server.settings
            if name in server.settings
        },
        "sql": dict(run.data.definitions),
        "queries": dict(run.queries),
        "files": workload.pop("files", None) if run.implementation else None,
        "driver": versions,
    }
    conditions: Facts = {
        **options,
        "workload": run.workload,
        "label": run.label,
        "clients": run.clients,
        "pooler": run.pooler.mode,
        "implementation": run.implementation,
        "layout": run.data.layout,
        "data": dict(run.data.rows),
        "offered ops/s": run.offered_ops_s and float(f"{run.offered_ops_s:.2g}"),
        "PostgreSQL": re.split(r"\D", server.version)[0],
        "server host": "this machine"
        if server.local and server.process_seen is not False
        else server.host,
        "durability off": ", ".join(server.durability_off),
        "standbys": len(run.standbys),
        "hosts": len(run.hosts),
        "machine": driver,
        run.workload: workload,
    }
    return conditions, under_test


def differing_facts(first: Facts, second: Facts) -> Differences:
    """Between two of `for_a_trend`. What only a later rowhop records is no difference."""
    listings: tuple[str, ...] = (*_LISTINGS, "server.settings.", "files.")
    if workload := first.get("workload"):
        listings += tuple(f"{workload}.{key}." for key in ("changed_options", "files", "variables"))
    return dict(sorted(_differing(first, second, "", listings)))


def _grouped(runs: Sequence[Run], ignored: set[str]) -> list[list[Run]]:
    groups: list[list[Run]] = []
    for run in runs:
        # An old run can match two new ones that differ, so every member is asked.
        for group in groups:
            if all(differences(member, run).keys() <= ignored for member in group):
                group.append(run)
                break
        else:
            groups.append([run])
    return groups


def _settings(run: Run) -> dict[str, object]:
    server = run.server
    return {
        **without_stand_ins(compared_options(run.options, RunOptions)),
        "pooler": asdict(run.pooler),
        "implementation": run.implementation,
        "layout": run.data.layout,
        "data": run.data.fingerprint,
        "sql": run.data.definitions,
        "queries": run.queries,
        "server": {
            **server.model_dump(include={"version", "settings", "port", "database", "citus"}),
            # A private server's socket moves at each start.
            "host": None if server.host.startswith("/") else server.host,
        },
        "standbys": len(run.standbys),
        "hosts": len(run.hosts),
        "driver": run.driver,
        run.workload: run.workload_settings(),
    }


def _lists_only_changed_settings(run: Run) -> bool:
    """The first rowhop left out most settings at their defaults, and never had this one."""
    return "data_checksums" not in run.server.settings


def _changed_since(older: Run, newer: Run) -> Iterator[tuple[str, str]]:
    """Server settings that the older run would list too, had they not been at their defaults."""
    if not _lists_only_changed_settings(older):
        return
    values = newer.server.settings
    for name in values.keys() & set(newer.server.changed_settings or ()):
        was_recorded = name not in database.SETTINGS and _NUMBER_OR_SWITCH.fullmatch(values[name])
        if was_recorded and name not in older.server.settings:
            yield f"server.settings.{name}", values[name]


def _differing(
    first: object, second: object, name: str, listings: tuple[str, ...]
) -> Iterator[tuple[str, tuple[object, object]]]:
    if first == second:
        return
    before, after = ({} if value is None else value for value in (first, second))
    if not (isinstance(before, dict) and isinstance(after, dict)):
        yield name, (first, second)
        return
    prefix = f"{name}." if name else ""
    only_shared = before and after and not prefix.startswith(listings)
    for key in before.keys() & after.keys() if only_shared else before.keys() | after.keys():
        yield from _differing(before.get(key), after.get(key), prefix + key, listings)
