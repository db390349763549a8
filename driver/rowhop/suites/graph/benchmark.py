"""The two benchmarks of graph reads: traversals of SNB's data, and kernels on an R-MAT graph."""

from collections.abc import Collection
from contextlib import AbstractContextManager

from rowhop.results.load import Load
from rowhop.runner.benchmark import Benchmark, Context
from rowhop.runner.phases import Job
from rowhop.suites.graph import kernels, paths
from rowhop.suites.graph.kernels import Kernels
from rowhop.suites.graph.options import SscaOptions, TraverseOptions
from rowhop.suites.graph.preparation import Work, prepared
from rowhop.suites.graph.results import SscaLoad, SscaRun, TraverseRun
from rowhop.suites.graph.traversals import Traversals
from rowhop.suites.snb import notice
from rowhop.suites.snb.benchmark import Snb
from rowhop_core.errors import InputError, ServerError
from rowhop_core.progress import Progress
from rowhop_loader import consistency
from rowhop_loader.manifest import Manifest
from rowhop_loader.snb import load as snb_loading
from rowhop_loader.snb import reset
from rowhop_loader.ssca import load as ssca_loading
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
            lambda: reset.ensure_fresh(context.conn, context.dsn, context.progress),
            composition=None if options.strategy == "server" else reads,
            warnings=[notice.SYNTHETIC] if context.loaded.source["synthetic"] else [],
            notice=_NOTICE,
        )
        return prepared(self, context, options, work)


class Ssca(Benchmark[ssca_loading.LoadRequest, SscaOptions]):
    name = schema = ssca_loading.SCHEMA
    load_options, options, run_type = ssca_loading.LoadRequest, SscaOptions, SscaRun

    def load(self, dsn: str, options: ssca_loading.LoadRequest, progress: Progress) -> Load:
        """Generate an R-MAT graph and load it."""
        loaded = ssca_loading.load(dsn, options, progress)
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

        work = Work(
            Kernels(_selected(options.reading.only, kernels.NAMES), options),
            f"{options.hops} hops, heavy from weight {options.min_weight}, a budget of "
            f"{options.budget}",
            {kernels.SOURCE_KIND: kernels.SOURCES},
            unchanged,
        )
        return prepared(self, context, options, work)

    def check_data(self, dsn: str, progress: Progress) -> list[consistency.Finding]:
        findings = consistency.check(dsn, self.schema, progress, MAX_WEIGHT)
        return [*findings, consistency.unchanged(dsn, self.schema)]


def _selected(only: str | None, names: Collection[str]) -> list[str]:
    chosen = names if only is None else only.replace(",", " ").upper().split() or [""]
    if unknown := [word for word in chosen if word not in names]:
        raise InputError(
            f"--only: there is no operation {unknown[0]!r}. List any of {', '.join(names)}."
        )
    return [name for name in names if name in chosen]
