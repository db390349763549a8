"""What changed between runs, how sure that is, and what they did differently."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from rowhop.results import statistics
from rowhop.results.record import Record
from rowhop_loader.errors import InputError

RISK = 0.05
"""Of any false finding in one comparison, however many figures it has."""
SAME_WITHIN = 0.05
ENOUGH_CALLS = 20
THROUGHPUT = "throughput"

_PER_RUN = {"out", "progress_s", "report", "seed"}
_INPUTS = ("parameters", "updates")
_OF_WORKLOAD = {
    "snb": (
        "tcr",
        "operations",
        "selected",
        "frequencies",
        "update_interleave_ms",
        "short_read_dissipation",
    ),
    "linkbench": ("profile", "options", "requests"),
    "traverse": ("options", "cache"),
    "ssca": ("options", "cache"),
}


@dataclass(frozen=True)
class Side:
    """Repeats of one configuration."""

    name: str
    runs: Sequence[Record]
    guessed: bool = False
    """Whether only their order set them apart from the other side's."""


@dataclass(frozen=True)
class Change:
    name: str
    figure: str
    before: float | None
    after: float | None
    change: float | None = None
    interval: tuple[float, float] | None = None
    verdict: Literal["slower", "faster", "no change", "inconclusive", "too few calls"] = (
        "too few calls"
    )
    slowdown: float = 0.0
    least_slowdown: float = 0.0
    """Between the best run of this side and the worst of the baseline."""

    def exceeds(self, limit: float) -> bool:
        """Tails are left out: they swing too widely to gate on."""
        shown = self.verdict == "slower" and self.slowdown > limit
        return self.figure != "p99" and (shown or self.least_slowdown > limit)


@dataclass(frozen=True)
class Comparison:
    baseline: Side
    other: Side
    changes: list[Change]
    differences: dict[str, tuple[Any, Any]]
    warnings: list[str]


def sides_of(runs: Sequence[Record], baseline: int | None = None) -> list[Side]:
    """Runs with the same settings are repeats. If all are, the first half is the baseline."""
    if len({run["run_id"] for run in runs}) < max(2, len(runs)):
        raise InputError("Name two runs or more, each once: a run is no repeat of itself.")
    groups: dict[str, list[Record]] = {}
    for run in runs:
        groups.setdefault(repr(settings(run)), []).append(run)
    parts: list[Sequence[Record]] = list(groups.values())
    if baseline or len(parts) == 1:
        cut = baseline or (len(runs) + 1) // 2
        if cut >= len(runs):
            raise InputError(f"--baseline {cut} leaves none of the {len(runs)} runs to compare.")
        parts = [runs[:cut], runs[cut:]]
    guessed = not baseline and len(groups) == 1 and len(runs) > 2
    return [Side(part[0]["label"] or part[0]["run_id"], part, guessed) for part in parts]


def settings(run: Record) -> dict[str, Any]:
    """All that describes how a run was made, and nothing that it measured."""
    own = run.get(run["workload"], {})
    nested = {
        **{key: value for key, value in run["options"].items() if key not in _PER_RUN},
        "pooler": run["pooler"],
        "layout": run["data"]["layout"],
        "data": run["data"]["fingerprint"],
        "sql": run["data"]["definitions"],
        "queries": run["queries"],
        "server": {key: run["server"][key] for key in ("version", "settings", "port", "database")},
        # A private server's socket moves at each start, and an archive is unpacked anew.
        "server.host": None if run["server"]["host"].startswith("/") else run["server"]["host"],
        "server.citus": run["server"].get("citus"),
        "inputs": {
            k: own[k] for k in _INPUTS if own.get(k) not in (None, run["data"]["source"].get(k))
        },
        "standbys": len(run["standbys"]),
        "hosts": len(run["hosts"]),
        "driver": run["driver"],
        run["workload"]: {key: own.get(key) for key in _OF_WORKLOAD.get(run["workload"], ())},
    }
    return dict(sorted(_flat(nested, "")))


def compare(baseline: Side, other: Side) -> Comparison:
    runs = [*baseline.runs, *other.runs]
    if len(workloads := {run["workload"] for run in runs}) > 1:
        raise InputError(f"These runs are of {' and '.join(sorted(workloads))}. Name one kind.")
    names = dict.fromkeys(name for run in runs for name in run["operations"])
    figures = [(THROUGHPUT, "ops/s"), *((name, p) for name in names for p in ("p50", "p99"))]
    values = {
        figure: [[_value(run, *figure) for run in side.runs] for side in (baseline, other)]
        for figure in figures
    }
    known = {figure for figure, sides in values.items() if all(map(all, sides))}
    changes = [
        _change(*figure, values[figure], RISK / len(known))
        if figure in known
        else Change(*figure, None, None)
        for figure in figures
        if figure in known or figure[1] != "p99"
    ]
    first, second = settings(baseline.runs[0]), settings(other.runs[0])
    differences = {
        key: (first.get(key), second.get(key))
        for key in sorted(first | second)
        if first.get(key) != second.get(key) and not key.startswith("data.")
    }
    return Comparison(baseline, other, changes, differences, list(_warnings(baseline, other)))


def _flat(nested: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _value(run: Record, name: str, figure: str) -> float:
    """0 where the run cannot say."""
    if name == THROUGHPUT:
        return float(run["throughput_ops_s"])
    own = run["operations"].get(name)
    if not own or own["count"] < ENOUGH_CALLS or figure in own["thin_percentiles"]:
        return 0
    return float(own["service_us"][figure])


def _change(name: str, figure: str, sides: list[list[float]], risk: float) -> Change:
    before, after = sides
    ratio, bounds = statistics.ratio(before, after, risk)
    rate = name == THROUGHPUT
    verdict: Literal["slower", "faster", "no change", "inconclusive"] = "inconclusive"
    if bounds and bounds[0] >= 1 - SAME_WITHIN and bounds[1] <= 1 + SAME_WITHIN:
        verdict = "no change"
    elif bounds and not bounds[0] <= 1 <= bounds[1]:
        verdict = "slower" if (ratio > 1) != rate else "faster"
    typical = statistics.ratio([1], before, risk)[0]
    return Change(
        name,
        figure,
        typical,
        typical * ratio,
        ratio - 1,
        (bounds[0] - 1, bounds[1] - 1) if bounds else None,
        verdict,
        1 - ratio if rate else ratio - 1,
        1 - max(after) / min(before) if rate else min(after) / max(before) - 1,
    )


def _warnings(baseline: Side, other: Side) -> Iterator[str]:
    runs = [*baseline.runs, *other.runs]
    if baseline.guessed:
        yield (
            "No recorded setting tells these runs apart, so the first half is the baseline: "
            f"{', '.join(Path(run['folder']).name for run in baseline.runs)}. If that is wrong, "
            "name the baseline's runs first and give --baseline."
        )
    if any(len({settings(run).get(f"inputs.{key}") for run in runs}) > 1 for key in _INPUTS):
        yield "The parameters or the update streams differ, so these runs did not do the same work."
    if len({repr(sorted(run["data"]["fingerprint"].items())) for run in runs}) > 1:
        yield "The data differs between these runs, so they did not do the same work."
    if len(profiles := {str(run.get("profile")) for run in runs}) > 1:
        yield f"The profiles differ ({', '.join(sorted(profiles))}), and do not compare."
    if len({run.get("linkbench", {}).get("runs_before") for run in runs}) > 1:
        yield "Some of these runs met a graph that others had changed. Use --reset for each."
    for side in (baseline, other):
        if len({repr(settings(run)) for run in side.runs}) > 1:
            yield f"The runs of {side.name} differ in their settings, yet count as repeats."
    for run in runs:
        if run["status"] != "complete" or run["failed"]:
            yield f"Run {run['run_id']} is {run['status']}, with {run['failed']:,} failures."
    if min(len(baseline.runs), len(other.runs)) < 3:
        yield "Runs vary by chance. Give three repeats of each side or more, made in turn."
