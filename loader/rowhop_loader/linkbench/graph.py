"""Everything that decides a LinkBench graph, and the lengths of its lists."""

from dataclasses import asdict, dataclass

import numpy as np

from rowhop_core.distributions import Integers
from rowhop_loader import manifest
from rowhop_loader.linkbench.degrees import DegreeRule, Degrees
from rowhop_loader.linkbench.payloads import PayloadSpec

FIRST_LINK_TYPE = 123456789
NODE_TYPE = 2048


@dataclass(frozen=True)
class GraphSpec:
    nodes: int
    start_id: int
    link_types: int
    degree: DegreeRule
    original_rules: bool
    """Whether degrees are split, and id2 is chosen, as before 2020 (`never_change`)."""
    link_payload: PayloadSpec
    node_payload: PayloadSpec
    seed: int = 1
    max_degree: int | None = None
    random_id2_max: int = 0
    generate_nodes: bool = True

    @property
    def end_id(self) -> int:
        """One past the last id: LinkBench's `maxid1`."""
        return self.start_id + self.nodes

    def to_json(self) -> manifest.Facts:
        return asdict(self)

    @staticmethod
    def from_json(stored: manifest.Facts) -> "GraphSpec":
        return manifest.validated(GraphSpec, stored, "linkbench", "recipe")


class ListLengths:
    """How many links were loaded for a node and a type. Requests use this too, to aim at them."""

    def __init__(self, spec: GraphSpec) -> None:
        self._spec = spec
        self._degrees = Degrees(spec.degree, spec.start_id, spec.nodes)

    def of(self, ids: Integers, type_numbers: Integers) -> Integers:
        """For pairs of an id and a type, counted from 0."""
        return self._split(self._degrees.of(ids), type_numbers)

    def of_all_types(self, ids: Integers) -> Integers:
        """A row for each id and a column for each type."""
        return self._split(self._degrees.of(ids)[:, None], np.arange(self._spec.link_types))

    def _split(self, degrees: Integers, type_numbers: Integers) -> Integers:
        types, cap = self._spec.link_types, self._spec.max_degree
        if self._spec.original_rules:
            # Not an even split: most nodes get a link or two more than their degree.
            each = degrees // types
            lengths = each + (type_numbers < degrees - each)
        else:
            lengths = np.maximum(degrees, types) // types + 0 * type_numbers
        return np.minimum(lengths, (cap + types - 1 - type_numbers) // types) if cap else lengths
