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
_FEWEST_LATE, _TIMES_AS_LATE = 10, 10
"""To be clearly late, a run has this many late operations, and this many times the share."""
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
    punctual = all(run.is_on_time and not _clearly_late(run, baseline) for run in other)
    if punctual and shares[1] > shares[0] - _CLEAR_GAP:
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
    if _most([run.fell_behind or _clearly_late(run, punctual) for run in late]):
        return True
    if _most([*map(_missed_rule, late)]) and _share(late) <= _share(punctual) - _CLEAR_GAP:
        return True
    # A few late operations are still no accident if they come in every run.
    always_late = all(run.on_time_share != 1 for run in late)
    never_late = all(run.on_time_share == 1 for run in punctual)
    return always_late and never_late and min(len(late), len(punctual)) >= 3


def _clearly_late(run: Run, others: Sequence[Run]) -> bool:
    """The same stall is an ever smaller share of an ever longer run, so this goes by the count."""
    late_share = 1 - (run.on_time_share or 0)
    many = late_share * (run.attempted + (run.unstarted or 0)) >= _FEWEST_LATE
    return many and late_share >= _TIMES_AS_LATE * (1 - _share(others))


def _missed_rule(run: Run) -> bool:
    return not run.is_on_time


def _share(runs: Sequence[Run]) -> float:
    return median(run.on_time_share or 0 for run in runs)


def _most(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)
