"""A run's status, and the warnings that its figures call for."""

from rowhop.config.models import RunOptions
from rowhop.engine.coordinator import Outcome
from rowhop.report.text import TITLES
from rowhop.results.run import Measurements, Server, Status
from rowhop.results.tally import Tally

_SATURATED = 0.8
_LONG_OVERRUN_S = 1


def failures(measured: Measurements) -> str:
    name, calls = next((name, calls) for name, calls in measured.operations.items() if calls.failed)
    return f"Failed operations: {measured.failed:,}, such as {name}: {calls.first_error}"


def verdict(
    outcome: Outcome, measured: Measurements, *, tolerant: bool
) -> tuple[Status, str | None]:
    if outcome.interrupted:
        return "interrupted", outcome.error
    if outcome.error:
        return "failed", outcome.error
    if measured.failed and not (tolerant and measured.succeeded):
        return "failed", failures(measured)
    if not measured.attempted:
        return "failed", "No operation fell within the run. Raise the rate or the duration."
    return "complete", None


def warmup_warnings(
    warm: Outcome, tally: Tally, options: RunOptions, *, counted: bool
) -> list[str]:
    warnings = []
    if warm.error or warm.interrupted:
        warnings.append("The run ended during the warm-up, so nothing was measured.")
    elif not counted and warm.duration_s + warm.overrun_s < 0.99 * options.warmup_s:
        warnings.append(
            f"The warm-up ended after {warm.duration_s:.1f} s of {options.warmup_s:g}, having "
            "used its share of the update stream."
        )
    if failed := sum(calls.failures.total() for calls in tally.operations.values()):
        warnings.append(f"{failed:,} operations failed during the warm-up; they are in no total.")
    return warnings


def schedule_warnings(measured: Measurements) -> list[str]:
    warnings = []
    if measured.fell_behind and measured.offered_ops_s:
        offered = measured.offered_ops_s * measured.duration_s
        warnings.append(
            f"The run fell behind: it attempted {measured.attempted / offered:.0%} of the "
            "operations that it was offered."
        )
    missed = [name for name, counts in measured.classes.items() if counts.on_time_rule_met is False]
    if missed and measured.on_time_rule_met:
        warnings.append(
            "The on-time rule is met only when all operations are pooled. It is missed by: "
            f"{', '.join(missed).replace('_', ' ')}."
        )
    if measured.unstarted:
        warnings.append(
            f"{measured.unstarted:,} scheduled operations were overdue and had not started "
            "when the run ended. They count as late, but are in no latency figure."
        )
    return warnings


def shift_warnings(measured: Measurements) -> list[str]:
    if not (shift := measured.shift):
        return []
    start_s, end_s, level, other = shift.start_s, shift.end_s, shift.ops_s, shift.other_ops_s
    change = f" ({level / other - 1:+.0%})" if other else ""
    if end_s < int(measured.duration_s):
        what = (
            f"it was {level:,.0f} ops/s{change} from second {start_s} to {end_s}, and "
            f"{other:,.0f} at other times"
        )
    else:
        moved = "rose" if level > other else "fell"
        what = f"it {moved} from {other:,.0f} to {level:,.0f} ops/s{change} after {start_s} s"
    warming = level > other and start_s <= measured.duration_s / 2
    return [
        f"The throughput was not steady: {what}. The run's figures mix both states."
        + (" It may still have been warming up: raise --warmup." if warming else "")
    ]


def decode_warnings(measured: Measurements) -> list[str]:
    inflated = [
        (least / shown, shown / 1000, name, percentile)
        for name, calls in measured.operations.items()
        for percentile, least in (calls.inflated_percentiles or {}).items()
        if (shown := calls.service_us[percentile])
    ]
    if not inflated:
        return []
    share, shown_ms, name, percentile = min(inflated)
    others = len(inflated) - 1
    more = f" It also affects {others} other percentile(s)." if others else ""
    return [
        f"Replies waited while the driver decoded those of other clients. Without that, the "
        f"service {TITLES.get(percentile, percentile)} of {name} could be {share * shown_ms:,.3f} "
        f"ms, not {shown_ms:,.3f}.{more} Raise --processes, so that fewer clients share one."
    ]


def driver_warnings(outcome: Outcome, options: RunOptions, server: Server) -> list[str]:
    warnings = []
    if outcome.exhausted and outcome.duration_s < 0.99 * options.duration_s:
        warnings.append(
            f"The update stream ran out, so the run ended early, after {outcome.duration_s:.1f} s. "
            "The figures cover that time."
        )
    if outcome.overrun_s >= _LONG_OVERRUN_S:
        warnings.append(
            f"The last client finished {outcome.overrun_s:.1f} s after the measuring window. Every "
            "call keeps its full latency, and the throughput is that of the window."
        )
    busiest = max(outcome.worker_cpu_s, default=0.0)
    if busiest > _SATURATED * outcome.duration_s > 0:
        warnings.append(
            f"A driver process was busy {min(1, busiest / outcome.duration_s):.0%} of the time, "
            "so the driver may have limited the result. Raise --processes."
        )
    if off := server.durability_off:
        warnings.append(f"Durability is off on the server ({', '.join(off)}), so writes look fast.")
    if server.is_neon:
        warnings.append(
            "The server is Neon, where fsync does not say whether commits last. Its own storage "
            "keeps them, which the kit cannot check."
        )
    return warnings
