"""Sends two connected sides the same requests, a slice at a time and in random order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

from rowhop.results import timeline
from rowhop.results.run import SLICED
from rowhop.runner.recording import Phases
from rowhop.runner.stage import Stage
from rowhop.studies.ab.blocks import BLOCKS, Blocks
from rowhop.studies.ab.track import Track, Work

_SLICE_S, _SCHEDULED_SLICE_S = 0.03, 1.0
_FEWEST_PAIRS = 16
_TIMES_THE_ENDING = 15
"""A slice should last this many times as long as its last tasks take to end."""
_GROWTH = 4
_LONGEST_OVERRUN_S = 60


@dataclass(frozen=True)
class Alternation:
    tracks: Sequence[Track]
    phases: Sequence[Phases]
    blocks: Blocks
    interrupted: bool


def alternate(
    stages: Sequence[Stage], duration_s: float, is_interrupted: Callable[[], bool]
) -> Alternation:
    """`duration_s` is the measured time of both sides together."""
    pacer = _Pacer(stages, duration_s, is_interrupted)
    warm = [Track(stage, timeline.WARMUP) for stage in stages]
    most_tasks = [s.job.warmup_tasks for s in stages if s.job.warmup_tasks is not None]
    warmup_s = sum(stage.options.warmup_s for stage in stages)
    for _ in pacer.pairs(warm, warmup_s):
        if most_tasks and pacer.tasks_done >= min(most_tasks):
            break
    for track in warm:
        track.finish()
    tracks, blocks = [Track(s, timeline.MEASURE) for s in stages], Blocks(duration_s)
    for pair in pacer.pairs(tracks, duration_s):
        blocks.add(pair)
    for track in tracks:
        track.finish()
    phases = [
        track.phases(before, interrupted=pacer.interrupted, warnings=_warnings(before, track))
        for before, track in zip(warm, tracks, strict=True)
    ]
    return Alternation(tracks, phases, blocks, pacer.interrupted)


def _warnings(warm: Track, measured: Track) -> list[str]:
    warnings = [f"{SLICED}, so no backlog of a schedule could build up."]
    if not measured.spans_s:
        warnings.append("The run ended during the warm-up, so nothing was measured.")
    if failed := sum(calls.failures.total() for calls in warm.tally.operations.values()):
        warnings.append(f"{failed:,} operations failed during the warm-up; they are in no total.")
    return warnings


class _Pacer:
    """Chooses the order and the size of the slices, and knows when to stop."""

    def __init__(
        self, stages: Sequence[Stage], duration_s: float, is_interrupted: Callable[[], bool]
    ) -> None:
        self.tasks_done = 0
        self.interrupted = self._over = False
        self._is_interrupted, self._longest_pair_s = is_interrupted, duration_s / _FEWEST_PAIRS
        scheduled = any(stage.job.workload.scheduled for stage in stages)
        self._slice_s = _SCHEDULED_SLICE_S if scheduled else min(_SLICE_S, duration_s / BLOCKS / 4)
        self._tasks = self._fewest_tasks = 3 * max(stage.options.clients for stage in stages)
        self._pairs, self._lengths_s, self._endings_s = 0, [0.0, 0.0], [0.0, 0.0]
        self._orders = _orders()

    def pairs(self, tracks: Sequence[Track], seconds: float) -> Iterator[list[Work]]:
        """A's and B's work on the same tasks. A pair that was cut short is not given."""
        while not self._over and (left_s := seconds - sum(t.length_s for t in tracks)) > 0:
            works = {}
            for side in next(self._orders):
                track = tracks[side]
                works[side] = track.run(self._tasks, left_s + _LONGEST_OVERRUN_S)
                assert track.last
                self.interrupted = track.last.interrupted or self._is_interrupted()
                if self.interrupted or track.error or not track.last.is_whole:
                    self._over = True
                    return
            self._over = any(track.last and track.last.exhausted for track in tracks)
            self._resize(pair := [works[0], works[1]])
            yield pair

    def _resize(self, pair: Sequence[Work]) -> None:
        self._pairs += 1
        self.tasks_done += self._tasks
        for side, work in enumerate(pair):
            self._lengths_s[side] += work.length_s
            self._endings_s[side] += work.length_s - work.window_s
        each_s = [max(length_s, 1e-6) / self.tasks_done for length_s in self._lengths_s]
        wanted = max(
            2 * self._slice_s / sum(each_s),
            self._slice_s / 2 / min(each_s),
            *(
                _TIMES_THE_ENDING * ending_s / self._pairs / task_s
                for ending_s, task_s in zip(self._endings_s, each_s, strict=True)
            ),
        )
        most = min(self._longest_pair_s / sum(each_s), _GROWTH * self._tasks)
        self._tasks = max(self._fewest_tasks, round(min(wanted, most)))


def _orders() -> Iterator[tuple[int, int]]:
    """Of every two pairs, each side goes first in one. Unseeded, so that no rhythm can match it."""
    random, both = Random(), [(0, 1), (1, 0)]
    while True:
        yield from random.sample(both, 2)
