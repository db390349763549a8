"""The comparison of two sliced runs, and how much longer would settle what it leaves open."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from rowhop.results import comparison as comparing
from rowhop.results import lateness
from rowhop.results.comparison import MEDIAN, SAME_WITHIN, THROUGHPUT, Change, Comparison, Side
from rowhop.results.run import Run
from rowhop.studies.ab.blocks import Blocks, Ratio

_NAMED = 4
_LONGEST_ADVISED = 100
"""As a multiple of the time that was measured."""


def compare(a: Run, b: Run, blocks: Blocks) -> Comparison:
    """As `rowhop compare` would judge the two runs, but with the slices' narrower intervals."""
    plain = comparing.compare(Side("A", [a], sliced=True), Side("B", [b], sliced=True))
    ratios = _ratios(blocks)
    changes = [
        _change(whole, ratios.get(whole.name))
        for whole in (plain.throughput, *plain.medians.values())
    ]
    if lateness.kept_up([a]) and lateness.kept_up([b]):
        changes[0] = replace(changes[0], verdict="offered rate")
    return replace(plain, changes=changes, overall=[], responses=[], on_time=None)


def settling_s(compared: Comparison, blocks: Blocks, measured_s: float) -> dict[str, float | None]:
    """For each inconclusive figure, the --duration that would settle it if its estimate holds.

    It is None where that is out of reach.
    """
    ratios, durations = _ratios(blocks), dict[str, float | None]()
    for change in compared.changes:
        if change.verdict == "inconclusive":
            ratio = ratios[change.name]
            # Either the interval comes to exclude zero, or it comes to lie within "no change".
            margin = max(abs(ratio.shift), math.log1p(SAME_WITHIN) - abs(ratio.shift))
            times = max(1.5, ratio.times_as_long(margin))
            durations[change.name] = (
                _rounded(times * measured_s) if times < _LONGEST_ADVISED else None
            )
    return durations


def advice(durations: Mapping[str, float | None]) -> Iterator[str]:
    reachable = {name: seconds for name, seconds in durations.items() if seconds}
    if THROUGHPUT in reachable:
        yield f"About --duration {reachable.pop(THROUGHPUT):.0f} would settle the throughput."
    if reachable:
        soonest = sorted(reachable, key=reachable.__getitem__)[:_NAMED]
        listed = ", ".join(f"{reachable[name]:.0f} for {name}" for name in soonest)
        more = f", and up to {max(reachable.values()):.0f} for {len(reachable) - _NAMED} more"
        yield (
            f"To settle the inconclusive operations, give a --duration of about {listed}"
            f"{more if len(reachable) > _NAMED else ''}."
        )
    if hopeless := [name for name, seconds in durations.items() if not seconds]:
        names = ", ".join(hopeless)
        yield f"It would take over {_LONGEST_ADVISED} times as long to settle {names}."


def _ratios(blocks: Blocks) -> dict[str, Ratio]:
    throughput = blocks.throughput()
    return blocks.medians() | ({THROUGHPUT: throughput} if throughput else {})


def _change(whole: Change, ratio: Ratio | None) -> Change:
    name, other_work = whole.name, whole.verdict == "other work"
    figure = whole.figure if name == THROUGHPUT else MEDIAN
    if ratio is None:
        return Change(
            name, figure, None, None, verdict="other work" if other_work else "too few calls"
        )
    change, low, high = map(math.expm1, (ratio.shift, *ratio.bounds))
    verdict = "other work" if other_work else comparing.verdict_of(name, change, low, high)
    slowdown = -change if name == THROUGHPUT else change
    return Change(name, figure, ratio.before, ratio.after, change, (low, high), verdict, slowdown)


def _rounded(seconds: float) -> float:
    """Up, to two digits."""
    unit = 10.0 ** max(0, math.floor(math.log10(max(seconds, 1))) - 1)
    return math.ceil(seconds / unit) * unit
