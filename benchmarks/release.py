"""SNB beside an earlier commit of the kit, each with its own loader, SQL and driver."""

import statistics
from functools import partial
from pathlib import Path

import click

from benchmarks import figures, snb, snb_reads
from benchmarks.figures import Spread, short
from benchmarks.stage import Stage
from rowhop_core.errors import RowhopError

_EARLIER, _WRITTEN = "snb_release", "snb_written"
_NOISE = 0.05
"""Equal routines differ by about this share."""


class Sides:
    def __init__(self, stage: Stage, checkout: Path, data: Path) -> None:
        self._stage, self._data, self._contents = stage, data, (data, checkout)
        self._earlier = stage.for_checkout(checkout)

    def load(self, repeats: int) -> bool:
        ours = partial(snb.load_ours, self._stage, self._data)
        seconds = figures.alternate({"release": self._load_earlier, "rowhop": ours}, repeats)
        sizes = (short(self._stage.size_mb(name)) for name in (_EARLIER, snb.DATABASE))
        rows = ([*side, size] for side, size in zip(seconds.items(), sizes, strict=True))
        figures.table([["", "seconds", "MiB"], *rows])
        speed = seconds["release"].median / seconds["rowhop"].median
        return figures.verdict("Times as fast", speed, least=1.2)

    def mix(self, repeats: int, clients: list[int], seconds: float) -> bool:
        def rate(stage: Stage, loaded: str, count: int, duration: float = seconds) -> float:
            stage.copy(loaded, _WRITTEN)
            return snb.full_speed(stage, _WRITTEN, count, duration)

        self._ensure_loaded()
        sides = {
            "release": partial(rate, self._earlier, _EARLIER),
            "rowhop": partial(rate, self._stage, snb.DATABASE),
        }
        best = {
            side: figures.best_of(side, clients, partial(measure, duration=seconds / 2))
            for side, measure in sides.items()
        }
        rates = figures.alternate({s: partial(sides[s], best[s]) for s in sides}, repeats)
        self._stage.drop(_WRITTEN)
        figures.table([["", "clients", "ops/s"], *([s, best[s], rates[s]] for s in sides)])
        click.echo("These are not LDBC Benchmark Results.")
        speed = rates["rowhop"].median / rates["release"].median
        return figures.verdict("Times as fast", speed, least=1.4)

    def reads(self, repeats: int, sample: int) -> bool:
        self._ensure_loaded()
        rows: list[list[object]] = [["ms", "release", "rowhop", "times as fast"]]
        ratios = []
        with (
            snb_reads.connect(self._stage, _EARLIER) as earlier,
            snb_reads.connect(self._stage, snb.DATABASE) as ours,
        ):
            calls = [partial(snb_reads.timed_routine, conn) for conn in (earlier, ours)]
            for read, chosen in snb_reads.samples(self._data, sample):
                for values in chosen:  # This is also the warm-up.
                    old, new = (call(read, values)[1] for call in calls)
                    if old != new:
                        raise RowhopError(
                            f"{read.name}{values}: the release gave {old}, not {new}."
                        )
                rounds = [
                    [statistics.mean(call(read, values)[0] for values in chosen) for call in calls]
                    for _ in range(repeats)
                ]
                before, after = map(Spread, zip(*rounds, strict=True))
                ratios.append(before.median / after.median)
                rows.append([read.name, before, after, short(ratios[-1])])
        figures.table(rows)
        click.echo("These are not LDBC Benchmark Results.")
        return figures.verdict("Least", min(ratios), least=1 - _NOISE)

    def _load_earlier(self) -> float:
        self._stage.drop(_EARLIER)
        self._stage.settle()
        seconds = self._earlier.rowhop("snb", "load", self._data, on=_EARLIER).seconds
        self._stage.mark(_EARLIER, self._contents)
        return seconds

    def _ensure_loaded(self) -> None:
        if not self._stage.holds(_EARLIER, self._contents):
            self._load_earlier()
        snb.ensure_ours(self._stage, self._data)
