"""A matrix's `summary.csv`, charts and report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import geometric_mean
from typing import TypeAlias

from rowhop.report import charts, document, text, warnings
from rowhop.report import comparison as comparison_report
from rowhop.report.charts import Bars, Chart, Lines, Series
from rowhop.report.document import Block, Document, Folded, Section, Table, Text
from rowhop.results import comparison, gate, settings
from rowhop.results.comparison import OVERALL_PERCENTILES, THROUGHPUT, Change, Comparison, Side
from rowhop.results.run import Run
from rowhop.studies.matrix.execution import Done
from rowhop.studies.matrix.plan import Matrix, Variant

Range: TypeAlias = tuple[float | None, float | None, float | None]
"""A figure, and the two ends of its interval."""

_NO_DATA: Range = (None, None, None)
_SUBTITLE = (
    "Geometric means of the complete runs of each variant. Lines and shades show the interval of "
    "a variant's change from its baseline, as `rowhop compare` gives it."
)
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
        shown = [Text(warning, "warning") for warning in self.warnings()]
        sections = [
            Section("Results", [*shown, self.table(), warnings.folded(self._said(notes=True))])
        ]
        for title, drawn in self.charts_by_section().items():
            if drawn:
                sections.append(Section(title, [charts.pictures(drawn, folder / "charts")]))
        if blocks := list(self._comparison_tables()):
            sections.append(Section("Every figure", [Text(comparison_report.LEGEND), *blocks]))
        page = Document(f"Matrix {self.matrix.path.stem}", _SUBTITLE, sections, self.notices())
        document.write_html(page, folder / "report.html")

    def charts_by_section(self) -> dict[str, list[Chart]]:
        return {
            "Overview": list(self._overview()),
            "Scaling": list(self._scaling()),
            "One workload beside another": list(self._workloads_together()),
            "Each variant beside its baseline": list(self._beside_baselines()),
        }

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """By variant, against its baseline, where both have a complete run."""
        compared = {}
        for variant in self.matrix.variants:
            baseline = self.matrix.baseline_of(variant)
            if baseline is not variant and self._runs(baseline) and self._runs(variant):
                sides = (Side(each.name, self._runs(each)) for each in (baseline, variant))
                compared[variant.name] = comparison.compare(*sides)
        return compared

    def table(self) -> Table:
        rows = []
        for variant in self.matrix.variants:
            rates = [run.throughput_ops_s for run in self._runs(variant)]
            rate, change = self._mean(variant, THROUGHPUT), self._change(variant, THROUGHPUT)
            beside = ["1.00" if rate and self._is_baseline(variant) else "-", "-", "-"]
            if change and change.change is not None:
                ratio = f"{1 + change.change:.2f}"
                beside = [
                    ratio,
                    comparison_report.interval(change),
                    comparison_report.verdict(change),
                ]
            times = [self._mean(variant, name) for name in OVERALL_PERCENTILES]
            rows.append(
                [
                    variant.name,
                    str(len(rates)),
                    "no data" if rate is None else f"{rate:,.1f}",
                    f"{min(rates):,.0f} to {max(rates):,.0f}" if rates else "-",
                    *beside,
                    *("-" if ms is None else f"{ms:,.3f}" for ms in times),
                ]
            )
        heading = ["", "runs", "ops/s", "range", "to baseline", "interval", "verdict"]
        return Table(
            [*heading, *(f"{name} ms" for name in OVERALL_PERCENTILES)],
            rows,
            main_columns=["ops/s", "to baseline", "verdict"],
        )

    def warnings(self) -> list[str]:
        every = [
            f"{variant.name}, repeat {repeat}, failed and is in no figure: {run.error}"
            for variant, repeat, run in self.done.runs
            if run.status != "complete"
        ]
        every += [
            f"The repeats of {variant.name} differ in their data, SQL or settings."
            for variant in self.matrix.variants
            if settings.differences_among(self._runs(variant))
        ]
        every += [
            f"{name} was late where its baseline was not."
            for name, compared in self.comparisons.items()
            if compared.on_time and compared.on_time.verdict == "slower"
        ]
        return every + self._said(notes=False)

    def _said(self, *, notes: bool) -> list[str]:
        runs = [run for _, _, run in self.done.runs]
        return [
            f"In {len(alike)} of {len(runs)} runs: {alike[0][1]}"
            for alike in warnings.alike(runs, notes=notes)
        ]

    def notices(self) -> list[str]:
        return list({text.short_notice(run.notice) for _, _, run in self.done.runs} - {""})

    def _runs(self, variant: Variant) -> list[Run]:
        return [r for v, _, r in self.done.runs if v is variant and r.status == "complete"]

    def _title(self, workload: str) -> str:
        runs = (run for _, _, run in self.done.runs if run.workload == workload)
        return next((run.workload_title for run in runs), workload)

    def _is_baseline(self, variant: Variant) -> bool:
        return self.matrix.baseline_of(variant) is variant

    def _mean(self, variant: Variant, metric: str) -> float | None:
        """Of throughput, or of a percentile of all operations in ms."""
        values = [
            run.throughput_ops_s if metric == THROUGHPUT else (run.service_us[metric] or 0) / 1000
            for run in self._runs(variant)
        ]
        return geometric_mean(values) if values and all(values) else None

    def _change(self, variant: Variant, metric: str) -> Change | None:
        if not (compared := self.comparisons.get(variant.name)):
            return None
        if metric == THROUGHPUT:
            return compared.throughput
        return next(change for change in compared.overall if change.figure == metric)

    def _range(self, variant: Variant, metric: str) -> Range:
        mean = self._mean(variant, metric)
        percent, low, high = _percent_of_baseline(self._change(variant, metric))
        if mean and percent and low is not None and high is not None:
            return mean, mean * low / percent, mean * high / percent
        return mean, mean, mean

    def _relative(self, variant: Variant, metric: str) -> Range:
        """In percent of the baseline."""
        mean, base = (self._mean(v, metric) for v in (variant, self.matrix.baseline_of(variant)))
        if not mean or not base:
            return _NO_DATA
        middle, low, high = (end and 100 * end / base for end in self._range(variant, metric))
        return middle, low, high

    def _by_workload(self) -> dict[str, list[Variant]]:
        variants = self.matrix.variants
        return {v.workload: [o for o in variants if o.workload == v.workload] for v in variants}

    def _overview(self) -> Iterator[Chart]:
        for workload, variants in self._by_workload().items():
            for metric in ("throughput", "p95"):
                series = _series(metric, [self._range(variant, metric) for variant in variants])
                title, names = f"{self._title(workload)}: {metric}", list(map(_short, variants))
                yield Bars(f"overview-{workload}-{metric}", title, _UNITS[metric], names, [series])

    def _beside_baselines(self) -> Iterator[Chart]:
        for variant in self.matrix.variants:
            if not (compared := self.comparisons.get(variant.name)):
                continue
            changes = [c for c in (compared.throughput, *compared.medians.values()) if c.interval]
            if changes:
                names = [f"{c.name} {c.figure}: {c.verdict}" for c in changes]
                series = _series(variant.name, list(map(_percent_of_baseline, changes)))
                unit = f"% of {_short(self.matrix.baseline_of(variant))}"
                yield Bars(f"variant-{variant.folder}", variant.name, unit, names, [series])

    def _comparison_tables(self) -> Iterator[Block]:
        for name, compared in self.comparisons.items():
            outcome = gate.judge(compared, None)
            verdict = " ".join(
                line if line.endswith(".") else f"{line}."
                for line in comparison_report.headline(compared, outcome)
            )
            yield Text(
                f"{name} against {compared.baseline.name}. {verdict}",
                "bad" if outcome.regressions else "plain",
            )
            yield Folded(f"The figures of {name}", [comparison_report.table(compared)])

    def _scaling(self) -> Iterator[Chart]:
        for workload, variants in self._by_workload().items():
            for number, axis in enumerate(variants[0].axes, start=1):
                if axis == "server" or any(
                    type(v.axes[axis]) not in (int, float) for v in variants
                ):
                    continue
                lines: dict[str, list[Variant]] = {}
                for variant in sorted(variants, key=lambda v: v.axes[axis]):
                    lines.setdefault(_short(variant, axis), []).append(variant)
                ticks = {v.axes[axis]: f"{v.axes[axis]:g}" for v in variants}
                for metric in ("throughput", "p99"):
                    series = []
                    for name, line in lines.items():
                        ranges = [self._range(variant, metric) for variant in line]
                        series.append(_series(name, ranges, [v.axes[axis] for v in line]))
                    title = f"{self._title(workload)}: {metric} by {axis}"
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
                relative = {_short(v): self._relative(v, metric) for v in variants}
                ranges = [relative.get(name, _NO_DATA) for name in names]
                series.append(_series(self._title(workload), ranges))
            unit = "% of the workload's baseline"
            yield Bars(f"workloads-{metric}", f"All workloads: {metric}", unit, names, series)

    def _csv_rows(self) -> list[dict[str, object]]:
        return [
            {
                "variant": variant.name,
                "repeat": repeat,
                **{f"vary_{axis}": value for axis, value in variant.axes.items()},
                **{column: getattr(run, column) for column in _COLUMNS.split()},
                **{f"service_{name}_us": value for name, value in run.service_us},
                **{f"response_{name}_us": value for name, value in run.response_us or ()},
                **run.cost.as_json(),
                **run.summary_columns(),
                "run_id": run.run_id,
                "folder": f"runs/{variant.folder}/{repeat}",
                "notice": text.short_notice(run.notice),
            }
            for variant, repeat, run in self.done.runs
        ]


def _series(name: str, ranges: Sequence[Range], x: Sequence[float] = ()) -> Series:
    means, lows, highs = zip(*ranges, strict=True)
    return Series(name, means, x, lows, highs)


def _percent_of_baseline(change: Change | None) -> Range:
    if not change or change.change is None or not change.interval:
        return _NO_DATA
    middle, low, high = (100 * (1 + value) for value in (change.change, *change.interval))
    return middle, low, high


def _short(variant: Variant, without: str = "") -> str:
    """Its name among those of its workload."""
    words = [f"{k}={v}" for k, v in variant.axes.items() if k not in ("workload", without)]
    return " ".join([*words, *filter(None, [variant.switches])]) or "baseline"
