"""How many links each node has. It depends on the node's id alone, never on a seed."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rowhop_core.distributions import Floats, Integers, Shuffler, Zipf

DEGREE_SHUFFLE = 20343988438726021


@dataclass(frozen=True)
class Curve:
    """A measured distribution of degrees."""

    values: tuple[int, ...]
    shares: tuple[float, ...]
    """For quantiles, the share of nodes with more than each value; else with at most that."""
    maximum: int
    quantiles: bool
    """Whether these are a few knots to interpolate between, or every step."""


@dataclass(frozen=True)
class DegreeRule:
    """LinkBench's `nlinks_func`, with whichever of its parameters that needs."""

    function: Literal[
        "real",
        "const",
        "reciprocal",
        "multiples",
        "perfect_squares",
        "exponential",
        "zipf",
        "uniform",
    ]
    curve: Curve | None = None
    config: int = 0
    default: int = 0
    shape: float = 0.0
    mean: float = 0.0


class Degrees:
    def __init__(self, rule: DegreeRule, start_id: int, nodes: int) -> None:
        self._rule, self._start_id, self._nodes = rule, start_id, nodes
        self._shuffler = Shuffler(nodes, DEGREE_SHUFFLE)
        self._zipf = Zipf(nodes, rule.shape) if rule.function == "zipf" else None
        self._values = np.array(rule.curve.values if rule.curve else [], dtype=np.int64)
        self._shares = np.array(rule.curve.shares if rule.curve else [])

    def of(self, ids: Integers) -> Integers:
        """The degrees before they are split among the link types."""
        rule, offsets = self._rule, ids - self._start_id
        if rule.curve:
            return self._from_curve(rule.curve, self._shuffler.unshuffle(offsets) / self._nodes)
        if self._zipf:
            chances = self._zipf.chances(self._shuffler.unshuffle(offsets))
            return np.floor(self._nodes * rule.mean * chances + 0.5).astype(np.int64)
        if rule.function == "uniform":
            return np.full(len(ids), int(rule.mean + 0.5))
        return rule.default + self._extra(ids, offsets)

    def _from_curve(self, curve: Curve, tails: Floats) -> Integers:
        if not curve.quantiles:
            return self._values[np.searchsorted(self._shares, 1 - tails)]
        knots, lowest = self._shares[::-1], self._shares[-1]
        logs = np.interp(
            np.log(np.maximum(tails, lowest)), np.log(knots), np.log1p(self._values[::-1])
        )
        degrees: Integers = np.ceil(np.expm1(logs) - 1e-6).astype(np.int64)
        degrees[tails < lowest] = curve.maximum
        return degrees

    def _extra(self, ids: Integers, offsets: Integers) -> Integers:
        function, c = self._rule.function, self._rule.config
        if function == "reciprocal":
            # LinkBench divides by zero at the first id. Here that one gets the second's degree.
            return -(-self._nodes // np.maximum(offsets, 1))
        if function == "multiples":
            return np.where(ids % c == 0, c, 0)
        if function == "perfect_squares":
            root = np.rint(ids ** (1 / c)).astype(np.int64)
            return np.where(root**c == ids, ids - (root - 1) ** c, 0)
        if function == "exponential":
            power = np.rint(np.log(ids) / np.log(c)).astype(np.int64)
            return np.where(c**power == ids, ids - ids // c, 0)
        return np.zeros(len(ids), dtype=np.int64)
