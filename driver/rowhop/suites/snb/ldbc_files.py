"""The files that LDBC's official driver writes after a run, for tools that read those."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from rowhop.results.latency import Integers, Latency
from rowhop.results.tally import Interval
from rowhop.suites.snb.notice import NOT_LDBC_RESULTS
from rowhop.suites.snb.official import CLASSES, TIME_UNITS

Times = TypeVar("Times", int, Integers)

_LATE_MS = 1000
_PERCENTILES = ("25", "50", "75", "90", "95", "99", "99.9")


@dataclass
class _Delays:
    count: int = 0
    total: int = 0
    late: int = 0
    least: int = 2**63
    most: int = 0

    def add(self, delays_ms: Integers) -> None:
        self.count += len(delays_ms)
        self.total += int(delays_ms.sum())
        self.late += int((delays_ms > _LATE_MS).sum())
        self.least = min(self.least, int(delays_ms.min()))
        self.most = max(self.most, int(delays_ms.max()))

    def figures(self) -> dict[str, int]:
        return {
            "excessive_delay_count": self.late,
            "min_delay_as_milli": self.least,
            "max_delay_as_milli": self.most,
            "mean_delay_as_milli": round(self.total / self.count),
        }


def file_names(name: str) -> list[str]:
    """The log and the two summaries, for the official driver's `name`."""
    return [f"{name}-{end}" for end in ("results_log.csv", "results.json", "validation.json")]


class LdbcFiles:
    """Writes the files. Like that driver's, they cover only operations that ran and succeeded."""

    def __init__(self, folder: Path, name: str, unit: str) -> None:
        log_name, self._results_name, self._lateness_name = file_names(name)
        self._log, self._unit = folder / log_name, unit
        self._latencies = defaultdict[str, Latency](Latency)
        self._delays = defaultdict[str, _Delays](_Delays)
        self._all_delays = _Delays()
        self._span_ms: tuple[int, int] | None = None
        self._begun = False

    def record(self, interval: Interval) -> None:
        due_ms, sent_ms = (
            (interval.epoch_offset_ns + times) // 10**6
            for times in (interval.due_ns, interval.sent_ns)
        )
        names = np.array([CLASSES[name] for name in interval.names])[interval.operation]
        columns = [names, due_ms, sent_ms, self._in_unit(interval.service_us)]
        columns += [interval.rows, interval.stamp]
        order = np.argsort(interval.sent_ns + interval.service_us * 1000)
        with self._log.open("a" if self._begun else "w") as log:
            if not self._begun:
                log.write(
                    "operation_type|scheduled_start_time|actual_start_time|"
                    f"execution_duration_{self._unit}|result_code|original_start_time\n"
                )
                self._begun = True
            rows = zip(*(column[order].tolist() for column in columns), strict=True)
            log.writelines("|".join(map(str, row)) + "\n" for row in rows)
        if not len(order):
            return
        last_ms = int((sent_ms + interval.service_us // 1000).max())
        first_ms = min(int(sent_ms.min()), self._span_ms[0] if self._span_ms else last_ms)
        self._span_ms = first_ms, last_ms
        self._all_delays.add(sent_ms - due_ms)
        for name in np.unique(names).tolist():
            of_name = names == name
            self._latencies[name].record(interval.service_us[of_name])
            self._delays[name].add((sent_ms - due_ms)[of_name])

    def files(self, *, scheduled: bool) -> dict[str, str]:
        """The two summaries by name, if anything was recorded."""
        summaries = {self._results_name: self._results(*self._span_ms)} if self._span_ms else {}
        if summaries and scheduled:
            summaries[self._lateness_name] = self._lateness()
        return {name: json.dumps(summary, indent=2) + "\n" for name, summary in summaries.items()}

    def _in_unit(self, microseconds: Times) -> Times:
        return microseconds * 1000 // TIME_UNITS[self._unit]

    def _results(self, first_ms: int, last_ms: int) -> dict[str, object]:
        count, scale = self._all_delays.count, 1000 / TIME_UNITS[self._unit]
        metrics = []
        for name, latency in sorted(self._latencies.items()):
            stats, counted = latency.stats(), {"unit": self._unit, "count": latency.count}
            times = {
                "mean": (stats["mean"] or 0) * scale,
                **{edge: self._in_unit(int(stats[edge] or 0)) for edge in ("min", "max")},
                **{
                    f"{p}th_percentile": self._in_unit(latency.percentile(p) or 0)
                    for p in _PERCENTILES
                },
                "std_dev": (latency.deviation() or 0) * scale,
            }
            metrics.append(
                {"name": name, **counted, "run_time": {"name": "Runtime", **counted, **times}}
            )
        return {
            "all_metrics": metrics,
            "format_version": 3,
            "unit": self._unit,
            "start_time": self._in_unit(first_ms * 1000),
            "latest_finish_time": self._in_unit(last_ms * 1000),
            "total_duration": self._in_unit((last_ms - first_ms) * 1000),
            "total_count": count,
            "throughput": count * 1000 / max(1, last_ms - first_ms),
            "notice": NOT_LDBC_RESULTS,
        }

    def _lateness(self) -> dict[str, object]:
        overall = self._all_delays.figures()
        by_type = {name: delays.figures() for name, delays in self._delays.items()}
        return {
            "excessive_delay_threshold_as_milli": _LATE_MS,
            **overall,
            **{f"{key}_per_type": {n: by_type[n][key] for n in by_type} for key in overall},
        }
