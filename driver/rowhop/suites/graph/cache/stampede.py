"""Stampede protection: jittered expiry, one load of a key at a time, and XFetch's early refresh."""

import math
import time
from random import Random
from typing import Any

from rowhop.engine.contract import Store
from rowhop.suites.graph.cache.store import CacheStore
from rowhop.suites.graph.options import Stampede

_JITTER = 0.1
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.0002, 0.005


class Protection:
    def __init__(self, mode: Stampede) -> None:
        self._on, self.by_degree = mode != "none", mode == "topology"
        self._random = Random()

    def jitter(self) -> float:
        """A factor for an entry's time to live."""
        return self._random.uniform(1 - _JITTER, 1 + _JITTER) if self._on else 1

    def get(self, cache: CacheStore, key: str, store: Store) -> tuple[list[Any], bool]:
        """The cache's answer, and whether it came after waiting for another client's load."""
        earliness = -math.log(1 - self._random.random()) if self._on else 0
        pause_s, waited = _FIRST_PAUSE_S, False
        while True:
            answer = cache.do("get", key, int(self._on), earliness, int(self.by_degree))
            if answer[0] != b"wait":
                return answer, waited
            store.check()
            time.sleep(pause_s)
            pause_s, waited, earliness = min(2 * pause_s, _LONGEST_PAUSE_S), True, 0
