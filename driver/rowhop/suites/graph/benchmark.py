"""A run of the traversals or of the kernels, with or without the cache."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from random import Random

from rowhop.config.models import (
    CacheOptions,
    ReadOptions,
    RunOptions,
    SscaOptions,
    TraverseOptions,
    as_recorded,
)
from rowhop.engine.contract import Composition
from rowhop.results.record import Record
from rowhop.runner import saving, variety
from rowhop.runner.phases import Job, RunProgress, measure
from rowhop.runner.saving import Destination
from rowhop.server import limits, pooling
from rowhop.suites.graph import kernels, paths
from rowhop.suites.graph.kernels import Kernels
from rowhop.suites.graph.traversals import Traversals
from rowhop.suites.graph.workload import GraphWorkload, Reads
from rowhop.suites.snb import notice
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError, ServerError
from rowhop_loader import bulk, definitions, fingerprint, manifest
from rowhop_loader.manifest import Manifest
from rowhop_loader.snb import reset
from rowhop_loader.ssca import load as ssca_load

_NOTICE = (
    "These are not LDBC Benchmark Results. The data model is derived from the LDBC Social Network "
    "Benchmark (Linked Data Benchmark Council, CC-BY 4.0); the traversals are no part of it."
)


@dataclass(frozen=True)
class _Work:
    name: str
    schema: str
    reads: Reads
    composition: Composition | None
    places: Mapping[str, str]
    """For each kind of source, the SQL of where its ids are."""
    options: Record
    description: str


def traverse(
    dsn: str,
    run: RunOptions,
    reading: ReadOptions,
    own: TraverseOptions,
    cache: CacheOptions,
    progress: RunProgress,
) -> Record:
    named = [] if own.paths and reading.only is None else _selected(reading.only, paths.STUDY)
    every = dict.fromkeys([*(paths.STUDY[name] for name in named), *map(paths.parse, own.paths)])
    reads = Traversals(list(every), own.strategy, own.parallelism)
    if cache.overlap and own.strategy.startswith("dfs"):
        raise InputError("--overlap assembles answers breadth-first. Use another --strategy.")
    composition = None if own.strategy == "server" else reads
    words = f"Strategy {own.strategy}" + f", {reads.width} connections each" * (reads.width > 1)
    words = "Assembled breadth-first from cached steps" if cache.overlap else words
    work = _Work("traverse", "snb", reads, composition, paths.SOURCES, as_recorded(own), words)
    return _run(dsn, run, reading, work, cache, progress)


def ssca(
    dsn: str,
    run: RunOptions,
    reading: ReadOptions,
    own: SscaOptions,
    cache: CacheOptions,
    progress: RunProgress,
) -> Record:
    reads = Kernels(_selected(reading.only, kernels.NAMES), own)
    words = f"{own.hops} hops, heavy from weight {own.min_weight}, a budget of {own.budget}"
    places = {kernels.SOURCE_KIND: kernels.SOURCES}
    work = _Work("ssca", "ssca", reads, None, places, as_recorded(own), words)
    return _run(dsn, run, reading, work, cache, progress)


def _selected(only: str | None, names: Collection[str]) -> list[str]:
    chosen = names if only is None else only.replace(",", " ").upper().split() or [""]
    if unknown := [word for word in chosen if word not in names]:
        raise InputError(
            f"--only: there is no operation {unknown[0]!r}. List any of {', '.join(names)}."
        )
    return [name for name in names if name in chosen]


def _run(
    dsn: str,
    options: RunOptions,
    reading: ReadOptions,
    work: _Work,
    cache: CacheOptions,
    progress: RunProgress,
) -> Record:
    if options.queries and (work.composition or cache.overlap):
        raise InputError(
            "--queries replaces whole calls, which this strategy or --overlap never makes."
        )
    if cache.cache and options.scheduler and not cache.cache_url:
        raise InputError("Other hosts cannot reach a private Redis. Name one with --cache-url.")
    destination = Destination.choose(work.name, options)
    with database.exclusive(dsn, work.schema) as conn, ExitStack() as stack:
        composition, described = work.composition, None
        if cache.cache:
            from rowhop.suites.graph.cache import counters, tier

            composition = cached = stack.enter_context(
                tier.cold(work.reads, cache, options.timeout_s)
            )
            described = as_recorded(cache) | {
                "techniques": cache.techniques,
                "redis": cached.redis_version,
            }
        route = pooling.choose(conn, dsn, options)
        # Without a writer there are no predicate locks to run out of.
        if not options.read_dsns:
            unlocked = replace(options, isolation="repeatable-read")
            limits.check(conn, route, unlocked, work.reads.width)
        loaded = _unchanged(conn, dsn, work.schema, progress)
        warnings = [notice.SYNTHETIC] * bool(loaded.source.get("synthetic"))
        warnings += loaded.warnings + definitions.warnings(conn, work.schema, loaded)
        kinds = sorted({read.source_kind for read in work.reads.reads})
        sources = {
            k: _sample(conn, k, work.places[k], reading.sources, options.seed) for k in kinds
        }
        distinct = {kind: len(set(ids)) for kind, ids in sources.items()}
        too_small = "Raise --sources" if reading.sources < variety.FEWEST else "Load more data"
        remedy = f"{too_small}, for at least {variety.FEWEST} of each kind."
        warnings += variety.warnings(distinct, "sources", remedy)
        for text in warnings:
            progress.note(text)
        workload = GraphWorkload(
            work.reads.reads, sources, options.seed, reading.skew, reading.locality, reading.rate
        )
        job = Job(
            work.name,
            workload,
            work.schema,
            loaded,
            route,
            warnings,
            offered_ops_s=reading.rate,
            tasks=reading.requests,
            composition=composition,
        )
        measured = measure(job, conn, dsn, options, destination, progress)
        record, tally = measured.record, measured.tally
        pool = max(map(len, sources.values()))
        spread = f"skewed by {reading.skew:g}" if reading.skew else "uniform"
        record[work.name] = {
            "description": f"{work.description}; up to {pool:,} sources of a kind, {spread}",
            "options": as_recorded(reading) | work.options,
            "distinct_sources": distinct,
            "cache": described,
            "mean_result_size": {
                name: round(own.marks / own.service.count, 2)
                for name, own in tally.operations.items()
                if own.service.count
            },
        }
        record["cache"] = (
            counters.summary(tally.counters, overlap=cache.overlap) if described else None
        )
        if work.schema == "snb":
            record["notice"] = _NOTICE
        saving.save(record, measured.files, progress)
    saving.publish(record, options, progress)
    return record


def _unchanged(conn: Connection, dsn: str, schema: str, progress: RunProgress) -> Manifest:
    if schema == "snb":
        return reset.ensure_fresh(conn, dsn, progress)
    loaded = manifest.require(conn, schema)
    with bulk.crew(dsn, schema) as crew:
        if fingerprint.take(crew, schema, ssca_load.TABLES) != loaded.fingerprint:
            raise ServerError(
                "Another client has written to ssca.edge, so this is not the graph that was "
                "loaded. Load again with `rowhop ssca load --replace`."
            )
    return loaded


def _sample(conn: Connection, kind: str, place: str, count: int, seed: int) -> Sequence[int]:
    rows = conn.execute(
        f"SELECT id FROM {place} ORDER BY hashint8extended(id, %s), id LIMIT %s",
        [Random(seed).getrandbits(63), count],
    ).fetchall()
    if not rows:
        raise InputError(f"The loaded data has no {kind} to start from. Choose others with --only.")
    return [id_ for (id_,) in rows]
