"""The options of the traversals, of the kernels and of the cache in front of either."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, TypeAlias

from rowhop.config import addresses
from rowhop.config.models import Rate, Requests
from rowhop_core.errors import InputError
from rowhop_core.options import Option

Strategy: TypeAlias = Literal["server", "bfs", "bfs-parallel", "dfs", "dfs-parallel"]
Stampede: TypeAlias = Literal["none", "plain", "topology"]


@dataclass(frozen=True)
class ReadOptions:
    """What the traversals and the kernels share."""

    only: Annotated[
        str | None,
        Option(
            "Run only these operations, such as T3,T5 or K1.", metavar="OPS", comma_separated=True
        ),
    ] = None
    sources: Annotated[
        int, Option("How many vertices of each kind the requests start at.", low=1, high=10**6)
    ] = 1000
    skew: Annotated[
        float,
        Option(
            "How much the requests favour some of those vertices: Zipf's exponent, or 0 for none.",
            low=0,
            high=10,
        ),
    ] = 0.0
    locality: Annotated[
        float,
        Option(
            "The chance that a client's request is the one that always follows its last, which "
            "--prefetch can learn.",
            low=0,
            high=1,
        ),
    ] = 0.0
    rate: Rate = None
    requests: Requests = None


@dataclass(frozen=True)
class CacheOptions:
    cache: Annotated[bool, Option("Put a Redis cache in front of the database.")] = False
    cache_url: Annotated[
        str | None,
        Option(
            "Cache in this Redis, not a private one.", metavar="URL", check=addresses.check_cache
        ),
    ] = field(default=None, repr=False)
    cache_ttl_s: Annotated[
        float, Option("Seconds that a cache entry lives.", key="cache-ttl", low=0.001, high=86_400)
    ] = 10.0
    cache_size: Annotated[
        int, Option("The most entries that the cache holds.", low=1, high=10**9)
    ] = 10_000
    stampede: Annotated[
        Stampede,
        Option(
            "Keep clients from all reloading an expired entry at once: by jittered expiry, one "
            "loader at a time and early refresh. With topology, hubs are refreshed earlier."
        ),
    ] = "none"
    frequency_aware: Annotated[bool, Option("Keep often-used cache entries longer (LRFU).")] = False
    prefetch: Annotated[
        bool, Option("Load the answer that usually comes next into the cache, in the background.")
    ] = False
    overlap: Annotated[bool, Option("Cache single steps too, so that queries share them.")] = False

    def __post_init__(self) -> None:
        if self.techniques and not self.in_use:
            technique = self.techniques[0].capitalize()
            raise InputError(f"{technique} is a technique of the cache. Add --cache.")

    @property
    def in_use(self) -> bool:
        return self.cache or bool(self.cache_url)

    @property
    def techniques(self) -> list[str]:
        switches = {
            f"{self.stampede} stampede protection": self.stampede != "none",
            "frequency-aware retention": self.frequency_aware,
            "prefetch": self.prefetch,
            "reuse of overlapping subqueries": self.overlap,
        }
        return [name for name, on in switches.items() if on]


@dataclass(frozen=True)
class TraverseOptions:
    paths: Annotated[
        Sequence[str],
        Option(
            "Follow a path of your own, such as person/knows/^hasCreator. Repeat it for several.",
            key="path",
        ),
    ] = ()
    strategy: Annotated[
        Strategy,
        Option(
            "Traverse in one call on the server, or breadth-first or depth-first from the client."
        ),
    ] = "server"
    parallelism: Annotated[
        int, Option("Connections of each client, for the parallel strategies.", low=2, high=64)
    ] = 4
    reading: ReadOptions = field(default_factory=ReadOptions)
    caching: CacheOptions = field(default_factory=CacheOptions)


@dataclass(frozen=True)
class SscaOptions:
    hops: Annotated[
        int, Option("How many hops K1, K2 and K4 go from their source.", low=1, high=100)
    ] = 2
    min_weight: Annotated[
        int,
        Option(
            "The least weight of an edge that K1 follows. On an edge list, the default is its "
            "median weight.",
            low=1,
            high=10**9,
        ),
    ] = 51
    budget: Annotated[
        int,
        Option(
            "The most total weight of a path that K3 follows. On an edge list, the default is "
            "fitted to its weights and degrees.",
            low=0,
            high=10**9,
        ),
    ] = 15
    reading: ReadOptions = field(default_factory=ReadOptions)
    caching: CacheOptions = field(default_factory=CacheOptions)
    left_open: Sequence[str] = field(default=(), repr=False)
    """Those of `min_weight` and `budget` that the user did not give."""
