"""Writes a whole data set: tables, update streams and parameters."""

import json
import math
import shutil
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from rowhop_core.errors import InputError
from rowhop_core.options import Jobs, Option, Seed
from rowhop_core.processes import Processes
from rowhop_core.progress import Progress, Steps
from rowhop_loader.bulk import default_jobs
from rowhop_loader.snb import new_folder, shapes, sizes
from rowhop_loader.snb.synthetic import blocks, clock, friendships, parameters, people
from rowhop_loader.snb.synthetic.facts import Facts
from rowhop_loader.snb.synthetic.lines import encoded
from rowhop_loader.snb.synthetic.world import world

SMALLEST, LARGEST = 0.01, 10_000
VERSION = 1
"""Rises whenever a scale and a seed come to give other data."""
_ABOUT = "synthetic.json"

_SHAPES = next(s for s in shapes.SERIALIZERS if s.name == "CsvMergeForeign").shapes()
_LEAST_BYTES_AT_SF1 = 700 << 20
_EVENTS_AT_SF1 = 3_300_000
_EVENTS_IN_A_SLICE = 150_000
# Datagen's interleave also counts events past the end, which it never writes. At SF1 it is this
# many times the real gap between updates, and that sets how many reads a run has for each.
_INTERLEAVE_TO_GAP = 4_506 / 2_852


@dataclass(frozen=True)
class GenerateRequest:
    scale: Annotated[
        float,
        Option(
            "The scale factor. 1 is 11,000 persons and about 1 GB of files.",
            low=SMALLEST,
            high=LARGEST,
        ),
    ]
    out: Annotated[Path, Option("A new or empty folder for the files.")]
    seed: Seed = 1
    jobs: Jobs = None


@dataclass(frozen=True)
class Generated:
    rows: dict[str, int]
    updates: dict[str, int]
    steps: dict[str, float]
    seconds: float


def generate(request: GenerateRequest, progress: Progress) -> Generated:
    started, steps, seed = time.monotonic(), Steps(progress), request.seed
    with (
        new_folder.filling(request.out) as work,
        Processes(request.jobs or default_jobs()) as processes,
    ):
        _check_free_space(request, work)
        writer = _Writer(work, processes, steps, request.scale)
        with steps.timed("persons"):
            persons = people.draw(seed, sizes.persons_at(request.scale))
            persons.save(writer.scratch)
            friendships.write(writer.scratch, persons, seed)
        facts = writer.tables(len(persons), seed)
        writer.streams()
        with steps.timed("curate"):
            friends = friendships.Friendships(writer.scratch, persons, seed)
            parameters.write(work / "substitution_parameters", seed, persons, friends, facts)
        shutil.rmtree(writer.scratch)
        (work / _ABOUT).write_text(_about(request))
    updates = {f"INS{kind}": count for kind, count in sorted(writer.streamed.items())}
    rows = {name: writer.rows[stem] for name, stem in shapes.COUNTED.items()}
    return Generated(rows, updates, steps.seconds, time.monotonic() - started)


def _check_free_space(request: GenerateRequest, work: Path) -> None:
    needed, free = _LEAST_BYTES_AT_SF1 * request.scale, shutil.disk_usage(work).free
    if needed > free:
        raise InputError(
            f"SF{request.scale:g} takes at least {needed / 2**30:,.2f} GiB, but the disk of "
            f"{request.out} has {free / 2**30:,.2f} GiB free. Choose a smaller scale, or free some."
        )


def is_generated(request: GenerateRequest) -> bool:
    """Whether the folder already holds all that `generate` would write there."""
    whole = all((request.out / name).exists() for name in (_ABOUT, "social_network"))
    return whole and (request.out / _ABOUT).read_text() == _about(request)


def _about(request: GenerateRequest) -> str:
    """The text of the file that says how a folder was made."""
    recipe = {"generator": "rowhop", "version": VERSION}
    return json.dumps(recipe | {"scale": request.scale, "seed": request.seed}) + "\n"


class _Writer:
    def __init__(self, folder: Path, processes: Processes, steps: Steps, scale: float) -> None:
        self.scratch, self._network = folder / "scratch", folder / "social_network"
        self.rows: Counter[str] = Counter()
        self.streamed: Counter[int] = Counter()
        self._processes, self._steps = processes, steps
        self._slices = math.ceil(scale * _EVENTS_AT_SF1 / _EVENTS_IN_A_SLICE)
        for path in (self.scratch, self._network / "static", self._network / "dynamic"):
            path.mkdir(parents=True)

    def tables(self, persons: int, seed: int) -> Facts:
        """Also gathers the updates, unsorted, in the scratch folder."""
        for stem, rows in world().tables():
            lines = ["|".join(map(str, row)) for row in (_SHAPES[stem].headers, *rows)]
            self._table("static", stem).write_bytes(encoded(lines))
            self.rows[stem] = len(rows)
        facts, count = Facts(persons), math.ceil(persons / blocks.PERSONS)
        make = partial(blocks.make, self.scratch, seed, self._slices)
        with self._steps.timed("forums", count), ExitStack() as stack:
            files = {}
            for stem in _SHAPES.keys() - self.rows.keys():
                files[stem] = stack.enter_context(self._table("dynamic", stem).open("wb"))
                files[stem].write(encoded(["|".join(_SHAPES[stem].headers)]))
            for block in self._processes.map(make, range(count)):
                for stem, text in block.tables.items():
                    files[stem].write(text)
                for name, text in (("person", block.person_events), *block.forum_events.items()):
                    with (self.scratch / f"events-{name}").open("ab") as file:
                        file.write(text)
                self.rows += block.rows
                self.streamed += block.streamed
                facts.add(block.sample)
                self._steps.progress.advance(1)
        return facts

    def streams(self) -> None:
        slices = [self.scratch / f"events-{number}" for number in range(self._slices)]
        sources = {"person": [self.scratch / "events-person"], "forum": slices}
        with self._steps.timed("streams", self._slices + 1):
            for kind, paths in sources.items():
                with (self._network / f"updateStream_0_0_{kind}.csv").open("wb") as file:
                    present = filter(Path.exists, paths)
                    for text in self._processes.map(blocks.in_time_order, present):
                        file.write(text)
                        self._steps.progress.advance(1)
        events = self.streamed.total()
        properties = {
            "gct_delta_duration": clock.GAP,
            "min_write_event_start_time": clock.CUT,
            "max_write_event_start_time": clock.END,
            "update_interleave": math.ceil((clock.END - clock.CUT) / events * _INTERLEAVE_TO_GAP),
            "num_events": events,
        }
        lines = [f"ldbc.snb.interactive.{key}:{value}" for key, value in properties.items()]
        (self._network / "updateStream.properties").write_bytes(encoded(lines))

    def _table(self, part: str, stem: str) -> Path:
        return self._network / part / f"{stem}_0_0.csv"
