"""A look-aside cache keyed by query and parameters, with each technique as a switch."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from rowhop.engine.contract import Arguments, Call, Rows, Statement, Store
from rowhop.suites.graph.cache import overlap, server
from rowhop.suites.graph.cache.counters import Counters
from rowhop.suites.graph.cache.prefetch import Prefetcher
from rowhop.suites.graph.cache.stampede import Protection
from rowhop.suites.graph.cache.store import Address, CacheStore
from rowhop.suites.graph.options import CacheOptions
from rowhop.suites.graph.workload import Reads
from rowhop_core.errors import RowhopError, ServerError


@dataclass(frozen=True)
class CachedReads:
    """The `Composition` that answers reads from the cache where it can."""

    reads: Reads
    options: CacheOptions
    address: Address
    redis_version: str

    @property
    def parts(self) -> Sequence[Statement]:
        return self.reads.parts

    @property
    def width(self) -> int:
        return self.reads.width

    def performer(self, connect: Callable[[], Store]) -> "Tier":
        return Tier(self, connect)


@contextmanager
def cold(reads: Reads, options: CacheOptions, timeout_s: float) -> Iterator[CachedReads]:
    with ExitStack() as stack:
        url = options.cache_url or stack.enter_context(server.running())
        yield CachedReads(
            reads, options, *stack.enter_context(CacheStore.empty(url, options, timeout_s))
        )


class Tier:
    """Performs cached reads. The data does not change during a run, so no entry goes stale."""

    def __init__(self, cached: CachedReads, connect: Callable[[], Store]) -> None:
        self._reads, self._overlap = cached.reads, cached.options.overlap
        self.cache, self._counters = CacheStore(cached.address), Counters()
        self._protection = Protection(cached.options.stampede)
        self._prefetcher = None
        if cached.options.prefetch:
            self._prefetcher = Prefetcher(partial(self._prefetch, connect()))

    def drain(self) -> Counter[str]:
        return self._counters.drain()

    def perform(self, statement: Statement, arguments: Arguments, store: Store) -> Rows:
        key = f"query:{statement.operation}:{arguments[0]}"  # A run's other arguments are fixed.
        if self._prefetcher:
            if self._prefetcher.failure:
                raise ServerError(f"The prefetcher failed: {self._prefetcher.failure}")
            self._prefetcher.note(key, (statement, arguments))
        (state, *entry), waited = self._protection.get(self.cache, key, store)
        if entry:
            self._counters.add(
                queries=1,
                hits=1,
                hot_key_hits=entry[1],
                prefetch_hits=state == b"prefetched",
                single_flight_hits=waited and state == b"hit",
            )
            return list(map(tuple, json.loads(entry[0])))
        rows = self._load(key, (statement, arguments), store, prefetched=False)
        self._counters.add(
            queries=1,
            misses=1,
            stampede_events=state == b"stampede",
            early_refreshes=state == b"refresh",
        )
        return rows

    def _prefetch(self, store: Store, key: str, call: Call) -> None:
        if self.cache.do("reserve", key):
            self._load(key, call, store, prefetched=True)
            self._counters.add(prefetches=1)

    def _load(self, key: str, call: Call, store: Store, *, prefetched: bool) -> Rows:
        """Read from the database and store the answer. The cache must count this load as begun."""
        began, jitter, degree = time.monotonic(), self._protection.jitter, 1
        try:
            if self._overlap:
                # No client waits for the prefetcher's steps, so they are in no share.
                counters = Counters() if prefetched else self._counters
                find = overlap.cached_steps(self.cache, self._reads, store, counters, jitter)
                rows = self._reads.assemble(*call, find)
            else:
                rows = self._reads.perform(*call, store)
            cost_ms = (time.monotonic() - began) * 1000
            if self._protection.by_degree:
                step, source = self._reads.first_step(call[0]), call[1][0]
                degree = len(self._reads.neighbours(step, [source], store)[source][0])
        except BaseException:
            with suppress(RowhopError):
                self.cache.do("release", key, int(prefetched))
            raise
        value = json.dumps(rows, separators=(",", ":"))
        evicted = self.cache.do("put", key, jitter(), value, cost_ms, degree, int(prefetched))
        self._counters.add(evictions=evicted)
        return rows
