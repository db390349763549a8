"""The fields of a run that come from its samples."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

from rowhop.results import steadiness
from rowhop.results.latency import PERCENTILES
from rowhop.results.run import ON_TIME_RULE, Counts, Measurements, Operation
from rowhop.results.samples import LAGGED
from rowhop.results.tally import OperationTally, Tally

_INFLATED_BY_SHARE, _INFLATED_BY_US = 0.2, 200


def summarise(
    tally: Tally,
    categories: Mapping[str, str],
    offered_ops_s: float | None = None,
    *,
    sees_lag: bool = True,
    sees_decoding: bool = True,
) -> Measurements:
    """`categories` gives each operation's class. What the run could not see is None."""
    operations, window, scheduled = tally.operations.values(), tally.window, tally.scheduled
    attempted = sum(calls.service.count + calls.failures.total() for calls in operations)
    behind = _fell_behind(attempted, (offered_ops_s or 0) * window.length_s)
    steady, shift = steadiness.judge(window.each_second)

    def counts(category: str | None) -> Counts:
        chosen = [c for name, c in tally.operations.items() if category in (None, categories[name])]
        return _counts(chosen, scheduled=scheduled, fell_behind=behind)

    def operation(name: str, calls: OperationTally) -> Operation:
        return calls.service.timings().extended(
            Operation,
            category=categories[name],
            failed=calls.failures.total(),
            retries=calls.retries.total(),
            response_us=calls.response.stats() if scheduled else None,
            decode_wait_us=calls.decode_wait.stats() if sees_decoding else None,
            inflated_percentiles=_inflated_percentiles(calls) if sees_decoding else None,
            service_deviation_us=calls.service.deviation(),
            lag_misses=calls.retries[LAGGED] if sees_lag else None,
            rows=calls.rows,
            thin_percentiles=calls.service.thin_percentiles(),
            beyond_range=max(calls.service.beyond_range, calls.response.beyond_range),
            late=calls.late if scheduled else None,
            unstarted=calls.unstarted if scheduled else None,
            first_error=calls.first_error,
        )

    return counts(None).extended(
        Measurements,
        duration_s=round(window.length_s, 6),
        throughput_ops_s=round(window.throughput_ops_s, 3),
        offered_ops_s=offered_ops_s,
        fell_behind=behind,
        steady=steady,
        shift=shift,
        mean_in_flight=round(window.mean_in_flight, 3),
        service_us=tally.service.stats(),
        response_us=tally.response.stats() if scheduled else None,
        start_delay_us=tally.start_delay.stats() if scheduled else None,
        decode_wait_us=tally.decode_wait.stats() if sees_decoding else None,
        failures_by_sqlstate=sum((calls.failures for calls in operations), Counter()),
        retries_by_sqlstate=sum((calls.retries for calls in operations), Counter()),
        lag_misses=sum(calls.retries[LAGGED] for calls in operations) if sees_lag else None,
        classes={category: counts(category) for category in categories.values()},
        operations={name: operation(name, calls) for name, calls in tally.operations.items()},
    )


def _fell_behind(attempted: int, offered: float) -> bool:
    """A short run can fall behind its rate before any operation is a full second late."""
    # Chance alone moves a short run's count, the more so where operations come in walks.
    return attempted < 0.95 * offered - 10 * math.sqrt(offered)


def _counts(operations: Iterable[OperationTally], *, scheduled: bool, fell_behind: bool) -> Counts:
    parts = list(operations)
    succeeded = sum(part.service.count for part in parts)
    failed = sum(part.failures.total() for part in parts)
    late = sum(part.late for part in parts)
    unstarted = sum(part.unstarted for part in parts)
    # What never started counts as late, or an overloaded run would look punctual.
    due = succeeded + failed + unstarted
    share = (due - late - unstarted) / due if scheduled and due else None
    return Counts(
        attempted=succeeded + failed,
        succeeded=succeeded,
        failed=failed,
        retries=sum(part.retries.total() for part in parts),
        on_time_share=share,
        on_time_rule_met=None if share is None else share >= ON_TIME_RULE and not fell_behind,
        late=late if scheduled else None,
        unstarted=unstarted if scheduled else None,
    )


def _inflated_percentiles(calls: OperationTally) -> dict[str, int]:
    """The percentiles of service time that would be clearly lower had no reply waited for the
    decoding of others, each with the least value that it could then have."""
    inflated, thin = {}, calls.service.thin_percentiles()
    for name, percent in PERCENTILES.items():
        if name not in thin:
            shown = calls.service.percentile(percent)
            least = calls.service_without_wait.percentile(percent)
            if shown - least > max(_INFLATED_BY_SHARE * shown, _INFLATED_BY_US):
                inflated[name] = least
    return inflated
