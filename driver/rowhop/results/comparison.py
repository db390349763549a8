"""What changed between runs, how sure that is, and what they did differently."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Literal, TypeAlias

from rowhop.results import figures, lateness, settings, statistics, work
from rowhop.results.figures import Sides
from rowhop.results.lateness import OnTime
from rowhop.results.run import NOT_VALIDATED, Run
from rowhop.results.statistics import Design, Estimate, Measured, Risks
from rowhop.results.work import Work
from rowhop_core.errors import InputError

RISK = 0.05
"""That chance makes some gated figure "slower", however many figures a comparison has."""
SAME_WITHIN = 0.05
THROUGHPUT = "throughput"
ALL = "all operations"
MEDIAN, TAIL, RESPONSE, RESPONSE_TAIL = "p50", "p99", "response p90", "response p99"
OVERALL_PERCENTILES = ("p50", "p95", "p99")
_OVERALL_RESPONSES = ("response p50", RESPONSE, RESPONSE_TAIL)

_NOISINESS = {"ops/s": 1.0, MEDIAN: 1.0, "response p50": 2.5}
_TAIL_NOISINESS = 4.0
"""How much more a figure is assumed to vary between runs than a median of service time."""

Verdict: TypeAlias = Literal[
    "slower", "faster", "no change", "inconclusive", "too few calls", "other work", "offered rate"
]


@dataclass(frozen=True)
class Side:
    """Repeats of one configuration."""

    name: str
    runs: Sequence[Run]
    guessed: bool = False
    """Whether only their order set them apart from the other side's."""
    sliced: bool = False
    """Whether its one run took turns with the other side's, so that both met the same machine."""

    @property
    def measured(self) -> Sequence[Run]:
        """The runs behind its figures: the complete ones, if it has any."""
        return [run for run in self.runs if run.status == "complete"] or self.runs


@dataclass(frozen=True)
class Change:
    """Of one figure. Times are in microseconds, and a change of 0.1 is 10% more."""

    name: str
    figure: str
    before: float | None
    after: float | None
    change: float | None = None
    interval: tuple[float, float] | None = None
    verdict: Verdict = "too few calls"
    slowdown: float = 0.0
    least_slowdown: float = 0.0
    """Between the best run of this side and the worst of the baseline."""
    own_change: float | None = None
    """The change beyond that of the other operations of its class."""
    pooled: bool = False
    """Whether it is of the calls of all repeats together, since some run had few."""

    @property
    def worst_slowdown(self) -> float:
        """The largest that the interval allows."""
        if not self.interval:
            return math.inf
        return -self.interval[0] if self.name == THROUGHPUT else self.interval[1]


@dataclass(frozen=True)
class Comparison:
    baseline: Side
    other: Side
    changes: list[Change]
    """Throughput first, then each operation's p50 and p99 of service time."""
    overall: list[Change]
    """Percentiles of the service time of all operations together."""
    responses: list[Change]
    """Of response time, overall and for each operation. Empty unless all runs were scheduled."""
    on_time: OnTime | None
    work: list[Work]
    differences: settings.Differences
    warnings: list[str]

    @property
    def throughput(self) -> Change:
        return self.changes[0]

    @property
    def medians(self) -> dict[str, Change]:
        return {change.name: change for change in self.changes if change.figure == MEDIAN}


def sides_of(runs: Sequence[Run], baseline: int | None = None) -> list[Side]:
    """Runs with the same settings are repeats. If all are, the first half is the baseline."""
    if len({run.run_id for run in runs}) < max(2, len(runs)):
        raise InputError("Name two runs or more, each once: a run is no repeat of itself.")
    parts: Sequence[Sequence[Run]] = [] if baseline else settings.grouped(runs)
    guessed = len(parts) == 1 and len(runs) > 2
    if len(parts) < 2:
        cut = baseline or (len(runs) + 1) // 2
        if cut >= len(runs):
            raise InputError(f"--baseline {cut} leaves none of the {len(runs)} runs to compare.")
        parts = [runs[:cut], runs[cut:]]
    return [Side(part[0].label or part[0].run_id, part, guessed) for part in parts]


def compare(baseline: Side, other: Side) -> Comparison:
    if len(workloads := {run.workload for run in [*baseline.runs, *other.runs]}) > 1:
        raise InputError(f"These runs are of {' and '.join(sorted(workloads))}. Name one kind.")
    sides = (baseline.measured, other.measured)
    returned = work.compare(sides)
    design = Design(len(sides[0]), len(sides[1]), _made_in_turn(sides))
    changes, overall, responses = _judged(sides, _measured(sides), design, returned)
    differences = settings.differences(baseline.runs[0], other.runs[0])
    return Comparison(
        baseline,
        other,
        changes,
        overall,
        responses,
        lateness.compare(sides),
        returned,
        {key: values for key, values in differences.items() if not key.startswith("data.")},
        list(_warnings(baseline, other)),
    )


def foreseen(comparison: Comparison, repeats: Iterable[int]) -> Iterator[Comparison]:
    """With so many runs a side, made in turn, that have the means and the spread of its own."""
    sides = (comparison.baseline.measured, comparison.other.measured)
    measured, made = _measured(sides), Design(len(sides[0]), len(sides[1]))
    for count in repeats:
        resized = {
            kind: {name: statistics.with_repeats(one, made, count) for name, one in each.items()}
            for kind, each in measured.items()
        }
        changes, overall, responses = _judged(sides, resized, Design(count, count), comparison.work)
        yield replace(comparison, changes=changes, overall=overall, responses=responses)


def _measured(sides: Sides) -> dict[str, dict[str, Measured]]:
    """Three figures by operation, and under `ALL` those of whole runs by figure."""
    whole = {THROUGHPUT: figures.throughput(sides)}
    whole |= {name: figures.overall(sides, "service_us", name) for name in OVERALL_PERCENTILES}
    whole |= {
        name: figures.overall(sides, "response_us", name.split()[1]) for name in _OVERALL_RESPONSES
    }
    return {
        MEDIAN: figures.medians(sides),
        TAIL: figures.tails(sides, "service_us", "p99"),
        RESPONSE: figures.tails(sides, "response_us", "p90"),
        ALL: {name: figure for name, figure in whole.items() if figure},
    }


def _judged(
    sides: Sides, measured: Mapping[str, Mapping[str, Measured]], design: Design, works: list[Work]
) -> tuple[list[Change], list[Change], list[Change]]:
    """A comparison's `changes`, `overall` and `responses`."""
    other_work = {measure.name for measure in works if measure.differs}
    if other_work or _operations_differ([*sides[0], *sides[1]]):
        other_work |= {THROUGHPUT, ALL}
    # Half of the risk goes to the shifts of throughput and of up to three classes, and half to
    # the gated figures' own noise. An interval misses on the slow side half as often as it misses.
    gated = len(measured[MEDIAN]) + len(measured[RESPONSE])
    judge = _Judge(design, Risks(shared=RISK / 4, own=RISK / max(2, gated)), other_work)
    medians, tails, responses = (judge.each(f, measured[f]) for f in (MEDIAN, TAIL, RESPONSE))
    changes = [_throughput(sides, judge.one(THROUGHPUT, "ops/s", measured[ALL].get(THROUGHPUT)))]
    for name in figures.operation_names(sides):
        changes.append(medians.get(name) or judge.one(name, MEDIAN, None))
        changes += [tails[name]] if name in tails else []
    overall, overall_responses = (
        [judge.one(ALL, figure, measured[ALL].get(figure)) for figure in names]
        for names in (OVERALL_PERCENTILES, _OVERALL_RESPONSES if lateness.compare(sides) else ())
    )
    return changes, overall, [*overall_responses, *responses.values()]


@dataclass(frozen=True)
class _Judge:
    design: Design
    risks: Risks
    other_work: set[str]
    """The names whose speed says nothing, since the sides did other work."""

    def each(self, figure: str, by_name: Mapping[str, Measured]) -> dict[str, Change]:
        peers = {
            name: replace(measured, is_peer=measured.is_peer and name not in self.other_work)
            for name, measured in by_name.items()
        }
        estimates = statistics.estimates(peers, self.design, self.risks, _noisiness(figure))
        return {name: self._change(name, figure, by_name[name], estimates[name]) for name in peers}

    def one(self, name: str, figure: str, measured: Measured | None) -> Change:
        if not measured:
            verdict: Verdict = "other work" if name in self.other_work else "too few calls"
            return Change(name, figure, None, None, verdict=verdict)
        estimate = statistics.alone(measured, self.design, self.risks, _noisiness(figure))
        return self._change(name, figure, measured, estimate)

    def _change(self, name: str, figure: str, measured: Measured, estimate: Estimate) -> Change:
        before, after = measured.before.values, measured.after.values
        change, low, high = map(math.expm1, (estimate.shift, estimate.low, estimate.high))
        is_rate = name == THROUGHPUT
        verdict = "other work" if name in self.other_work else verdict_of(name, change, low, high)
        if is_rate:
            slowdown, least = -change, -math.expm1(max(after) - min(before))
        else:
            slowdown, least = change, math.expm1(min(after) - max(before))
        return Change(
            name,
            figure,
            math.exp(fmean(before)),
            math.exp(fmean(after)),
            change,
            (low, high),
            verdict,
            slowdown,
            least,
            None if estimate.own_shift is None else math.expm1(estimate.own_shift),
            pooled=not measured.is_peer,
        )


def verdict_of(name: str, change: float, low: float, high: float) -> Verdict:
    if low >= -SAME_WITHIN and high <= SAME_WITHIN:
        return "no change"
    if low <= 0 <= high:
        return "inconclusive"
    return "slower" if (change > 0) != (name == THROUGHPUT) else "faster"


def _noisiness(figure: str) -> float:
    return _NOISINESS.get(figure, _TAIL_NOISINESS)


def _throughput(sides: Sides, change: Change) -> Change:
    """A side that kept up with a schedule could have done more, so it can only be the faster."""
    baseline_kept_up, other_kept_up = map(lateness.kept_up, sides)
    if change.verdict in ("other work", "too few calls"):
        return change
    if other_kept_up and (baseline_kept_up or change.verdict != "faster"):
        return replace(change, verdict="offered rate")
    if baseline_kept_up and change.verdict != "slower":
        return replace(change, verdict="offered rate")
    return change


def _operations_differ(runs: Sequence[Run]) -> bool:
    return len({frozenset(run.operations) for run in runs}) > 1


def _made_in_turn(sides: Sides) -> bool:
    first, second = sorted(sorted(run.started_at for run in runs) for runs in sides)
    return bool(first[-1] >= second[0])


def _warnings(baseline: Side, other: Side) -> Iterator[str]:
    runs = [*baseline.runs, *other.runs]
    if baseline.guessed:
        yield (
            "No recorded setting tells these runs apart, so the first half is the baseline: "
            f"{', '.join(Path(run.folder).name for run in baseline.runs)}. If that is wrong, "
            "name the baseline's runs first and give --baseline."
        )
    differing = settings.differences_among(runs)
    if any(key.startswith("data.") for key in differing):
        yield "The data differs between these runs, so they did not do the same work."
    if len({tuple(run.server.durability_off) for run in runs}) > 1:
        yield "Only some of these runs had durability off, which makes their writes look fast."
    if _operations_differ(runs):
        yield "These runs chose different operations, so their throughputs do not compare."
    yield from runs[0].comparison_warnings(runs)
    for side in (baseline, other):
        unproven = (text for run in side.runs for text in run.warnings if NOT_VALIDATED in text)
        yield from (f"{side.name}: {text}" for text in dict.fromkeys(unproven))
        if keys := settings.differences_among(side.runs):
            yield (
                f"The runs of {side.name} differ in their settings, yet count as repeats: "
                f"{', '.join(keys)}."
            )
    for run in runs:
        if run.status != "complete" or run.failed:
            yield f"Run {run.run_id} is {run.status}, with {run.failed:,} failures."
        if run.steady is False and not baseline.sliced:
            yield (
                f"Run {run.run_id} was not steady: its throughput shifted as it ran, so its "
                "figures mix two states. Its report says when."
            )
    if min(len(baseline.measured), len(other.measured)) < 3 and not baseline.sliced:
        yield (
            "With under three runs a side, only a gross change can show. Give three repeats of "
            "each side or more, made in turn."
        )
