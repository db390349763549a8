"""Finds the highest rate that keeps SNB's on-time rule, by trials on freshly reset data."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import psycopg

from rowhop.config.models import HIGHEST_RATE, RunOptions, SnbOptions
from rowhop.results import folders
from rowhop.results import record as records
from rowhop.results.record import Record
from rowhop.results.run import FORMAT_VERSION
from rowhop.runner.phases import RunProgress
from rowhop.suites.snb import benchmark as snb
from rowhop.suites.snb import search_report as report
from rowhop.suites.snb.workload.pacing import StreamTooShortError
from rowhop_core.errors import RowhopError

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
    folders.check_folder(folder, ["report.html", "charts"])
    for name in ["full-speed", *(f"trial-{n}" for n in range(1, request.trials + 1))]:
        folders.check_run_folder(folder / name, options)
    bracket = _Bracket(request)

    def run(name: str, rate: float | None) -> Record:
        own = replace(options, out=folder / name)
        return snb.run(dsn, own, replace(workload, rate=rate, tcr=None), progress)

    try:
        bracket.narrow(run, progress)
        ending = {key: bracket.runs[-1][key] for key in ("status", "error")}
    except (KeyboardInterrupt, RowhopError, psycopg.Error) as error:
        if not bracket.trials:
            raise
        stopped = isinstance(error, KeyboardInterrupt)
        ending = {"status": "interrupted" if stopped else "failed", "error": str(error) or None}
    if ending["status"] == "complete" and not bracket.passing:
        ending = {"status": "failed", "error": "No trial was on time. Lower --start."}
    best = next((own for own in reversed(bracket.trials) if own["passed"]), {})
    found = {
        "format_version": FORMAT_VERSION,
        **ending,
        "folder": str(folder.resolve()),
        **{key: best.get(key) for key in ("rate_ops_s", "throughput_ops_s", "tcr")},
        "lowest_failing_ops_s": round(bracket.failing, 1) if bracket.failing < math.inf else None,
        "limited_by": bracket.limited_by,
        "each_class": request.each_class,
        "duration_s": options.duration_s,
        "trials": bracket.trials,
        "warnings": best.get("warnings", bracket.runs[-1]["warnings"]),
        "notice": bracket.runs[-1]["notice"],
    }
    (folder / "search.json").write_text(json.dumps(found, indent=2) + "\n", "utf-8")
    report.write(found, folder)
    return found


class _Bracket:
    """The highest rate that passed, and the lowest that failed."""

    def __init__(self, request: SearchRequest) -> None:
        self._request = request
        self.runs: list[Record] = []
        self.trials: list[Record] = []
        self.passing, self.failing, self._ceiling = 0.0, math.inf, float(HIGHEST_RATE)

    @property
    def limited_by(self) -> str:
        if self._ceiling <= self.passing:
            return "stream"
        close = self.failing <= self.passing * (1 + self._request.precision / 100)
        return "latency" if close else "trials"

    def narrow(self, run: Callable[[str, float | None], Record], progress: RunProgress) -> None:
        if not self._request.start:
            progress.note("A run at full speed gives the first rate.")
            self.runs.append(run("full-speed", None))
        while self.limited_by == "trials" and len(self.trials) < self._request.trials:
            if self.runs and self.runs[-1]["status"] != "complete":
                return
            rate, number = min(self._next_rate(), self._ceiling), len(self.trials) + 1
            progress.note(f"Trial {number}: {rate:,.0f} ops/s.")
            try:
                self.runs.append(record := run(f"trial-{number}", rate))
            except StreamTooShortError as error:
                if not error.highest_rate:
                    raise
                self._ceiling = 0.99 * min(rate, error.highest_rate)
                continue
            self.trials.append(_trial(rate, record, each_class=self._request.each_class))
            if self.trials[-1]["passed"]:
                self.passing = rate
            elif record["status"] == "complete":
                self.failing = rate

    def _next_rate(self) -> float:
        if not self.trials:
            return self._request.start or 0.9 * float(self.runs[0]["throughput_ops_s"])
        if not self.passing:
            return min(self.failing / _STEP, 0.9 * float(self.trials[-1]["throughput_ops_s"]))
        return min(math.sqrt(self.passing * self.failing), self.passing * _STEP)


def _trial(rate: float, run: Record, *, each_class: bool) -> Record:
    judged = [run, *(run["classes"].values() if each_class else ())]
    on_time = all(own["on_time_rule_met"] is not False for own in judged)
    kept = ("throughput_ops_s", "on_time_share", "service_us", "response_us", "folder", "warnings")
    return {
        "rate_ops_s": round(rate, 1),
        "tcr": run["snb"]["tcr"],
        "passed": run["status"] == "complete" and on_time and not run["fell_behind"],
        **{key: run[key] for key in kept},
    }
