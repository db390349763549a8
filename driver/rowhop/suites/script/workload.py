"""The sequence of a run: for each ticket a script, a seed for its random values, a due time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from rowhop.engine.contract import Script, Statement, Task
from rowhop_core.arrivals import due_times_us

_TICKETS_PER_BATCH = 512


@dataclass(frozen=True)
class Mix:
    statements: Sequence[Statement]
    weights: Sequence[int]
    seed: int
    rate: float | None
    ordered = False

    @property
    def scheduled(self) -> bool:
        return self.rate is not None

    def feed(self, process: int) -> "MixFeed":
        return MixFeed(self)

    def timetable(self) -> Iterator[tuple[int, str]]:
        for due_us, index, _ in self.tickets():
            yield due_us or 0, self.statements[index].operation

    def tickets(self) -> Iterator[tuple[int | None, int, int]]:
        choices, arrivals = (np.random.default_rng([self.seed % 2**64, n]) for n in range(2))
        shares = np.array(self.weights) / sum(self.weights)
        for dues in due_times_us(self.rate, _TICKETS_PER_BATCH, arrivals):
            indexes = choices.choice(len(shares), _TICKETS_PER_BATCH, p=shares)
            seeds = choices.integers(2**64, size=_TICKETS_PER_BATCH, dtype=np.uint64)
            yield from zip(dues, indexes.tolist(), seeds.tolist(), strict=True)


class MixFeed:
    def __init__(self, mix: Mix) -> None:
        self._statements, self._tickets, self._next = mix.statements, mix.tickets(), 0

    def take(self, ticket: int, client: int) -> Task:
        skipped, self._next = ticket - self._next, ticket + 1
        due_us, index, seed = next(
            islice(self._tickets, skipped, None) if skipped else self._tickets
        )
        return Task(_one_call(self._statements[index], seed), due_us)


def _one_call(statement: Statement, seed: int) -> Script:
    yield statement, (seed,)
    return None
