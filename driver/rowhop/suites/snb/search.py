"""Finds the highest rate that keeps SNB's on-time rule, by trials on freshly reset data."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import psycopg

from rowhop.config.models import HIGHEST_RATE, RunOptions
from rowhop.results import folders, stored
from rowhop.results import record as records
from rowhop.results.run import FORMAT_VERSION, Status
from rowhop.runner.execution import execute
from rowhop.runner.phases import RunProgress
from rowhop.suites.snb import search_report as report
from rowhop.suites.snb.benchmark import Snb
from rowhop.suites.snb.options import SnbOptions
from rowhop.suites.snb.results import SnbRun
from rowhop.suites.snb.search_report import Search, Trial
from rowhop.suites.snb.workload.pacing import StreamTooShortError
from rowhop_core.errors import RowhopError
from rowhop_core.options import Option

_STEP = 1.3


@dataclass(frozen=True)
class SearchRequest:
    start: Annotated[
        float | None,
        Option(
            "The first rate to try.", high=HIGHEST_RATE, default_text="from a run at full speed"
        ),
    ] = None
    precision: Annotated[
        float,
        Option(
            "Stop once a passing and a failing rate are within this many percent.",
            low=0.1,
            high=100,
        ),
    ] = 5.0
    trials: Annotated[int, Option("The most rates to try.", low=1, high=100)] = 12
    each_class: Annotated[bool, Option("Hold every class of operations to the rule.")] = False


def search(
    dsn: str,
    options: RunOptions,
    workload: SnbOptions,
    request: SearchRequest,
    progress: RunProgress,
) -> Search:
    """Steps up or down until one rate passes and one fails, then halves the gap."""
    folder = options.out or Path("results", records.new_run_id("search"))
    folders.check_folder(folder, ["report.html", "charts"])
    for name in ["full-speed", *(f"trial-{n}" for n in range(1, request.trials + 1))]:
        folders.check_run_folder(folder / name, options)
    bracket = _Bracket(request)

    def run(name: str, rate: float | None) -> SnbRun:
        paced = replace(workload, rate=rate, tcr=None)
        done = execute(Snb(), dsn, replace(options, out=folder / name), paced, progress)
        return done.as_a(SnbRun)

    status: Status
    try:
        bracket.narrow(run, progress)
        status, error = bracket.runs[-1].status, bracket.runs[-1].error
    except (KeyboardInterrupt, RowhopError, psycopg.Error) as cause:
        if not bracket.trials:
            raise
        status = "interrupted" if isinstance(cause, KeyboardInterrupt) else "failed"
        error = str(cause) or None
    if status == "complete" and not bracket.passing:
        status, error = "failed", "No trial was on time. Lower --start."
    best = next((trial for trial in reversed(bracket.trials) if trial.passed), None)
    result = Search(
        format_version=FORMAT_VERSION,
        status=status,
        error=error,
        folder=str(folder.resolve()),
        rate_ops_s=best.rate_ops_s if best else None,
        throughput_ops_s=best.throughput_ops_s if best else None,
        tcr=best.tcr if best else None,
        lowest_failing_ops_s=round(bracket.failing, 1) if bracket.failing < math.inf else None,
        limited_by=bracket.limited_by,
        each_class=request.each_class,
        duration_s=options.duration_s,
        trials=bracket.trials,
        warnings=(best or bracket.runs[-1]).warnings,
        notice=bracket.runs[-1].notice or "",
    )
    stored.write(result, folder / "search.json")
    report.write(result, folder)
    return result


class _Bracket:
    """The highest rate that passed, and the lowest that failed."""

    def __init__(self, request: SearchRequest) -> None:
        self._request = request
        self.runs: list[SnbRun] = []
        self.trials: list[Trial] = []
        self.passing, self.failing, self._ceiling = 0.0, math.inf, float(HIGHEST_RATE)

    @property
    def limited_by(self) -> str:
        if self._ceiling <= self.passing:
            return "stream"
        close = self.failing <= self.passing * (1 + self._request.precision / 100)
        return "latency" if close else "trials"

    def narrow(self, run: Callable[[str, float | None], SnbRun], progress: RunProgress) -> None:
        if not self._request.start:
            progress.note("A run at full speed gives the first rate.")
            self.runs.append(run("full-speed", None))
        while self.limited_by == "trials" and len(self.trials) < self._request.trials:
            if self.runs and self.runs[-1].status != "complete":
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
            if self.trials[-1].passed:
                self.passing = rate
            elif record.status == "complete":
                self.failing = rate

    def _next_rate(self) -> float:
        if not self.trials:
            return self._request.start or 0.9 * self.runs[0].throughput_ops_s
        if not self.passing:
            return min(self.failing / _STEP, 0.9 * self.trials[-1].throughput_ops_s)
        return min(math.sqrt(self.passing * self.failing), self.passing * _STEP)


def _trial(rate: float, run: SnbRun, *, each_class: bool) -> Trial:
    judged = [run, *(run.classes.values() if each_class else ())]
    on_time = all(counts.on_time_rule_met is not False for counts in judged)
    return Trial(
        rate_ops_s=round(rate, 1),
        tcr=run.snb.tcr,
        passed=run.status == "complete" and on_time,
        throughput_ops_s=run.throughput_ops_s,
        on_time_share=run.on_time_share,
        service_us=run.service_us,
        response_us=run.response_us,
        folder=run.folder,
        warnings=run.warnings,
    )
