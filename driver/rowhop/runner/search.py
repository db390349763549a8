"""Finds the highest rate that keeps SNB's on-time rule, by trials on freshly reset data."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path

from rowhop.config.models import HIGHEST_RATE, RunOptions, SnbOptions
from rowhop.report import search as report
from rowhop.results import record as records
from rowhop.results.record import Record
from rowhop.runner import snb
from rowhop.runner.phases import RunProgress
from rowhop.workloads.snb.pacing import StreamTooShortError
from rowhop_loader.errors import InputError

_STEP = 1.3


@dataclass(frozen=True)
class SearchRequest:
    start: float | None = None
    precision: float = 5.0
    trials: int = 12
    each_class: bool = False


def search(
    dsn: str,
    options: RunOptions,
    workload: SnbOptions,
    request: SearchRequest,
    progress: RunProgress,
) -> Record:
    """Steps up or down until one rate passes and one fails, then halves the gap."""
    folder = options.out or Path("results", records.new_run_id("search"))
    if (folder / "search.json").exists():
        raise InputError(f"{folder} already holds a search. Name another folder with --out.")
    records.check_folder(folder)
    trials: list[Record] = []
    passing, failing, ceiling = 0.0, math.inf, float(HIGHEST_RATE)

    def run(name: str, rate: float | None) -> Record:
        own = replace(options, out=folder / name)
        return snb.run(dsn, own, replace(workload, rate=rate, tcr=None), progress)

    last, rate = None, request.start or 0.0
    if not rate:
        progress.note("A run at full speed gives the first rate.")
        last = run("full-speed", None)
        rate = 0.9 * last["throughput_ops_s"]
    limited_by = "trials"
    while len(trials) < request.trials and (last is None or last["status"] == "complete"):
        rate = min(rate, ceiling)
        progress.note(f"Trial {len(trials) + 1}: {rate:,.0f} ops/s.")
        try:
            last = run(f"trial-{len(trials) + 1}", rate)
        except StreamTooShortError as error:
            ceiling = 0.99 * min(rate, error.highest_rate)
        else:
            trials.append(_trial(rate, last, each_class=request.each_class))
            if trials[-1]["passed"]:
                passing = rate
            elif last["status"] == "complete":
                failing = rate
        if failing <= passing * (1 + request.precision / 100) or ceiling <= passing:
            limited_by = "stream" if ceiling <= passing else "latency"
            break
        if trials:
            gap = math.sqrt(passing * failing) if failing < math.inf else passing * _STEP
            rate = gap if passing else failing / _STEP ** len(trials)
    assert last is not None
    status = last["status"] if last["status"] != "complete" or passing else "failed"
    best = next((own for own in reversed(trials) if own["passed"]), {})
    found = {
        "format_version": records.FORMAT_VERSION,
        "status": status,
        "error": last["error"] or (None if passing else "No trial was on time. Lower --start."),
        "folder": str(folder.resolve()),
        "rate_ops_s": best.get("rate_ops_s"),
        "throughput_ops_s": best.get("throughput_ops_s"),
        "tcr": best.get("tcr"),
        "lowest_failing_ops_s": round(failing, 1) if failing < math.inf else None,
        "limited_by": limited_by,
        "each_class": request.each_class,
        "duration_s": options.duration_s,
        "trials": trials,
        "warnings": best.get("warnings", last["warnings"]),
        "notice": last["notice"],
    }
    (folder / "search.json").write_text(json.dumps(found, indent=2) + "\n", "utf-8")
    report.write(found, folder)
    return found


def _trial(rate: float, run: Record, *, each_class: bool) -> Record:
    judged = [run, *(run["classes"].values() if each_class else ())]
    on_time = all(own["on_time_rule_met"] is not False for own in judged)
    kept = ("throughput_ops_s", "on_time_share", "service_us", "response_us", "folder", "warnings")
    return {
        "rate_ops_s": round(rate, 1),
        "tcr": run["snb"]["tcr"],
        "passed": run["status"] == "complete" and on_time,
        **{key: run[key] for key in kept},
    }
