"""Repeats in turn, medians with their range, and verdicts."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import click

from rowhop.report import text

Sides: TypeAlias = Mapping[str, Callable[[], float]]


@dataclass(frozen=True)
class Spread:
    values: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        return f"{short(self.median)} ({short(min(self.values))}–{short(max(self.values))})"  # noqa: RUF001


def short(value: float) -> str:
    """Three digits, or all those before the point."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def alternate(sides: Sides, repeats: int) -> dict[str, Spread]:
    """Every side once, then every side again, so that a drift of the machine hits all alike."""
    values: dict[str, list[float]] = {side: [] for side in sides}
    for number in range(repeats):
        for side, measure in sides.items():
            values[side].append(measure())
            click.echo(f"run {number + 1}, {side}: {short(values[side][-1])}", err=True)
    return {side: Spread(own) for side, own in values.items()}


def best_of(side: str, counts: Sequence[int], measure: Callable[[int], float]) -> int:
    """The client count with the highest rate."""
    if len(counts) == 1:
        return counts[0]
    rates = {count: measure(count) for count in counts}
    tried = ", ".join(f"{count}: {short(rate)}" for count, rate in rates.items())
    click.echo(f"{side} by client count: {tried}")
    return max(rates, key=rates.__getitem__)


def table(rows: Iterable[Sequence[object]]) -> None:
    click.echo("\n".join(text.aligned([[str(cell) for cell in row] for row in rows])))


def verdict(
    what: str, value: float, *, least: float | None = None, most: float | None = None
) -> bool:
    met = (least is None or value >= least) and (most is None or value <= most)
    bounds = [
        f"at {word} {bound:g}"
        for word, bound in (("least", least), ("most", most))
        if bound is not None
    ]
    outcome = "meets" if met else "MISSES"
    click.echo(f"{what}: {short(value)}, which {outcome} the target of {' and '.join(bounds)}")
    return met
