"""What the two sides of a comparison were: versions, hardware, data and differing settings."""

import json
from collections.abc import Callable, Iterator

from rowhop.report.document import Table, words
from rowhop.results.comparison import Comparison, Side
from rowhop.results.run import Run
from rowhop.server.telemetry import KEY_SETTINGS

_SETTING = "server.settings."
_SAID_ELSEWHERE = ("label", "server.version", "driver.")
_PLACES = ("server.port", "server.database", "server.host")
_MOST_SHOWN = 10


def described(comparison: Comparison) -> list[tuple[str, str, str]]:
    """A name and each side's value."""
    facts: dict[str, Callable[[Run], str]] = {
        "PostgreSQL": lambda run: run.server.version,
        "Workload": _workload,
        "Data": _data,
        "Machine": _machine,
        "System": lambda run: str(run.driver.get("platform", "not recorded")),
        "rowhop": lambda run: str(run.driver.get("rowhop", "not recorded")),
    }
    both = (comparison.baseline, comparison.other)
    rows = [("Measured", _measured(both[0]), _measured(both[1]))]
    for name, fact in facts.items():
        before, after = (" / ".join(dict.fromkeys(map(fact, side.runs))) for side in both)
        rows.append((name, before, after))
    return rows


def differing(comparison: Comparison) -> tuple[Table, Table]:
    """The settings that a reader needs, and the rest, such as two versions' other defaults."""
    runs = (comparison.baseline.runs[0], comparison.other.runs[0])
    chosen = {*KEY_SETTINGS, *(name for run in runs for name in run.server.changed_settings or ())}

    def rank(key: str) -> int:
        if key.startswith(_SETTING):
            return 1 if key.removeprefix(_SETTING) in chosen else 3
        return 3 if key in _PLACES else 2 if key.startswith("sql.") else 0

    keys = sorted(
        (k for k in comparison.differences if not k.startswith(_SAID_ELSEWHERE)), key=rank
    )
    cut = min(_MOST_SHOWN, sum(rank(key) < 3 for key in keys)) if keys[_MOST_SHOWN:] else len(keys)
    rows = [[key.removeprefix(_SETTING), *map(_value, comparison.differences[key])] for key in keys]
    heading = ["", comparison.baseline.name, comparison.other.name]
    return Table(heading, rows[:cut], numeric=False), Table(heading, rows[cut:], numeric=False)


def differences_as_text(comparison: Comparison) -> Iterator[str]:
    yield "Settings that differ:" if comparison.differences else "No setting differs."
    for key, values in comparison.differences.items():
        yield f"  {key}: {' -> '.join(json.dumps(v, ensure_ascii=False) for v in values)}"


def _value(value: object) -> str:
    return "(none)" if value is None else words(value) or "(empty)"


def _measured(side: Side) -> str:
    count, seconds = len(side.runs), sum(run.duration_s for run in side.runs)
    return f"{seconds:,.0f} s" + (f" in {count} runs" if count > 1 else "")


def _workload(run: Run) -> str:
    parts = [run.workload_title, run.implementation, f"{run.clients} clients", run.isolation]
    return ", ".join(filter(None, [*parts, words(run.changed_options)]))


def _data(run: Run) -> str:
    """Without paths, which tell the readers of a posted page nothing."""
    source = {
        key: value
        for key, value in run.data.source.items()
        if isinstance(value, int | float | str) and not str(value).startswith("/")
    }
    source.pop("implementation", None)
    rows = f"{sum(run.data.rows.values()):,} rows" if run.data.rows else ""
    return ", ".join(filter(None, [rows, run.data.layout, words(source)]))


def _machine(run: Run) -> str:
    driver = run.driver
    parts = [
        str(driver.get("processor") or "processor not recorded"),
        f"{driver['cores']} cores" if "cores" in driver else "",
        f"{driver['memory_gib']} GiB" if "memory_gib" in driver else "",
    ]
    return f"{', '.join(filter(None, parts))} ({run.server.whose_machine})"
