"""Works out when each request of a run with a fixed rate is due."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from numpy.random import Generator


def due_times_us(
    rate: float | None, batch_size: int, random: Generator | None = None
) -> Iterator[Sequence[int | None]]:
    """Endless batches: a Poisson process if `random` is given, or else evenly spaced times.

    Without a rate, each time is None.
    """
    times = np.zeros(1)
    for first in count(0, batch_size):
        if not rate:
            yield [None] * batch_size
        elif random:
            times = times[-1] + np.cumsum(-np.log1p(-random.random(batch_size)) * (1e6 / rate))
            yield times.astype(np.int64).tolist()
        else:
            times = np.arange(first, first + batch_size) * 1e6 / rate
            yield np.rint(times).astype(np.int64).tolist()
