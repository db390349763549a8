"""The two sides of `rowhop ab`: their variants, and a server and data for each."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from dataclasses import replace as changed
from pathlib import Path
from typing import Literal

from rowhop.config.models import RunOptions
from rowhop.runner import phases
from rowhop.server import databases, throwaway
from rowhop.studies.ab import keys, loads
from rowhop.studies.matrix import plan, preparation, servers
from rowhop.studies.matrix.execution import options_of
from rowhop.studies.matrix.plan import Matrix, Variant
from rowhop.suites import registry
from rowhop.suites.registry import AnyBenchmark
from rowhop_core import database
from rowhop_core.errors import InputError
from rowhop_core.progress import Progress, Silent
from rowhop_loader import manifest
from rowhop_loader.manifest import Manifest
from rowhop_loader.pipeline import LoadOptions

_ORIGIN = Path("ab")
"""Stands in errors where a matrix has its file. Relative paths start at the current folder."""


@dataclass(frozen=True)
class Side:
    variant: Variant
    """With the keys of its load filled in. It has none if its data was there already."""
    benchmark: AnyBenchmark
    dsn: str = field(repr=False)
    options: RunOptions
    workload_options: object


@dataclass(frozen=True)
class _Place:
    """Where a side's data is to be."""

    variant: Variant
    kind: Literal["cluster", "empty", "copy", "as it is"]
    """A cluster of its own, a scratch database beside `dsn`, or the database in `dsn`."""
    dsn: str = field(repr=False)
    original: Manifest | None
    """The user's data, if the side's load is to repeat it."""


def variants(
    workload: str, both: Sequence[str], a: Sequence[str], b: Sequence[str]
) -> tuple[Variant, Variant]:
    """From KEY=VALUE words. They are named A and B."""
    benchmark = registry.find(workload)
    shared = {"workload": workload, **keys.table(benchmark, "--both", both)}

    def variant_of(name: str, flag: str, words: Sequence[str]) -> Variant:
        own = keys.table(benchmark, flag, words)
        # A side's setup builds on that of both, and so is undone before it.
        for key, tables in (("setup", (shared, own)), ("teardown", (own, shared))):
            lists = [texts for table in tables if isinstance(texts := table.get(key), list)]
            own |= {key: [text for texts in lists for text in texts]} if lists else {}
        return plan.variant_of(_ORIGIN, name, {"--both": shared, flag: own})

    first, second = variant_of("A", "-a", a), variant_of("B", "-b", b)
    for variant in (first, second):
        if variant.server not in (None, plan.PRIVATE):
            database.parse(variant.server or "", f"key 'server' of side {variant.name}")
        _schema_of(variant)
    return first, second


def shown(workload: str, word: str) -> str:
    """A KEY=VALUE word that `variants` took, without anything that may be a password."""
    return keys.shown(registry.find(workload), word)


@contextmanager
def ready(
    variants: Sequence[Variant], named_dsn: str | None, replace: bool, progress: Progress
) -> Iterator[tuple[Side, Side]]:
    """Both sides, each in a database of its own. Their runs must not reset the data."""
    with ExitStack() as stack:
        places = _places(variants, named_dsn, stack, progress)
        has_builds = any(variant.pg_bin for variant in variants)
        every = [_opened(place, stack, progress, checksums=has_builds) for place in places]
        for place, data in zip(places, every, strict=True):
            _load(place, data, stack, progress, replace=replace)
        for data in every:
            stack.enter_context(preparation.set_up(data, progress))
            preparation.keep_statistics(data)
        preparation.settle(every, progress)
        company = plan.company([place.variant for place in places])

        def side(data: preparation.Data) -> Side:
            benchmark = data.variant.benchmark
            own = benchmark.on_equal_terms(data.workload_options, company)
            return Side(data.variant, benchmark, data.dsn, data.options, own)

        first, second = map(side, every)
        yield first, second


def as_matrix(variants: Sequence[Variant], repeats: int, named_dsn: str | None) -> Matrix:
    """For whole runs in turn, on the data that `ready` would choose, by the rules of a matrix."""
    with ExitStack() as stack:
        chosen = [place.variant for place in _places(variants, named_dsn, stack, Silent())]
    # A matrix keeps loaded data on its own server, so either both sides load or neither does.
    usual = next((variant.load for variant in chosen if variant.load), {})
    return Matrix(_ORIGIN, repeats, [v if v.load else loads.on_top_of(usual, v) for v in chosen])


def _schema_of(variant: Variant) -> str:
    """Checks all its options on the way."""
    if variant.load:
        variant = loads.on_top_of(loads.small(variant), variant)
    return variant.benchmark.schema_for(options_of(variant, _ORIGIN, Silent())[2])


def _places(
    variants: Sequence[Variant], named_dsn: str | None, stack: ExitStack, progress: Progress
) -> list[_Place]:
    named = [servers.named_dsn_of(variant, named_dsn) for variant in variants]
    apart = len({databases.identity(dsn) for dsn in named if dsn is not None}) > 1
    chooses_data = any(map(loads.chooses_data, variants))
    with ExitStack() as borrowing:
        private = None
        if None in named and not chooses_data:
            private = borrowing.enter_context(throwaway.borrowed(progress))
        dsns = [private if dsn is None else dsn for dsn in named]
        has_load = bool(variants[0].benchmark.schema)
        found = [
            loads.loaded_in(dsn, variant)
            if has_load and dsn is not None and not chooses_data
            else {}
            for variant, dsn in zip(variants, dsns, strict=True)
        ]
        loads_anew = any(variant.load for variant in variants) or (has_load and not any(found))
        own_clusters = (
            loads_anew
            or private is None
            or any(v.pg_bin or servers.needs_own_server(private, v) for v in variants)
        )
        if not own_clusters:
            stack.enter_context(borrowing.pop_all())
    schemas = [_schema_of(variant) for variant in variants]
    in_use = [there[s] for there in found for s in [*schemas, *there] if s in there]
    original = in_use[0] if in_use else None
    usual = loads.keys_of(original, variants[0]) if original else {}
    if has_load and not original and not loads.is_complete(variants):
        usual = dict(loads.small(variants[0]))
        progress.note(
            f"Loading a small data set: {loads.spelt(usual)}. Choose another with --both load.…"
        )
    places = []
    for variant, name, dsn, there, schema in zip(
        variants, named, dsns, found, schemas, strict=True
    ):
        kind: Literal["cluster", "empty", "copy", "as it is"] = "empty" if loads_anew else "copy"
        if name is None and own_clusters:
            kind = "cluster"
        elif name is not None and apart:
            kind = "as it is"
        if not has_load or (schema in there and kind != "cluster" and not loads_anew):
            places.append(_Place(variant, kind, dsn or "", None))
        else:
            places.append(_Place(loads.on_top_of(usual, variant), kind, dsn or "", original))
    return places


def _opened(
    place: _Place, stack: ExitStack, progress: Progress, *, checksums: bool
) -> preparation.Data:
    """The side's database, on a server that takes its settings and its clients."""
    variant, dsn, origin = place.variant, place.dsn, f"Side {place.variant.name}"
    _, options, workload_options = options_of(variant, _ORIGIN, progress)
    if place.kind == "cluster":
        progress.note(f"{origin}: starting a server of its own.")
        if not variant.benchmark.schema and not variant.setup:
            progress.note("It has no tables. To make some, add --both setup=FILE.sql.")
        cluster = stack.enter_context(
            throwaway.cluster(variant.pg_bin, checksums=checksums, servers_at_once=2)
        )
        dsn = cluster.start(Silent()).dsn()
        # An extension's settings exist only once the restart has loaded its library.
        built_in = {name: value for name, value in variant.settings.items() if "." not in name}
        servers.check_settings(dsn, changed(variant, settings=built_in), origin, is_own=True)
        if variant.settings:
            cluster.stop()
            dsn = cluster.start(Silent(), variant.settings).dsn()
            servers.check_settings(dsn, variant, origin, is_own=True)
    else:
        servers.check_settings(dsn, variant, origin, is_own=False)
        if place.kind != "as it is":
            name, is_copy = f"rowhop_ab_{secrets.token_hex(4)}", place.kind == "copy"
            what = "copying your database to" if is_copy else "creating"
            progress.note(f"{origin}: {what} the scratch database {name}.")
            dsn = stack.enter_context(databases.scratch(dsn, name, progress, copy=is_copy))
            options = preparation.reading_from(name, options)
        else:
            progress.note(f"{origin}: using the database that it names, and writing to it.")
        dsn = servers.with_settings(dsn, variant.settings)
    if variant.benchmark.schema:  # A script's client has one connection, and the check takes two.
        phases.check_server(dsn, options)
    return preparation.Data(variant, dsn, options, workload_options, place.kind != "as it is")


def _load(
    place: _Place, data: preparation.Data, stack: ExitStack, progress: Progress, *, replace: bool
) -> None:
    variant = place.variant
    load = options_of(variant, _ORIGIN, Silent())[0]
    if load is None:
        return
    source = " from the source of your loaded data" if place.original else ""
    progress.note(f"Side {variant.name}: loading{source}.")
    if data.is_scratch:
        load = _unpacking_for_now(load, stack)
    variant.benchmark.load(data.dsn, changed(load, replace=replace), progress)
    with database.connect(data.dsn) as conn:
        rows = manifest.require(conn, data.schema).rows
    if place.original and rows != place.original.rows:
        raise InputError(
            f"Side {variant.name} needs a load of its own, but {loads.spelt(variant.load)} does "
            "not give the rows that you have loaded. Say what to load, with --both load.…"
        )


def _unpacking_for_now(load: LoadOptions, stack: ExitStack) -> LoadOptions:
    """An archive is unpacked into a folder that goes with the side's database."""
    if not getattr(load, "path", None) or not hasattr(load, "data_home"):
        return load
    folder = stack.enter_context(throwaway.folder())
    return changed(load, data_home=folder)  # type: ignore[call-arg]
