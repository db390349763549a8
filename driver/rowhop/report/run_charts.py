"""A run's charts: percentile curves, and its course over time."""

import math
from collections.abc import Sequence
from pathlib import Path

from rowhop.report.charts import Lines, Series
from rowhop.results import curves, timeline
from rowhop.results.run import Run
from rowhop.results.timeline import Second

_MOST_POINTS = 600
_SHORTEST_S = 0.5
_NINES = {0: "0", 0.301: "50", 1: "90", 2: "99", 3: "99.9", 4: "99.99", 5: "99.999", 6: "99.9999"}


def percentile_curves(run: Run) -> list[Lines]:
    stored, charts = curves.read(Path(run.folder)), []
    for measure, by_name in (("service", stored.service_us), ("response", stored.response_us)):
        for category in run.classes:
            series = [
                Series(
                    name,
                    [max(1, value) / 1000 for _, value in points],
                    [-math.log10(1 - percent / 100) for percent, _ in points],
                )
                for name, calls in run.operations.items()
                if calls.category == category and (points := by_name.get(name))
            ]
            if series:
                reach = max(line.x[-1] for line in series) + 0.01
                charts.append(
                    Lines(
                        f"{run.workload}-{measure}-{category}",
                        f"{measure.capitalize()} time: {category.replace('_', ' ')}",
                        "percentile",
                        "ms",
                        series,
                        log_y=True,
                        x_ticks={at: words for at, words in _NINES.items() if at <= reach},
                    )
                )
    return charts


def over_time(run: Run) -> list[Lines]:
    seconds = list(timeline.read(Path(run.folder)))
    step = math.ceil(len(seconds) / _MOST_POINTS) or 1
    times, stretches = [], []
    for phase, shift_s in ((timeline.WARMUP, -run.warmup_s), (timeline.MEASURE, 0)):
        in_phase = [second for second in seconds if second.phase == phase and second.length_s > 0]
        # A phase's last moments, while its clients wind down, say nothing of its rate.
        in_phase = [second for second in in_phase if second.length_s >= _SHORTEST_S] or in_phase
        for at in range(0, len(in_phase), step):
            stretches.append(stretch := in_phase[at : at + step])
            times.append(shift_s + stretch[0].start_s + _length_s(stretch) / 2)
    if not times:
        return []

    def worst_ms(name: str, field: str) -> Series:
        values = ([v for s in part if (v := getattr(s, field)) is not None] for part in stretches)
        return Series(name, [max(seen) / 1000 if seen else None for seen in values], times)

    def rate(name: str) -> Series:
        values = [
            # After the window no task starts, so those seconds say nothing of the rate.
            None
            if part[0].phase == timeline.MEASURE and part[-1].start_s >= run.duration_s
            else sum(getattr(second, name) for second in part) / _length_s(part)
            for part in stretches
        ]
        return Series(name, values, times)

    bands: list[tuple[str, float, float]] = [("warm-up", -run.warmup_s, 0)] if run.warmup_s else []
    bands += [(event.kind, event.start_s, event.end_s) for event in run.events]
    rates = [rate("succeeded"), *([rate("failed")] if run.failed else [])]
    tails = [worst_ms("service p99", "service_p99_us"), worst_ms("service p50", "service_p50_us")]
    if run.response_us:
        tails.append(worst_ms("response p99", "response_p99_us"))
    name, axis = run.workload, "seconds from the start of the measurement"
    unit = "ms" if step == 1 else f"ms, the worst second of each {step}"
    title = "Latency of all operations, second by second"
    return [
        Lines(f"{name}-throughput", "Throughput", axis, "operations a second", rates, bands=bands),
        Lines(f"{name}-latency", title, axis, unit, tails, True, bands=bands),
    ]


def _length_s(stretch: Sequence[Second]) -> float:
    return sum(second.length_s for second in stretch)
