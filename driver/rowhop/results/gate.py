"""Whether a comparison shows a regression, and what it could not judge."""

from dataclasses import dataclass

from rowhop.results.comparison import ALL, RESPONSE_TAIL, SAME_WITHIN, TAIL, Change, Comparison

ON_TIME, RESPONSE_TIME, FAILURES = "on-time share", "response time", "failures"
_STALL_SLOWDOWN = 4.0
"""Five times as long."""


@dataclass(frozen=True)
class Figure:
    name: str
    figure: str


@dataclass(frozen=True)
class Outcome:
    limit: float | None
    """The slowdown that is tolerated, such as 0.1 for 10%. Without one, nothing fails."""
    strict: bool
    regressions: list[str]
    other_work: list[str]
    """The operations among the regressions that are there for what they returned."""
    cleared: list[Figure]
    """Figures that are surely not worse by more than the limit."""
    unjudged: list[Figure]
    """Figures that are neither cleared nor a regression."""

    @property
    def failed(self) -> bool:
        return self.limit is not None and bool(self.regressions or (self.strict and self.unjudged))


def judge(comparison: Comparison, limit: float | None, *, strict: bool = False) -> Outcome:
    """Without a limit, whatever is surely slower is named. Being strict needs one, so takes 5%."""
    if strict and limit is None:
        limit = SAME_WITHIN
    slower, cleared, unjudged = [], [], []
    repeats = min(len(comparison.baseline.measured), len(comparison.other.measured))
    for change in [*comparison.changes, *comparison.responses]:
        if _is_regression(change, limit, repeats):
            slower.append(RESPONSE_TIME if change.name == ALL else change.name)
        elif change.figure in (TAIL, RESPONSE_TAIL) or _is_just_the_schedule(change, comparison):
            continue
        elif _is_cleared(change, SAME_WITHIN if limit is None else limit):
            cleared.append(Figure(change.name, change.figure))
        else:
            unjudged.append(Figure(change.name, change.figure))
    if on_time := comparison.on_time:
        if on_time.verdict == "slower":
            slower.insert(0, ON_TIME)
        else:
            (unjudged if on_time.verdict == "inconclusive" else cleared).append(
                Figure(ALL, ON_TIME)
            )
    other_work = [work.name for work in comparison.work if work.differs]
    names = list(dict.fromkeys([*slower, *other_work]))
    if limit is not None and _broke_down(comparison):
        names.append(FAILURES)
    return Outcome(limit, strict, names, other_work, cleared, unjudged)


def _is_regression(change: Change, limit: float | None, repeats: int) -> bool:
    if change.verdict != "slower":
        return False
    if limit is None:
        return True
    # The 99th percentile swings too widely to gate on, unless it shows a stall in every repeat.
    if change.figure == RESPONSE_TAIL:
        return repeats > 1 and change.least_slowdown > max(limit, _STALL_SLOWDOWN)
    return change.figure != TAIL and change.slowdown > limit


def _is_cleared(change: Change, limit: float) -> bool:
    return change.verdict not in ("other work", "offered rate") and change.worst_slowdown <= limit


def _is_just_the_schedule(change: Change, comparison: Comparison) -> bool:
    """Where both sides were scheduled, the on-time share answers for throughput."""
    is_answered = comparison.on_time is not None or comparison.baseline.sliced
    return change.verdict == "offered rate" and is_answered


def _broke_down(comparison: Comparison) -> bool:
    """A run that broke down can look fast, or leave nothing to compare with."""
    baseline, other = comparison.baseline.runs, comparison.other.runs
    if any(run.status != "complete" for run in [*baseline, *other]):
        return True
    return bool(min(run.failed for run in other) > max(run.failed for run in baseline))
