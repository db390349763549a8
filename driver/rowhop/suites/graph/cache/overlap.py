"""Overlapping subqueries: each step from each vertex is cached, whichever query took it."""

import json
from collections.abc import Callable, Collection

from rowhop.engine.contract import Store
from rowhop.suites.graph.cache.counters import Counters
from rowhop.suites.graph.cache.store import CacheStore
from rowhop.suites.graph.workload import Adjacency, Neighbours, Reads


def cached_steps(
    cache: CacheStore, reads: Reads, store: Store, counters: Counters, jitter: Callable[[], float]
) -> Neighbours:
    def find(step: str, vertices: Collection[int]) -> Adjacency:
        store.check()
        ids, signature = list(vertices), f"step:{step}:"
        values = json.loads(cache.do("get parts", signature, *ids)) if ids else []
        known = {id_: value for id_, value in zip(ids, values, strict=True) if value is not None}
        counters.add(subquery_reuses=len(known), subquery_misses=len(ids) - len(known))
        if missing := [id_ for id_ in ids if id_ not in known]:
            loaded = reads.neighbours(step, missing, store)
            entries: list[str | float] = []
            for id_, value in loaded.items():
                entries += [id_, jitter(), json.dumps(value, separators=(",", ":"))]
            counters.add(evictions=cache.do("put parts", signature, *entries))
            known |= loaded
        return known

    return find
