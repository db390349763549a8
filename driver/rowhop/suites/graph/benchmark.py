"""The two benchmarks of graph reads: traversals of SNB's data, and kernels on a weighted graph."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import replace

from rowhop.config.given import Given
from rowhop.results.load import Load
from rowhop.runner.benchmark import Benchmark, Context
from rowhop.runner.phases import Job
from rowhop.suites.graph import kernels, paths
from rowhop.suites.graph.kernels import Kernels
from rowhop.suites.graph.options import SscaOptions, TraverseOptions
from rowhop.suites.graph.preparation import Work, prepared
from rowhop.suites.graph.results import EdgeListLoad, SscaLoad, SscaRun, TraverseRun
from rowhop.suites.graph.traversals import Traversals
from rowhop.suites.snb import notice
from rowhop.suites.snb.benchmark import Snb
from rowhop_core import database
from rowhop_core.errors import InputError, ServerError
from rowhop_core.progress import Progress
from rowhop_loader import consistency, manifest
from rowhop_loader.manifest import Manifest
from rowhop_loader.snb import load as snb_loading
from rowhop_loader.snb import reset
from rowhop_loader.ssca import load as ssca_loading
from rowhop_loader.ssca.file_graph import FileGraph
from rowhop_loader.ssca.rmat import MAX_WEIGHT

_NOTICE = (
    "These are not LDBC Benchmark Results. The data model is derived from the LDBC Social Network "
    "Benchmark (Linked Data Benchmark Council, CC-BY 4.0); the traversals are no part of it."
)


class Traverse(Benchmark[snb_loading.LoadRequest, TraverseOptions]):
    name, schema = "traverse", Snb.schema
    load_options, options, run_type = Snb.load_options, TraverseOptions, TraverseRun
    disclaimer = Snb.disclaimer

    def load(self, dsn: str, options: snb_loading.LoadRequest, progress: Progress) -> Load:
        if options.implementation != "tuned":
            raise InputError("The traversals read the tuned tables. Leave `implementation` out.")
        return Snb().load(dsn, options, progress)

    def prepare(self, context: Context, options: TraverseOptions) -> AbstractContextManager[Job]:
        """Run T1 to T7, or your own paths, and report their latencies."""
        only, overlap = options.reading.only, options.caching.overlap
        if overlap and options.strategy.startswith("dfs"):
            raise InputError("--overlap assembles answers breadth-first. Use another --strategy.")
        named = [] if options.paths and only is None else _selected(only, paths.STUDY)
        every = [*(paths.STUDY[name] for name in named), *map(paths.parse, options.paths)]
        reads = Traversals(list(dict.fromkeys(every)), options.strategy, options.parallelism)
        description = f"Strategy {options.strategy}"
        if overlap:
            description = "Assembled breadth-first from cached steps"
        elif reads.width > 1:
            description += f", {reads.width} connections each"
        work = Work(
            reads,
            description,
            paths.SOURCES,
            lambda: reset.freshness().ensure_fresh(context.conn, context.dsn, context.progress),
            composition=None if options.strategy == "server" else reads,
            warnings=[notice.SYNTHETIC] if context.loaded.source["synthetic"] else [],
            notice=_NOTICE,
        )
        return prepared(self, context, options, work)


class Ssca(Benchmark[ssca_loading.LoadRequest, SscaOptions]):
    name = schema = ssca_loading.SCHEMA
    load_options, options, run_type = ssca_loading.LoadRequest, SscaOptions, SscaRun

    def load(self, dsn: str, options: ssca_loading.LoadRequest, progress: Progress) -> Load:
        """Generate an R-MAT graph and load it, or load your own with --edges."""
        loaded = ssca_loading.load(dsn, options, progress)
        if graph := FileGraph.of(loaded.manifest.source):
            return EdgeListLoad.of(loaded, edge_list=graph)
        return SscaLoad.of(loaded, **loaded.manifest.source)

    def prepare(self, context: Context, options: SscaOptions) -> AbstractContextManager[Job]:
        """Run K1 to K4 and report their latencies."""

        def unchanged() -> Manifest:
            if consistency.changed_tables(context.dsn, self.schema, context.loaded):
                raise ServerError(
                    "Another client has written to ssca.edge, so this is not the graph that was "
                    "loaded. Load again with `rowhop ssca load --replace`."
                )
            return context.loaded

        if graph := FileGraph.of(context.loaded.source):
            fitted = {name: getattr(graph, name) for name in options.left_open}
            options = replace(options, **fitted)
        selected = _selected(options.reading.only, kernels.NAMES)
        lightest, heaviest = _weights(graph)
        if "K1" in selected and options.min_weight > heaviest:
            raise InputError(
                f"--min-weight is {options.min_weight}, but no edge weighs more than {heaviest}, "
                "so K1 would follow none. Lower it."
            )
        idle = (
            f"--budget is {options.budget}, but no edge weighs less than {lightest}, so K3 follows "
            "none and looks fast."
        )
        work = Work(
            Kernels(selected, options),
            f"{options.hops} hops, heavy from weight {options.min_weight}, a budget of "
            f"{options.budget}",
            {kernels.SOURCE_KIND: kernels.SOURCES},
            unchanged,
            warnings=[idle] if "K3" in selected and options.budget < lightest else [],
        )
        return prepared(self, context, options, work)

    def settle(self, given: Given, progress: Progress) -> Given:
        left_open = [name for name in ("min_weight", "budget") if name not in given]
        return given.overruled_by({"left_open": tuple(left_open)})

    def check_data(self, dsn: str, progress: Progress) -> list[consistency.Finding]:
        with database.connect(dsn) as conn:
            loaded = manifest.require(conn, self.schema)
        graph = FileGraph.of(loaded.source)
        ids = (graph.lowest_id, graph.highest_id) if graph else (0, loaded.rows["vertices"] - 1)
        findings = consistency.check(dsn, self.schema, progress, *ids, *_weights(graph))
        return [*findings, consistency.unchanged(dsn, self.schema)]


def _weights(graph: FileGraph | None) -> tuple[int, int]:
    """The lowest and the highest."""
    return (graph.lowest_weight, graph.highest_weight) if graph else (1, MAX_WEIGHT)


def _selected(only: str | None, names: Collection[str]) -> list[str]:
    chosen = names if only is None else only.replace(",", " ").upper().split() or [""]
    if unknown := [word for word in chosen if word not in names]:
        raise InputError(
            f"--only: there is no operation {unknown[0]!r}. List any of {', '.join(names)}."
        )
    return [name for name in names if name in chosen]
