"""The order of the workload in simulated time: the updates, with complex reads woven in."""

import heapq
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rowhop.suites.snb.workload import updates
from rowhop.suites.snb.workload.updates import Update


class Read(NamedTuple):
    time_ms: int
    rank: int
    """Breaks ties in time: the lower query number goes first."""
    name: str
    occurrence: int
    """How many reads of this type came before."""


@dataclass(frozen=True)
class Schedule:
    start_ms: int
    read_gaps_ms: Mapping[str, int]
    """For each complex read, the simulated time from one to the next."""
    stream_files: tuple[Path, ...]
    inserts: tuple[str, ...]

    def updates(self) -> Iterator[Update]:
        return updates.merged(self.stream_files, self.inserts)

    def __iter__(self) -> Iterator[Update | Read]:
        """Ends with the last update: reads never go on alone unless no insert is selected."""
        reads = heapq.merge(*itertools.starmap(self._reads, enumerate(self.read_gaps_ms)))
        if not self.inserts:
            yield from reads
            return
        read = next(reads, None)
        for update in self.updates():
            while read and read.time_ms < update.time_ms:
                yield read
                read = next(reads)
            yield update

    def _reads(self, rank: int, name: str) -> Iterator[Read]:
        gap = self.read_gaps_ms[name]
        return (Read(self.start_ms + (k + 1) * gap, rank, name, k) for k in itertools.count())


def due_us(elapsed_ms: int, tcr: float) -> int:
    """The wall time that stands for so much simulated time."""
    return round(elapsed_ms * 1000 * tcr)
