"""The fields of a run's record that come from its samples."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict

from rowhop.results import steadiness
from rowhop.results.latency import PERCENTILES
from rowhop.results.record import FORMAT_VERSION, ON_TIME_RULE, Record
from rowhop.results.samples import LAGGED
from rowhop.results.tally import OperationTally, Tally

_INFLATED_BY_SHARE, _INFLATED_BY_US = 0.2, 200


def curves(tally: Tally) -> Record:
    """For `curves.json`: percentile curves of all operations together, and of each."""
    parts: dict[str, Tally | OperationTally] = {"all": tally, **tally.operations}
    return {
        "format_version": FORMAT_VERSION,
        "service_us": {name: own.service.curve() for name, own in parts.items()},
        "response_us": {name: own.response.curve() for name, own in parts.items()},
    }


def summarise(
    tally: Tally, categories: Mapping[str, str], offered_ops_s: float | None = None
) -> Record:
    """`categories` gives each operation's class."""
    operations, window = tally.operations, tally.window
    attempted = sum(own.service.count + own.failures.total() for own in operations.values())
    behind = _fell_behind(attempted, (offered_ops_s or 0) * window.length_s)
    totals = _counts(operations.values(), scheduled=tally.scheduled, fell_behind=behind)
    classes = {
        category: _counts(
            [own for name, own in operations.items() if categories[name] == category],
            scheduled=tally.scheduled,
            fell_behind=behind,
        )
        for category in dict.fromkeys(categories.values())
    }
    steady, shift = steadiness.judge(window.each_second)
    return {
        "duration_s": round(window.length_s, 6),
        "throughput_ops_s": round(window.throughput_ops_s, 3),
        "offered_ops_s": offered_ops_s,
        "fell_behind": behind,
        "steady": steady,
        "shift": shift and asdict(shift),
        "mean_in_flight": round(window.mean_in_flight, 3),
        **totals,
        "service_us": tally.service.stats(),
        "response_us": tally.response.stats() if tally.scheduled else None,
        "start_delay_us": tally.start_delay.stats() if tally.scheduled else None,
        "decode_wait_us": tally.decode_wait.stats(),
        "failures_by_sqlstate": dict(sum((o.failures for o in operations.values()), Counter())),
        "retries_by_sqlstate": dict(sum((o.retries for o in operations.values()), Counter())),
        "lag_misses": sum(own.retries[LAGGED] for own in operations.values()),
        "classes": classes,
        "operations": {
            name: {"class": categories[name], **_operation(own, scheduled=tally.scheduled)}
            for name, own in operations.items()
        },
    }


def _fell_behind(attempted: int, offered: float) -> bool:
    """A short run can fall behind its rate before any operation is a full second late."""
    # Chance alone moves a short run's count, the more so where operations come in walks.
    return attempted < 0.95 * offered - 10 * math.sqrt(offered)


def _counts(operations: Iterable[OperationTally], *, scheduled: bool, fell_behind: bool) -> Record:
    parts = list(operations)
    succeeded = sum(part.service.count for part in parts)
    failed = sum(part.failures.total() for part in parts)
    late = sum(part.late for part in parts)
    unstarted = sum(part.unstarted for part in parts)
    # What never started counts as late, or an overloaded run would look punctual.
    due = succeeded + failed + unstarted
    share = (due - late - unstarted) / due if scheduled and due else None
    return {
        "attempted": succeeded + failed,
        "succeeded": succeeded,
        "failed": failed,
        "retries": sum(part.retries.total() for part in parts),
        "on_time_share": share,
        "on_time_rule_met": None if share is None else share >= ON_TIME_RULE and not fell_behind,
        "late": late if scheduled else None,
        "unstarted": unstarted if scheduled else None,
    }


def _operation(own: OperationTally, *, scheduled: bool) -> Record:
    return {
        **own.service.summary(),
        "failed": own.failures.total(),
        "retries": own.retries.total(),
        "response_us": own.response.stats() if scheduled else None,
        "decode_wait_us": own.decode_wait.stats(),
        "inflated_percentiles": _inflated_percentiles(own),
        "service_deviation_us": own.service.deviation(),
        "lag_misses": own.retries[LAGGED],
        "rows": own.rows,
        "thin_percentiles": own.service.thin_percentiles(),
        "beyond_range": max(own.service.beyond_range, own.response.beyond_range),
        "late": own.late if scheduled else None,
        "unstarted": own.unstarted if scheduled else None,
        "first_error": own.first_error,
    }


def _inflated_percentiles(own: OperationTally) -> dict[str, int]:
    """The percentiles of service time that would be clearly lower had no reply waited for the
    decoding of others, each with the least value that it could then have."""
    inflated, thin = {}, own.service.thin_percentiles()
    for name, percent in PERCENTILES.items():
        if name not in thin:
            shown, least = (t.percentile(percent) for t in (own.service, own.service_without_wait))
            if shown - least > max(_INFLATED_BY_SHARE * shown, _INFLATED_BY_US):
                inflated[name] = least
    return inflated
