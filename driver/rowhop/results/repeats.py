"""How many repeats would settle what a comparison could not judge."""

from dataclasses import dataclass

from rowhop.results import comparison, gate
from rowhop.results.comparison import Comparison
from rowhop.results.gate import Outcome

FEWEST = 3
"""Fewer runs a side do not show how much runs vary."""
MOST = 50
_TRIED = (3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, MOST)


@dataclass(frozen=True)
class Needed:
    name: str
    figure: str
    repeats: int | None
    """Of each side, in all, made in turn. None is more than `MOST`."""


def needed(compared: Comparison, outcome: Outcome) -> list[Needed] | None:
    """For each unjudged figure that has an interval, if its change and spread stay as they are.

    None if there are too few runs to say.
    """
    with_interval = {
        gate.Figure(change.name, change.figure)
        for change in (*compared.changes, *compared.responses)
        if change.interval and change.verdict not in ("other work", "offered rate")
    }
    settled_by = dict[gate.Figure, int | None].fromkeys(
        figure for figure in outcome.unjudged if figure in with_interval
    )
    made = min(len(compared.baseline.measured), len(compared.other.measured))
    if settled_by and made < FEWEST:
        return None
    counts = [count for count in _TRIED if count > made] if settled_by else []
    for count, foreseen in zip(counts, comparison.foreseen(compared, counts), strict=False):
        for figure in settled_by.keys() - set(gate.judge(foreseen, outcome.limit).unjudged):
            settled_by[figure] = settled_by[figure] or count
        if all(settled_by.values()):
            break
    return [Needed(figure.name, figure.figure, count) for figure, count in settled_by.items()]
