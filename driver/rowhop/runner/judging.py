"""A run's status, and the warnings that its figures call for."""

import math
from typing import Any

from rowhop.config.models import RunOptions
from rowhop.engine.coordinator import Outcome
from rowhop.results.record import Record
from rowhop.results.tally import Tally
from rowhop.server import telemetry

_SATURATED = 0.8


def failures(measured: Record) -> str:
    name, own = next((name, own) for name, own in measured["operations"].items() if own["failed"])
    return f"Failed operations: {measured['failed']:,}, such as {name}: {own['first_error']}"


def verdict(outcome: Outcome, measured: Record, *, tolerant: bool) -> tuple[str, str | None]:
    if outcome.interrupted:
        return "interrupted", outcome.error
    if outcome.error:
        return "failed", outcome.error
    if measured["failed"] and not (tolerant and measured["succeeded"]):
        return "failed", failures(measured)
    if not measured["attempted"]:
        return "failed", "No operation fell within the run. Raise the rate or the duration."
    return "complete", None


def warmup_warnings(
    warm: Outcome, tally: Tally, options: RunOptions, *, counted: bool
) -> list[str]:
    warnings = []
    if warm.error or warm.interrupted:
        warnings.append("The run ended during the warm-up, so nothing was measured.")
    elif not counted and warm.duration_s < 0.99 * options.warmup_s:
        warnings.append(
            f"The warm-up ended after {warm.duration_s:.1f} s of {options.warmup_s:g}, having "
            "used its share of the update stream."
        )
    if failed := sum(own.failures.total() for own in tally.operations.values()):
        warnings.append(f"{failed:,} operations failed during the warm-up; they are in no total.")
    return warnings


def fell_behind(measured: Record, offered_ops_s: float | None) -> bool:
    """A short run can, and yet have nothing a second late."""
    offered = (offered_ops_s or 0) * measured["duration_s"]
    # Chance alone moves a short run's count, the more so where operations come in walks.
    return bool(measured["attempted"] < 0.95 * offered - 10 * math.sqrt(offered))


def schedule_warnings(measured: Record, offered_ops_s: float | None) -> list[str]:
    warnings = []
    if offered_ops_s and fell_behind(measured, offered_ops_s):
        offered = offered_ops_s * measured["duration_s"]
        warnings.append(
            f"The run fell behind: it attempted {measured['attempted'] / offered:.0%} of the "
            "operations that it was offered."
        )
    missed = [name for name, own in measured["classes"].items() if own["on_time_rule_met"] is False]
    if missed and measured["on_time_rule_met"]:
        warnings.append(
            "The on-time rule is met only when all operations are pooled. It is missed by: "
            f"{', '.join(missed).replace('_', ' ')}."
        )
    if measured["unstarted"]:
        warnings.append(
            f"{measured['unstarted']:,} scheduled operations were overdue and had not started "
            "when the run ended. They count as late, but are in no latency figure."
        )
    return warnings


def driver_warnings(outcome: Outcome, options: RunOptions, server: dict[str, Any]) -> list[str]:
    warnings = []
    if outcome.exhausted and outcome.duration_s < 0.99 * options.duration_s:
        warnings.append(
            f"The update stream ran out, so the run ended early, after {outcome.duration_s:.1f} s. "
            "The figures cover that time."
        )
    busiest = max(outcome.worker_cpu_s, default=0.0)
    if busiest > _SATURATED * outcome.duration_s > 0:
        warnings.append(
            f"A driver process was busy {busiest / outcome.duration_s:.0%} of the time, so the "
            "driver may have limited the result. Raise --processes."
        )
    if off := telemetry.durability_off(server):
        warnings.append(f"Durability is off on the server ({', '.join(off)}), so writes look fast.")
    return warnings
