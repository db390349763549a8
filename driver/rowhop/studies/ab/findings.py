"""What `rowhop ab` found, in words and as JSON."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict

from rowhop.report import comparison as report
from rowhop.report import moved
from rowhop.results.comparison import Change
from rowhop.results.gate import Outcome
from rowhop.studies.ab import keys
from rowhop.studies.ab.blocks import OPERATIONS_RISK, THROUGHPUT_RISK
from rowhop.studies.ab.study import AbRequest, Findings
from rowhop.suites import registry

FORMAT_VERSION = 1
_UNKNOWN = {"change": None, "interval": None, "verdict": "too few calls"}


def as_json(result: Findings, outcome: Outcome | None) -> dict[str, object]:
    compared = result.comparison
    medians = compared.medians if compared else {}
    return {
        "format_version": FORMAT_VERSION,
        "status": result.status,
        "folder": str(result.folder.resolve()),
        "measured_s": round(result.measured_s, 3),
        "pairs": result.pairs,
        "throughput": _change(compared.throughput, result) if compared else _UNKNOWN,
        "operations": {name: _change(change, result) for name, change in medians.items()},
        "regressions": outcome.regressions if outcome else [],
        "failed": bool(outcome and outcome.failed),
        "moved": [moved.as_json(one) for one in moved.ranked(compared)] if compared else [],
        "differences": compared.differences if compared else {},
        "background": result.background and result.background.during_the_other,
        "whole_runs_advised": bool(result.background and result.background.whole_runs_advised),
        "advice": list(result.advice),
        "warnings": [*troubles(result), *(compared.warnings if compared else ())],
        "comparison": compared and outcome and report.as_json(compared, outcome),
        "runs": [
            {key: getattr(run, key) for key in ("label", "run_id", "folder", "status")}
            for run in result.runs
        ],
        "notice": result.runs[0].notice if result.runs else None,
    }


def troubles(result: Findings) -> Iterator[str]:
    if result.status == "interrupted":
        kept = f"; what was measured is in {result.folder}" if result.measured_s else ""
        yield f"Interrupted after {result.measured_s:.1f} measured seconds{kept}."
    elif any(run.ended_early for run in result.runs):
        yield (
            f"The update stream ran out after {result.measured_s:.0f} measured seconds. For a "
            "longer comparison, load more data."
        )
    yield from (f"{run.label} failed: {run.error}" for run in result.runs if run.status == "failed")


def method(result: Findings) -> str:
    if result.pairs is None:
        return report.LEGEND
    kinds = {(run.options["seed"], *run.operations) for run in result.runs}
    requests = "the same requests" if len(kinds) == 1 else "different requests"
    return (
        f"The sides had {requests}, in {result.pairs:,} pairs of slices in random order, "
        f"for {result.measured_s:.0f} s in all. Times are medians of service time, in ms. Chance "
        f"puts the throughput outside its interval in about {THROUGHPUT_RISK:.0%} of comparisons, "
        f"and any of the operations outside theirs in {OPERATIONS_RISK:.0%}."
    )


def command(request: AbRequest, *, named: bool) -> str:
    """It repeats the comparison. What may hold a password is left for the reader to fill in."""
    words = ["rowhop", "ab", request.workload]
    for flag, pairs in (("--both", request.both), ("-a", request.a), ("-b", request.b)):
        for pair in pairs:
            words += [flag, keys.shown(registry.find(request.workload), pair)]
    if request.duration_s != AbRequest.duration_s:
        words += ["--duration", f"{request.duration_s:g}"]
    if request.whole_runs:
        words += ["--whole-runs", str(request.whole_runs)]
    if request.fail_over is not None:
        words += ["--fail-over", f"{request.fail_over:g}"]
    return shlex.join(
        [*words, *(["--strict"] if request.strict else []), *(["--dsn", "…"] if named else [])]
    )


def _change(change: Change, result: Findings) -> dict[str, object]:
    known = {key: asdict(change)[key] for key in (*_UNKNOWN, "before", "after")}
    return known | {"settled_by_duration_s": result.settling_s.get(change.name)}
