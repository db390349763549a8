"""What a load records of an edge list, with the kernels' parameters that suit its graph."""

from collections.abc import Sequence
from dataclasses import dataclass

from rowhop_loader import manifest
from rowhop_loader.manifest import Facts

_HEAVY_SHARE = 0.5
_LIGHT_SHARE = 0.15
_LIGHT_EDGES_ONWARD = 3
"""With these three, the default R-MAT graph would get its usual --min-weight and --budget."""


@dataclass(frozen=True)
class FileGraph:
    file: str
    sha256: str
    """Of the file as it is stored."""
    text_ids: bool
    lowest_id: int
    highest_id: int
    weight_column: int | None
    """Counted from 1. None if the weights were drawn from the seed."""
    weight_factor: float | None
    seed: int
    lowest_weight: int
    highest_weight: int
    undirected: bool
    loops: int
    repeated: int
    """Edges that have the source and the target of another."""
    min_weight: int
    budget: int
    """The defaults of these two options, for runs on this graph."""

    @staticmethod
    def of(source: Facts) -> "FileGraph | None":
        """From a manifest's `source`. None for a generated graph."""
        return manifest.validated(FileGraph, source, "ssca", "source") if "file" in source else None


def suitable_parameters(
    edges_by_weight: Sequence[tuple[int, int]], edges_onward: float
) -> tuple[int, int]:
    """K1's least weight and K3's budget, from the number of edges of each weight, lightest first.

    `edges_onward` is how many edges leave the end of an edge, on average. Where hubs make that
    many, even a small share of light edges would let K3 walk the whole graph.
    """
    light_share = min(_LIGHT_SHARE, _LIGHT_EDGES_ONWARD / max(edges_onward, 1))
    return _quantile(edges_by_weight, 1 - _HEAVY_SHARE), _quantile(edges_by_weight, light_share)


def _quantile(edges_by_weight: Sequence[tuple[int, int]], share: float) -> int:
    remaining = share * sum(edges for _, edges in edges_by_weight)
    for weight, edges in edges_by_weight:
        if (remaining := remaining - edges) < 0:
            return weight
    return edges_by_weight[-1][0]
