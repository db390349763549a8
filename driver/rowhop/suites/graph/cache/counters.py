"""What the cache counts, and what a run's record says of it."""

from collections import Counter
from collections.abc import Mapping
from threading import Lock

_REPORTED = """queries hits misses subquery_reuses subquery_misses prefetches prefetch_hits
    stampede_events single_flight_hits early_refreshes hot_key_hits evictions"""


class Counters:
    def __init__(self) -> None:
        self._lock, self._counts = Lock(), Counter[str]()

    def add(self, **amounts: int) -> None:
        with self._lock:
            self._counts.update({name: int(amount) for name, amount in amounts.items()})

    def drain(self) -> Counter[str]:
        with self._lock:
            counts, self._counts = self._counts, Counter()
        return counts


def summary(counted: Mapping[str, int], *, overlap: bool) -> dict[str, object]:
    """With overlap, the lookups of a missed query are its single steps."""
    counts = {name: counted.get(name, 0) for name in _REPORTED.split()}
    served = {
        "cache": counts["hits"] - counts["prefetch_hits"] + counts["subquery_reuses"],
        "prefetcher": counts["prefetch_hits"],
        "database": counts["subquery_misses" if overlap else "misses"],
    }
    lookups = sum(served.values())
    return {
        **counts,
        "prefetch_waste": max(0, counts["prefetches"] - counts["prefetch_hits"]),
        "lookups": lookups,
        "hit_rate": counts["hits"] / counts["queries"] if counts["queries"] else None,
        "served_by": {who: count / lookups if lookups else None for who, count in served.items()},
    }
