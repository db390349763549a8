"""Whether scheduled runs kept to their schedule, and whether one side did so less."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from rowhop.results.figures import Sides
from rowhop.results.run import Run

_CLEAR_GAP = 0.01
"""Of the on-time share. Two sides just either side of the rule do not differ."""
_KEPT_UP_SHARE = 0.85


@dataclass(frozen=True)
class OnTime:
    before: float
    after: float
    """The median on-time share of each side's runs."""
    verdict: Literal["slower", "faster", "no change", "inconclusive"]


def compare(sides: Sides) -> OnTime | None:
    """None unless all runs were scheduled."""
    if any(run.on_time_share is None for runs in sides for run in runs):
        return None
    baseline, other = sides
    shares = _share(baseline), _share(other)
    if _late_beside(other, baseline):
        return OnTime(*shares, "slower")
    if _late_beside(baseline, other):
        return OnTime(*shares, "faster")
    if not any(map(_missed_rule, other)) and shares[1] > shares[0] - _CLEAR_GAP:
        return OnTime(*shares, "no change")
    return OnTime(*shares, "inconclusive")


def kept_up(runs: Sequence[Run]) -> bool:
    """Whether a side's throughput is just the rate that it was offered."""
    return _most(
        [
            not run.fell_behind
            and run.throughput_ops_s >= _KEPT_UP_SHARE * (run.offered_ops_s or math.inf)
            for run in runs
        ]
    )


def _late_beside(late: Sequence[Run], punctual: Sequence[Run]) -> bool:
    """Most runs must show it, so that one stray stall among repeats decides nothing."""
    if _most([*map(_missed_rule, punctual)]):
        return False
    if _most([run.fell_behind for run in late]):
        return True
    if _most([*map(_missed_rule, late)]) and _share(late) <= _share(punctual) - _CLEAR_GAP:
        return True
    # A stall too short to break the rule is still no accident if it comes in every run.
    always_late = all(run.on_time_share != 1 for run in late)
    never_late = all(run.on_time_share == 1 for run in punctual)
    return always_late and never_late and min(len(late), len(punctual)) >= 3


def _missed_rule(run: Run) -> bool:
    return not run.is_on_time


def _share(runs: Sequence[Run]) -> float:
    return median(run.on_time_share or 0 for run in runs)


def _most(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)
