"""What it costs to run SNB again: all of a short run that has to undo the one before it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks import figures, snb
from benchmarks.stage import Stage


def compare(stage: Stage, small_and_large: Sequence[Path], repeats: int, seconds: int) -> bool:
    def run(database: str) -> float:
        return stage.rowhop("snb", "run", "--max-speed", "-T", seconds, on=database).seconds

    sides = {}
    for database, data in zip(["snb_small", snb.DATABASE], small_and_large, strict=True):
        persons = snb.ensure_ours(stage, data, database).rows["persons"]
        run(database)
        sides[f"{persons:,} persons"] = partial(run, database)
    times = figures.alternate(sides, repeats)
    figures.table([["", "seconds for the whole command"], *map(list, times.items())])
    small, large = (spread.median for spread in times.values())
    return figures.verdict("Times as long", large / small, most=1.5)
