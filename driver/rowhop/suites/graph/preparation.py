"""Prepares a run of graph reads: the cache, if there is one, and the vertices to start from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from rowhop.engine.contract import Composition
from rowhop.runner import sampling, variety
from rowhop.runner.benchmark import Benchmark, Context, L
from rowhop.runner.phases import Job, Measured
from rowhop.suites.graph.options import CacheOptions, SscaOptions, TraverseOptions
from rowhop.suites.graph.workload import GraphWorkload, Reads
from rowhop_core.errors import InputError
from rowhop_core.options import as_recorded
from rowhop_loader.manifest import Manifest

GraphOptions = TypeVar("GraphOptions", TraverseOptions, SscaOptions)


@dataclass(frozen=True)
class Work:
    reads: Reads
    description: str
    places: Mapping[str, str]
    """For each kind of source, the SQL of where its ids are."""
    ensure_fresh: Callable[[], Manifest]
    """Brings the data to its loaded state, or refuses it."""
    composition: Composition | None = None
    warnings: Sequence[str] = ()
    notice: str | None = None


@contextmanager
def prepared(
    benchmark: Benchmark[L, GraphOptions], context: Context, options: GraphOptions, work: Work
) -> Iterator[Job]:
    run, reading, caching = context.options, options.reading, options.caching
    if run.queries and (work.composition or caching.overlap):
        raise InputError(
            "--queries replaces whole calls, which this strategy or --overlap never makes."
        )
    if caching.cache and run.scheduler and not caching.cache_url:
        raise InputError("Other hosts cannot reach a private Redis. Name one with --cache-url.")
    if not caching.in_use and caching != CacheOptions():
        context.progress.note("Without --cache, --cache-ttl and --cache-size have no effect.")
    with ExitStack() as stack:
        composition, cache_settings = work.composition, None
        if caching.in_use:
            from rowhop.suites.graph.cache import counters, tier  # Redis is optional.

            composition = cached = stack.enter_context(
                tier.cold(work.reads, caching, run.timeout_s)
            )
            extra = {"cache": True, "techniques": caching.techniques, "redis": cached.redis_version}
            cache_settings = as_recorded(caching) | extra
        route, _ = context.admit(work.reads.width, read_only=True)
        loaded = work.ensure_fresh()
        kinds = sorted({read.source_kind for read in work.reads.reads})
        sources = {k: _sample(context, k, work.places[k], reading.sources) for k in kinds}
        distinct: dict[str, int] = {kind: len(set(ids)) for kind, ids in sources.items()}
        too_small = "Raise --sources" if reading.sources < variety.FEWEST else "Load more data"
        remedy: str = f"{too_small}, for at least {variety.FEWEST} of each kind."

        def add_details(measured: Measured) -> Measured:
            tally, most = measured.tally, max(map(len, sources.values()))
            spread = f"skewed by {reading.skew:g}" if reading.skew else "uniform"
            details = {
                "description": f"{work.description}; up to {most:,} sources of a kind, {spread}",
                "options": as_recorded(reading) | as_recorded(options),
                "distinct_sources": distinct,
                "cache": cache_settings,
                "mean_result_size": {
                    name: round(calls.marks / calls.service.count, 2)
                    for name, calls in tally.operations.items()
                    if calls.service.count
                },
            }
            counts = cache_settings and counters.summary(tally.counters, overlap=caching.overlap)
            fields: dict[str, object] = {benchmark.name: details, "cache": counts}
            fields |= {"notice": work.notice} if work.notice else {}
            return replace(measured, run=measured.run.extended(benchmark.run_type, **fields))

        yield Job(
            benchmark.name,
            GraphWorkload(
                work.reads.reads, sources, run.seed, reading.skew, reading.locality, reading.rate
            ),
            benchmark.schema,
            loaded,
            route,
            [*work.warnings, *variety.warnings(distinct, "sources", remedy)],
            offered_ops_s=reading.rate,
            tasks=reading.requests,
            composition=composition,
            add_details=add_details,
        )


def _sample(context: Context, kind: str, place: str, count: int) -> Sequence[int]:
    if not (ids := sampling.ids(context.conn, place, count, context.options.seed)):
        raise InputError(f"The loaded data has no {kind} to start from. Choose others with --only.")
    return ids
