"""A matrix's `summary.csv`, charts and report."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from rowhop.matrix.execution import Done
from rowhop.matrix.plan import Matrix, Variant
from rowhop.report import charts, document, text
from rowhop.report.charts import Bars, Chart, Lines, Series
from rowhop.report.document import Document, Section, Table, Text
from rowhop.results import comparison
from rowhop.results.record import Record

Metric: TypeAlias = Callable[[Record], float | None]
Range: TypeAlias = tuple[float | None, float | None, float | None]
"""The median, the least and the most."""


def _percentile(name: str) -> Metric:
    return lambda run: run["service_us"][name] and run["service_us"][name] / 1000


_METRICS: dict[str, Metric] = {
    "throughput": lambda run: run["throughput_ops_s"],
    **{name: _percentile(name) for name in ("p50", "p95", "p99")},
}
_UNITS = {
    "throughput": "operations a second",
    "p95": "p95 service time, ms",
    "p99": "p99 service time, ms",
}
_COLUMNS = """workload status isolation clients duration_s throughput_ops_s attempted succeeded
    failed retries on_time_share"""


@dataclass(frozen=True)
class Summary:
    matrix: Matrix
    done: Done

    def write(self) -> None:
        folder = self.done.folder
        document.write_csv(self._csv_rows(), folder / "summary.csv")
        parts = {
            "Overview": self._overview(),
            "Scaling": self._scaling(),
            "One workload beside another": self._workloads_together(),
            "Each variant beside its baseline": self._beside_baselines(),
        }
        sections = [
            Section("Results", [*(Text(w, "warning") for w in self.warnings()), self.table()])
        ]
        for title, own in parts.items():
            if drawn := list(own):
                sections.append(Section(title, [charts.pictures(drawn, folder / "charts")]))
        subtitle = (
            "Medians of the complete runs of each variant. Lines and shades show their range."
        )
        page = Document(f"Matrix {self.matrix.path.stem}", subtitle, sections, self.notices())
        document.write_html(page, folder / "report.html")

    def table(self) -> Table:
        rows = []
        for variant in self.matrix.variants:
            rate, low, high = self._range(variant, "throughput")
            base = self._range(self.matrix.baseline_of(variant), "throughput")[0]
            times = [self._range(variant, name)[0] for name in ("p50", "p95", "p99")]
            rows.append(
                [
                    variant.name,
                    str(len(self._runs(variant))),
                    "no data" if rate is None else f"{rate:,.1f}",
                    "-" if rate is None else f"{low:,.0f} to {high:,.0f}",
                    f"{rate / base:.2f}" if rate and base else "-",
                    *("-" if ms is None else f"{ms:,.3f}" for ms in times),
                ]
            )
        heading = ["", "runs", "ops/s", "range", "to baseline", "p50 ms", "p95 ms", "p99 ms"]
        return Table(heading, rows)

    def warnings(self) -> list[str]:
        found = [
            f"{variant.name}, repeat {repeat}, failed and is in no median: {run['error']}"
            for variant, repeat, run in self.done.runs
            if run["status"] != "complete"
        ]
        found += [
            f"The repeats of {variant.name} differ in their data, SQL or settings."
            for variant in self.matrix.variants
            if len({repr(comparison.settings(run)) for run in self._runs(variant)}) > 1
        ]
        said: dict[str, list[str]] = {}
        for _, _, run in self.done.runs:
            for warning in run["warnings"]:
                said.setdefault("".join(c for c in warning if not c.isdigit()), []).append(warning)
        return found + [
            f"In {len(own)} of {len(self.done.runs)} runs: {own[0]}" for own in said.values()
        ]

    def notices(self) -> list[str]:
        return list({text.short_notice(run) for _, _, run in self.done.runs} - {""})

    def _runs(self, variant: Variant) -> list[Record]:
        return [r for v, _, r in self.done.runs if v is variant and r["status"] == "complete"]

    def _range(self, variant: Variant, metric: str, per: float | None = 1) -> Range:
        values = [v for run in self._runs(variant) if (v := _METRICS[metric](run)) is not None]
        if not values or not per:
            return None, None, None
        return statistics.median(values) / per, min(values) / per, max(values) / per

    def _relative(self, variant: Variant, metric: str) -> Range:
        base = self._range(self.matrix.baseline_of(variant), metric)[0]
        return self._range(variant, metric, base and base / 100)

    def _by_workload(self) -> dict[str, list[Variant]]:
        variants = self.matrix.variants
        return {v.workload: [o for o in variants if o.workload == v.workload] for v in variants}

    def _overview(self) -> Iterator[Chart]:
        for workload, variants in self._by_workload().items():
            for metric in ("throughput", "p95"):
                series = _series(metric, [self._range(variant, metric) for variant in variants])
                title, names = (
                    f"{text.WORKLOADS[workload]}: {metric}",
                    [_short(v) for v in variants],
                )
                yield Bars(f"overview-{workload}-{metric}", title, _UNITS[metric], names, [series])

    def _beside_baselines(self) -> Iterator[Chart]:
        for variant in self.matrix.variants:
            if (baseline := self.matrix.baseline_of(variant)) is not variant:
                series = [
                    _series(name, [self._relative(own, metric) for metric in _METRICS])
                    for name, own in (("baseline", baseline), ("this variant", variant))
                ]
                unit = f"% of {_short(baseline)}"
                yield Bars(f"variant-{variant.folder}", variant.name, unit, list(_METRICS), series)

    def _scaling(self) -> Iterator[Chart]:
        for workload, variants in self._by_workload().items():
            for number, axis in enumerate(variants[0].axes, start=1):
                if axis == "server" or any(
                    type(v.axes[axis]) not in (int, float) for v in variants
                ):
                    continue
                lines: dict[str, list[Variant]] = {}
                for variant in sorted(variants, key=lambda own: own.axes[axis]):
                    lines.setdefault(_short(variant, axis), []).append(variant)
                ticks = {v.axes[axis]: f"{v.axes[axis]:g}" for v in variants}
                for metric in ("throughput", "p99"):
                    series = [
                        _series(
                            name, [self._range(v, metric) for v in own], [v.axes[axis] for v in own]
                        )
                        for name, own in lines.items()
                    ]
                    title = f"{text.WORKLOADS[workload]}: {metric} by {axis}"
                    name = f"scaling-{workload}-{number}-{metric}"
                    yield Lines(
                        name, title, axis, _UNITS[metric], series, markers=True, x_ticks=ticks
                    )

    def _workloads_together(self) -> Iterator[Chart]:
        if len(workloads := self._by_workload()) < 2:
            return
        names = list(dict.fromkeys(map(_short, self.matrix.variants)))
        for metric in ("throughput", "p95"):
            series = []
            for workload, variants in workloads.items():
                own = {_short(variant): self._relative(variant, metric) for variant in variants}
                ranges = [own.get(name, (None, None, None)) for name in names]
                series.append(_series(text.WORKLOADS[workload], ranges))
            unit = "% of the workload's baseline"
            yield Bars(f"workloads-{metric}", f"Both workloads: {metric}", unit, names, series)

    def _csv_rows(self) -> Iterator[list[object]]:
        rows = [
            {
                "variant": variant.name,
                "repeat": repeat,
                **{f"vary_{axis}": value for axis, value in variant.axes.items()},
                **{column: run[column] for column in _COLUMNS.split()},
                **{f"service_{name}_us": value for name, value in run["service_us"].items()},
                **{f"response_{name}_us": v for name, v in (run["response_us"] or {}).items()},
                **run["cost"],
                **{
                    f"cache_{k}": v for k, v in (run.get("cache") or {}).items() if k != "served_by"
                },
                **{
                    f"served_by_{k}": v
                    for k, v in (run.get("cache") or {}).get("served_by", {}).items()
                },
                "run_id": run["run_id"],
                "folder": f"runs/{variant.folder}/{repeat}",
                "notice": text.short_notice(run),
            }
            for variant, repeat, run in self.done.runs
        ]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        yield [*columns]
        yield from ([row.get(column) for column in columns] for row in rows)


def _series(name: str, ranges: Sequence[Range], x: Sequence[float] = ()) -> Series:
    medians, least, most = zip(*ranges, strict=True)
    return Series(name, medians, x, least, most)


def _short(variant: Variant, without: str = "") -> str:
    """Its name among those of its workload."""
    words = [f"{k}={v}" for k, v in variant.axes.items() if k not in ("workload", without)]
    return " ".join([*words, *filter(None, [variant.switches])]) or "baseline"
