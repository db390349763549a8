"""Which node a request is about."""

import numpy as np
from numpy.random import Generator

from rowhop.suites.linkbench.settings.models import LinkAccess, Pattern
from rowhop_core.distributions import Distribution, Integers, Sampler, Shuffler, below
from rowhop_loader.linkbench.degrees import DEGREE_SHUFFLE
from rowhop_loader.linkbench.graph import GraphSpec

UNCORRELATED_SHUFFLE = 53238253823453
NODE_SHUFFLE = 4766565305853767165


def ids(access: Distribution | Pattern, graph: GraphSpec, shuffle_seed: int) -> Sampler:
    if isinstance(access, Pattern):
        return _Patterned(access, graph)
    ranks, shuffler = access.sampler(0, graph.nodes), Shuffler(graph.nodes, shuffle_seed)
    return lambda random, count: graph.start_id + shuffler.shuffle(ranks(random, count))


def link_ids(access: LinkAccess, graph: GraphSpec) -> Sampler:
    correlated = ids(access.correlated, graph, DEGREE_SHUFFLE)
    if access.uncorrelated is None:
        return correlated
    uncorrelated = ids(access.uncorrelated, graph, UNCORRELATED_SHUFFLE)

    def blended(random: Generator, count: int) -> Integers:
        chosen = uncorrelated(random, count)
        others = np.flatnonzero(random.random(count) >= access.uncorrelated_share)
        if len(others):
            chosen[others] = correlated(random, len(others))
        return chosen

    return blended


class _Patterned:
    def __init__(self, pattern: Pattern, graph: GraphSpec) -> None:
        self._pattern, self._graph = pattern, graph
        self._turn = 0

    def __call__(self, random: Generator, count: int) -> Integers:
        graph, name, c = self._graph, self._pattern.name, self._pattern.config
        uniform = graph.start_id + below(random, count, graph.nodes)
        if name == "round_robin":
            chosen = graph.start_id + (self._turn + np.arange(count)) % graph.nodes
            self._turn += count
        elif name == "reciprocal":
            chosen = -(-graph.nodes // uniform)
        elif name == "multiple":
            chosen = uniform // c * c
        elif name == "power":
            chosen = np.rint(float(c) ** np.ceil(np.log(uniform) / np.log(c) - 1e-12))
        else:
            chosen = np.ceil(uniform ** (1 / c) - 1e-9) ** c
        return np.clip(chosen, graph.start_id, graph.end_id - 1).astype(np.int64)
