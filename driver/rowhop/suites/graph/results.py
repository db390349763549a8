"""What the traversals and the kernels add to their runs and loads, and to their reports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import PurePath
from typing import ClassVar, Self, TypeVar

from rowhop.results import work
from rowhop.results.load import Load
from rowhop.results.run import Run
from rowhop.results.settings import compared_options
from rowhop.results.stored import Amount, Count, Facts, Share, Stored
from rowhop.results.work import Returned, Work
from rowhop.suites.graph.options import ReadOptions, SscaOptions, TraverseOptions
from rowhop_loader.ssca.file_graph import FileGraph

R = TypeVar("R", bound="GraphRun")

_SOURCES_THAT_MATTER_WITH_SKEW = 10


class CacheSettings(Stored):
    """Its other fields are the cache's options."""

    techniques: list[str]
    redis: str


class CacheCounts(Stored):
    """Its other fields are counters, which docs/traversals.md lists."""

    lookups: Count
    hit_rate: Share | None
    served_by: dict[str, Share | None]


class Reading(Stored):
    description: str
    options: Facts
    cache: CacheSettings | None
    distinct_sources: dict[str, Count] | None = None
    mean_result_size: dict[str, Amount]

    @property
    def sources(self) -> int:
        asked = self.options.get("sources")
        return max(1, asked) if isinstance(asked, int) else ReadOptions.sources


class GraphRun(Run):
    options_type: ClassVar[type]

    cache: CacheCounts | None

    @property
    def reading(self) -> Reading:
        details: Reading = getattr(self, self.workload)
        return details

    def describe(self) -> Iterator[str]:
        yield self.reading.description
        if not (self.reading.cache and self.cache):
            return
        yield f"Cache with {', '.join(self.reading.cache.techniques) or 'no technique'}"
        if self.cache.hit_rate is not None:
            shares = (
                f"{share or 0:.1%} by the {who}" for who, share in self.cache.served_by.items()
            )
            yield f"Hit rate {self.cache.hit_rate:.1%}; lookups were served {', '.join(shares)}"
        counts = ((name, n) for name, n in self.cache.as_json().items() if isinstance(n, int))
        yield ", ".join(f"{name.replace('_', ' ')} {n:,}" for name, n in counts).capitalize()

    def summary_columns(self) -> Facts:
        if not self.cache:
            return {}
        counts = {f"cache_{k}": v for k, v in self.cache.as_json().items() if k != "served_by"}
        return counts | {f"served_by_{who}": share for who, share in self.cache.served_by.items()}

    def workload_settings(self) -> Facts:
        options = compared_options(self.reading.options, ReadOptions, self.options_type)
        return {
            "cache": self.reading.cache.as_json() if self.reading.cache else None,
            "options": options,
        }

    @classmethod
    def compare_work(cls, sides: tuple[Sequence[Self], Sequence[Self]], name: str) -> Work | None:
        """Rows depend on the strategy and the cache. The answer's size does not."""
        sizes = attrgetter("reading.mean_result_size")
        return work.judged(sides, name, _sizes_differ, "result size", sizes)


class TraverseRun(GraphRun):
    title: ClassVar[str] = "Traversal"
    options_type: ClassVar[type] = TraverseOptions

    traverse: Reading


class SscaRun(GraphRun):
    title: ClassVar[str] = "SSCA"
    options_type: ClassVar[type] = SscaOptions

    ssca: Reading

    def describe(self) -> Iterator[str]:
        if "file" in self.data.source:
            yield f"{self._graph}: {_size(self.data.rows)}"
        yield from super().describe()

    @classmethod
    def comparison_warnings(cls, runs: Sequence[Self]) -> Iterator[str]:
        graphs = sorted({run._graph for run in runs})
        if len(graphs) > 1 and len({run.data.fingerprint.get("edge") for run in runs}) > 1:
            yield f"The runs met different graphs. {'. '.join(graphs)}."

    @property
    def _graph(self) -> str:
        source = self.data.source
        if "file" not in source:
            return "Generated graph"
        name, checksum = PurePath(str(source["file"])).name, str(source.get("sha256"))
        return f"Edge list {name} (SHA-256 {checksum[:12]})"


class SscaLoad(Load):
    scale: Count
    edge_factor: Count
    seed: int

    def describe(self) -> Iterator[str]:
        yield f"Loaded {_size(self.rows)} in {self.seconds:.1f} s; {self.layout}."


class EdgeListLoad(Load):
    edge_list: FileGraph

    def describe(self) -> Iterator[str]:
        graph = self.edge_list
        yield f"Loaded {_size(self.rows)} in {self.seconds:.1f} s; {self.layout}."
        direction = "Each edge leads both ways" if graph.undirected else "The edges are directed"
        yield f"{direction}. {graph.loops:,} are loops, and {graph.repeated:,} repeat another."
        if graph.text_ids:
            yield "The ids were read as names, and numbered. Table ssca.vertex_name has both."
        origin = f"column {graph.weight_column}" if graph.weight_column else f"--seed {graph.seed}"
        yield (
            f"The weights, {graph.lowest_weight:,} to {graph.highest_weight:,}, "
            f"{'come' if graph.weight_column else 'are random,'} from {origin}."
        )
        yield f"Runs default to --min-weight {graph.min_weight} and --budget {graph.budget}."


def _size(rows: Mapping[str, int]) -> str:
    return f"{rows.get('edges', 0):,} edges among {rows.get('vertices', 0):,} vertices"


def _sizes_differ(less: Returned[R], more: Returned[R]) -> bool:
    runs = [*less.runs, *more.runs]
    if any(run.options.get("seed") != runs[0].options.get("seed") for run in runs):
        # Each seed draws its own sources, and more calls of the same few say nothing new.
        sources = min(run.reading.sources for run in runs)
        if any(run.reading.options.get("skew") for run in runs):
            sources = min(sources, _SOURCES_THAT_MATTER_WITH_SKEW)
        less, more = (replace(side, calls=min(side.calls, sources)) for side in (less, more))
    return work.unlimited_differ(less, more)
