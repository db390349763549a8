"""Who knows whom: skewed degrees, and friends who are alike in place, study or interest.

Persons are lined up three times: by place and study, by passion, and at random. In each line-up a
person puts out some loose ends, scattered around their own position, and neighbouring ends are
tied. Only a stretch of a line-up, or one range of persons' friends, is in memory at a time.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from rowhop_core.distributions import Integers, generator
from rowhop_loader.snb.synthetic import clock
from rowhop_loader.snb.synthetic.draws import hashed, rounded, spread
from rowhop_loader.snb.synthetic.people import People

_STRETCH = 20_000
_WEIBULL_SHAPE = 0.72
_SHARES = (0.45, 0.45, 0.1)
_REPEATS = 1.09  # Makes up for ends that are tied to the same person twice, or to their own.


class Friendships:
    def __init__(self, folder: Path, people: People, seed: int) -> None:
        self._starts: Integers = np.asarray(np.load(folder / "friend_starts.npy", "r"))
        self._friends = np.asarray(np.memmap(folder / "friends", np.int32, "r"))
        self._people, self._seed = people, seed

    def of(self, persons: Integers) -> tuple[Integers, Integers, Integers]:
        """For each of their friendships: the place in `persons`, the friend, and when it began."""
        starts = self._starts[persons]
        owner, place = spread(self._starts[persons + 1] - starts)
        one, other = persons[owner], self._friends[starts[owner] + place].astype(np.int64)
        chance = hashed(self._seed, np.minimum(one, other), np.maximum(one, other))
        both_there = np.maximum(self._people.joined[one], self._people.joined[other])
        return owner, other, both_there + 2 * clock.GAP + (chance * clock.MONTH).astype(np.int64)

    def in_tables(self, persons: Integers) -> Integers:
        """All who are friends of any of these before the update streams begin."""
        _, friends, since = self.of(persons)
        return np.unique(friends[since < clock.CUT])


def write(folder: Path, people: People, seed: int) -> None:
    count = len(people)
    ranges = [folder / f"pairs{n}" for n in range(math.ceil(count / _STRETCH))]
    for one, other in _pairs(generator(seed, 2), people):
        pairs = np.sort(np.concatenate([one << 32 | other, other << 32 | one]))
        bounds = np.searchsorted(pairs >> 32, np.arange(1, len(ranges)) * _STRETCH)
        for path, part in zip(ranges, np.split(pairs, bounds), strict=True):
            with path.open("ab") as file:
                file.write(part.tobytes())
    degrees = np.zeros(count + 1, dtype=np.int64)
    with (folder / "friends").open("wb") as file:
        for path in ranges:
            pairs = np.unique(np.fromfile(path, np.int64))
            path.unlink()
            np.add.at(degrees, (pairs >> 32) + 1, 1)
            file.write((pairs & 0xFFFFFFFF).astype(np.int32).tobytes())
    np.save(folder / "friend_starts.npy", np.cumsum(degrees))


def _pairs(random: Generator, people: People) -> Iterator[tuple[Integers, Integers]]:
    count = len(people)
    # The SNB specification's mean degree, which follows Facebook's as the network grows.
    mean = math.pow(count, 0.512 - 0.028 * math.log10(count))
    quantiles = (np.argsort(random.random(count)) + 0.5) / count
    weibull = (-np.log1p(-quantiles)) ** (1 / _WEIBULL_SHAPE)
    degrees = np.minimum(weibull * mean * _REPEATS / weibull.mean(), count / 2)
    shuffled = random.random(count)
    line_ups = (
        np.lexsort((shuffled, people.class_year, people.university, people.country)),
        np.lexsort((shuffled, people.passion)),
        np.argsort(shuffled),
    )
    for line_up, share in zip(line_ups, _SHARES, strict=True):
        for stretch in np.array_split(line_up, math.ceil(count / _STRETCH)):
            ends = rounded(random, degrees[stretch] * share)
            position, _ = spread(ends)
            # Those with many friends have to look further for them.
            reach = 6 + 1.5 * ends[position]
            scatter = np.tan(np.pi * (random.random(len(position)) - 0.5))
            tied = stretch[position[np.argsort((position + reach * scatter) % len(stretch))]]
            one, other = tied[: len(tied) // 2 * 2].reshape(-1, 2).T
            yield one[one != other], other[one != other]
