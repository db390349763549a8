"""How often `rowhop compare --fail-over` fails equal runs, and finds a planted slowdown."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import TypeAlias

import click

from benchmarks import figures
from benchmarks.gate_runs import EQUAL, PLANTED_PERCENTS, SUBJECTS, Subject
from rowhop.results import comparison, gate
from rowhop.results.comparison import Comparison, Side
from rowhop.results.run import Run
from rowhop.results.stored import S
from rowhop.suites import stored_runs
from rowhop_core.errors import InputError

LIMITS_PERCENT = (0, 5, 10, 25)
MOST_FALSE_ALARMS_PERCENT = 5
FEWEST_COMPARISONS = 100

Pair: TypeAlias = tuple[Sequence[Run], Sequence[Run]]


def analyse(folder: Path) -> bool:
    """Prints the rates for the runs kept in `folder`. Returns whether the target is met."""
    kept = {
        name: stored_runs.read_all(folder / name) if (folder / name).is_dir() else []
        for name in SUBJECTS
    }
    if not any(kept.values()):
        raise InputError(f"{folder} holds no runs of this benchmark. Make them with --out.")
    met = [_report(SUBJECTS[name], runs) for name, runs in kept.items() if runs]
    if kept["snb"]:
        click.echo("These are not LDBC Benchmark Results.")
    return all(met)


def equal_pairs(runs: Sequence[Run], each: int, *, in_turn: bool) -> Iterator[Pair]:
    """Every stretch of neighbouring runs, once with either side as the baseline."""
    for start in range(len(runs) - 2 * each + 1):
        stretch = runs[start : start + 2 * each]
        first, second = (
            (stretch[::2], stretch[1::2]) if in_turn else (stretch[:each], stretch[each:])
        )
        yield first, second
        yield second, first


def planted_pairs(runs: Sequence[Run], percent: int, each: int) -> Iterator[Pair]:
    """Successive runs with that slowdown, against the equal runs just before each of them."""
    places = [place for place, run in enumerate(runs) if run.label == f"{percent}%"]
    for start in range(len(places) - each + 1):
        chosen = places[start : start + each]
        yield [runs[place - 1] for place in chosen], [runs[place] for place in chosen]


def _report(subject: Subject, runs: Sequence[Run]) -> bool:
    equal = [run for run in runs if run.label == EQUAL]
    rates = figures.Spread([run.throughput_ops_s for run in equal])
    click.echo(
        f"\n{subject.workload}: {len(equal)} equal runs of {runs[0].duration_s:g} s "
        f"at {rates} ops/s, and {len(runs) - len(equal)} with {subject.operation} slowed down.\n"
    )
    designs = {
        "single runs": (1, True),
        "three a side, in turn": (3, True),
        "three, then three": (3, False),
    }
    limits = [f"over {limit}%" for limit in LIMITS_PERCENT]
    rows: list[list[object]] = [["False alarms", "comparisons", "sharing no run", *limits]]
    worst, fewest = 0.0, FEWEST_COMPARISONS
    for design, (each, in_turn) in designs.items():
        compared = _compared(equal_pairs(equal, each, in_turn=in_turn))
        alarms = [sum(gate.judge(c, p / 100).failed for c in compared) for p in LIMITS_PERCENT]
        shares = [_share(count, len(compared)) for count in alarms]
        rows.append([design, len(compared), len(equal) // (2 * each), *shares])
        worst = max(worst, 100 * max(alarms) / max(len(compared), 1))
        fewest = min(fewest, len(compared))
    figures.table(rows)
    click.echo()
    heading = [f"{subject.operation} named", "achieved", "comparisons", "sharing no run", *limits]
    figures.table([heading, *_found_rows(subject, runs)])
    click.echo()
    figures.table(
        [["Gate fails if all is slower", "comparisons", *limits], *_scaled_rows(equal, designs)]
    )
    click.echo()
    met = [
        figures.verdict("Percent of false alarms, at worst", worst, most=MOST_FALSE_ALARMS_PERCENT)
    ]
    if fewest < FEWEST_COMPARISONS:
        met.append(figures.verdict("Comparisons behind a rate", fewest, least=FEWEST_COMPARISONS))
    return all(met)


def _found_rows(subject: Subject, runs: Sequence[Run]) -> Iterator[list[object]]:
    name = subject.operation
    for percent in PLANTED_PERCENTS:
        ratios = [
            (slowed.operations[name].service_us.p50 or 1)
            / (equal.operations[name].service_us.p50 or 1)
            for [equal], [slowed] in planted_pairs(runs, percent, 1)
        ]
        achieved = f"{geometric_mean(ratios) - 1:+.0%}" if ratios else "-"
        for each, design in ((1, "single runs"), (3, "three a side")):
            compared = _compared(planted_pairs(runs, percent, each))
            found = [
                sum(name in gate.judge(c, limit / 100).regressions for c in compared)
                for limit in LIMITS_PERCENT
            ]
            shares = [_share(count, len(compared)) for count in found]
            yield [f"{percent}%, {design}", achieved, len(compared), len(ratios) // each, *shares]


def _scaled_rows(
    equal: Sequence[Run], designs: Mapping[str, tuple[int, bool]]
) -> Iterator[list[object]]:
    """A slower build or setting, simulated by scaling one side's recorded times."""
    for percent in PLANTED_PERCENTS:
        slowed = {run.run_id: _scaled(run, 1 + percent / 100) for run in equal}
        for design, (each, in_turn) in designs.items():
            pairs = equal_pairs(equal, each, in_turn=in_turn)
            compared = _compared((a, [slowed[run.run_id] for run in b]) for a, b in pairs)
            failed = [sum(gate.judge(c, p / 100).failed for c in compared) for p in LIMITS_PERCENT]
            yield [
                f"{percent}%, {design}",
                len(compared),
                *(_share(n, len(compared)) for n in failed),
            ]


def _scaled(run: Run, factor: float) -> Run:
    def longer(times: S) -> S:
        return times.replace(**{name: us * factor for name, us in times if us is not None})

    operations = {
        name: calls.replace(
            service_us=longer(calls.service_us),
            service_quartiles_us=calls.service_quartiles_us and longer(calls.service_quartiles_us),
        )
        for name, calls in run.operations.items()
    }
    return run.replace(
        folder="",  # Its log holds the times as they were.
        throughput_ops_s=run.throughput_ops_s / factor,
        service_us=longer(run.service_us),
        operations=operations,
    )


def _compared(pairs: Iterator[Pair]) -> list[Comparison]:
    return [comparison.compare(Side("A", first), Side("B", second)) for first, second in pairs]


def _share(count: int, total: int) -> str:
    return f"{count} ({count / total:.1%})" if total else "-"
