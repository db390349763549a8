"""Draws R-MAT edges (Chakrabarti, Zhan and Faloutsos, 2004), any stretch of them by itself."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from rowhop_core import keyed
from rowhop_core.distributions import Integers
from rowhop_core.options import Option, Seed

QUADRANTS = (0.55, 0.1, 0.1, 0.25)
"""Those of SSCA#2."""
MAX_WEIGHT = 100
MAX_SCALE = 31


def weights_of(keys: keyed.Keys) -> Integers:
    """Uniform, from 1 to MAX_WEIGHT."""
    return 1 + (keyed.uniforms(keys)[0] * MAX_WEIGHT).astype(np.int64)


@dataclass(frozen=True)
class Rmat:
    scale: Annotated[int, Option("The graph has 2^scale vertices.", low=1, high=MAX_SCALE)] = 10
    edge_factor: Annotated[int, Option("Edges for each vertex.", low=1, high=10_000)] = 8
    seed: Seed = 1

    @property
    def vertices(self) -> int:
        return 1 << self.scale

    @property
    def edges(self) -> int:
        return self.edge_factor * self.vertices

    def draw(self, numbers: range) -> tuple[Integers, Integers, Integers]:
        """Sources, targets and weights."""
        keys = keyed.derive(keyed.root(self.seed, 0), np.arange(numbers.start, numbers.stop))
        first, second, third = np.cumsum(QUADRANTS[:3])
        sources, targets = np.zeros((2, len(keys)), dtype=np.int64)
        for level in range(self.scale):
            if level % 2 == 0:
                chances = keyed.uniforms(keyed.derive(keys, level))
            chance = chances[level % 2]
            sources = sources << 1 | (chance >= second)
            targets = targets << 1 | (chance >= first) ^ (chance >= second) ^ (chance >= third)
        return self._scrambled(sources), self._scrambled(targets), weights_of(keys)

    def _scrambled(self, ids: Integers) -> Integers:
        """A permutation, so that a vertex's number says nothing of its degree or its neighbours."""
        for odd in keyed.derive(keyed.root(self.seed, 1), np.arange(2)).tolist():
            ids = (ids + 1) * (odd % self.vertices | 1) % self.vertices
            ids ^= ids >> (self.scale + 1) // 2
        return ids
