"""Adaptive prefetch: a first-order Markov model of which request follows which."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from queue import Full, Queue

from rowhop.engine.contract import Call

_STATES, _SUCCESSORS, _QUEUED = 50_000, 8, 16
_LEAST_SHARE = 0.25


class Prefetcher:
    """Learns from each client's own sequence, and loads on one thread in the background."""

    def __init__(self, load: Callable[[str, Call], None]) -> None:
        self.failure: Exception | None = None
        self._load = load
        self._lock, self._client = threading.Lock(), threading.local()
        self._followers: dict[str, Counter[str]] = {}
        self._calls: dict[str, Call] = {}
        self._wanted: Queue[tuple[str, Call]] = Queue(_QUEUED)
        threading.Thread(target=self._work, daemon=True).start()

    def note(self, key: str, call: Call) -> None:
        before, self._client.key = getattr(self._client, "key", None), key
        with self._lock:
            if key not in self._calls and len(self._calls) >= _STATES:
                oldest = next(iter(self._calls))
                del self._calls[oldest], self._followers[oldest]
            self._calls[key] = call
            counts = self._followers.setdefault(key, Counter())
            if before in self._followers:
                self._learn(self._followers[before], key)
            for likely, count in counts.most_common(1):
                # Once is no pattern.
                if count >= max(2, _LEAST_SHARE * counts.total()) and likely in self._calls:
                    with suppress(Full):
                        self._wanted.put_nowait((likely, self._calls[likely]))

    @staticmethod
    def _learn(counts: Counter[str], key: str) -> None:
        if key not in counts and len(counts) >= _SUCCESSORS:
            del counts[counts.most_common()[-1][0]]
        counts[key] += 1

    def _work(self) -> None:
        try:
            while True:
                self._load(*self._wanted.get())
        except Exception as error:  # The next request reports it.
            self.failure = error
