"""Makes a matrix's runs, a repeat of every variant at a time, and carries on where it stopped."""

import json
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from rowhop.config.given import Given
from rowhop.config.models import RunOptions
from rowhop.results import folders, stored
from rowhop.results import record as records
from rowhop.results.run import Run
from rowhop.runner import execution
from rowhop.runner.phases import RunProgress
from rowhop.server import databases
from rowhop.studies.matrix import plan, preparation
from rowhop.studies.matrix.plan import Matrix, Variant
from rowhop.studies.matrix.servers import Servers
from rowhop.suites import stored_runs
from rowhop_core.errors import InputError, RowhopError
from rowhop_core.home import home
from rowhop_core.locks import alone
from rowhop_core.progress import Progress
from rowhop_loader.pipeline import LoadOptions

FORMAT_VERSION = 1


@dataclass(frozen=True)
class MatrixRequest:
    matrix: Matrix
    dsn: str | None
    out: Path | None
    replace: bool


@dataclass(frozen=True)
class Done:
    folder: Path
    runs: list[tuple[Variant, int, Run]]
    """Each with its repeat's number."""
    made: int
    interrupted: bool = False
    refusal: RowhopError | None = None
    """Why the next run could not be made."""


def execute(
    request: MatrixRequest, progress: RunProgress, between_runs: Callable[[], None]
) -> Done:
    """`between_runs` may raise KeyboardInterrupt, to end the matrix before its next run."""
    matrix = request.matrix
    with ExitStack() as stack:
        servers = stack.enter_context(closing(Servers(request.dsn, matrix.variants, progress)))
        chosen = {v.name: options_of(v, matrix.path, progress) for v in matrix.variants}
        digest = matrix.digest(
            *(servers.identity(v, str(matrix.path)) for v in matrix.variants),
            *(c for v in matrix.variants for c in v.benchmark.input_checksums(chosen[v.name][2])),
        )
        folder = request.out or Path("results", f"matrix-{matrix.path.stem}-{digest}")
        order = [(v, n) for n in range(1, matrix.repeats + 1) for v in matrix.variants]
        places = [folder / "runs" / variant.folder / str(repeat) for variant, repeat in order]
        programs = _check_folder(folder, digest, servers.named_programs(matrix.variants))
        if not all(map(_finished, places)):
            stack.enter_context(alone(home() / "matrix", "matrix"))
            for variant in matrix.variants:
                servers.check(variant, str(matrix.path))
        stack.enter_context(alone(folder, "matrix"))
        unfinished = folder / "matrix.json.new"
        identity = {"format_version": FORMAT_VERSION, "digest": digest, "pg_bin": programs}
        unfinished.write_text(json.dumps(identity))
        unfinished.replace(folder / "matrix.json")

        loaded: dict[tuple[object, ...], Mapping[str, object]] = {}
        # Nothing can be trusted to undo a setup. So that all start alike, each run gets a copy.
        on_copies = any(variant.setup or variant.teardown for variant in matrix.variants)
        earlier = [stored_runs.read(place) for place in places if _finished(place)]
        company = plan.company(matrix.variants, earlier)

        def make(variant: Variant, place: Path) -> None:
            server, benchmark = servers.prepare(variant), variant.benchmark
            load, options, workload_options = chosen[variant.name]
            workload_options = benchmark.on_equal_terms(workload_options, company)
            slot = (servers.dsn_of(variant), variant.pg_bin, benchmark.schema_for(workload_options))
            if load and loaded.get(slot) != variant.load:
                may_replace = server.is_disposable or request.replace or slot in loaded
                benchmark.load(server.dsn, replace(load, replace=may_replace), progress)
                loaded[slot] = variant.load
            elif not on_copies:
                workload_options = benchmark.with_reset(workload_options)
            options = replace(options, out=place, label=variant.name)
            if not benchmark.schema and "seed" not in variant.run:  # Nothing resets its tables.
                options = replace(options, seed=options.seed + int(place.name))  # Its repeat.
            dsn = server.with_settings
            with ExitStack() as copy:
                if on_copies:
                    name = f"rowhop_matrix_{digest}"
                    dsn = copy.enter_context(databases.scratch(dsn, name, progress, copy=True))
                    options = preparation.reading_from(name, options)
                    data = preparation.Data(variant, dsn, options, workload_options)
                    copy.enter_context(preparation.set_up(data, progress))
                    preparation.settle([data], progress)
                execution.execute(benchmark, dsn, options, workload_options, progress)

        runs, made = list[tuple[Variant, int, Run]](), 0
        for number, ((variant, repeat), place) in enumerate(zip(order, places, strict=True), 1):
            if not _finished(place):
                progress.note(f"[{number}/{len(order)}] {variant.name}, repeat {repeat}")
                shutil.rmtree(place, ignore_errors=True)
                try:
                    between_runs()
                    make(variant, place)
                except KeyboardInterrupt:
                    return Done(folder, runs, made, interrupted=True)
                except RowhopError as error:
                    return Done(folder, runs, made, refusal=error)
                if not _finished(place):
                    return Done(folder, runs, made, interrupted=True)
                made += 1
            runs.append((variant, repeat, stored_runs.read(place)))
    return Done(folder, runs, made)


def options_of(
    variant: Variant, path: Path, progress: Progress
) -> tuple[LoadOptions | None, RunOptions, object]:
    """The variant's checked options: of its load if it has one, of any run, of its workload."""
    benchmark, origin, load = variant.benchmark, f"{path}, variant {variant.name!r}", None
    if variant.load and not benchmark.schema:
        raise InputError(
            f"{origin}: {variant.workload} runs on your own tables, and has no load. Remove "
            "[load], or give it to another workload alone, as in [linkbench.load]."
        )
    to_load, to_run = (
        Given.nothing_of(*kinds).with_keys(table, f"{origin}, [{part}]", path.parent)
        for part, table, kinds in (
            ("load", variant.load, [benchmark.load_options]),
            ("run", variant.run, [benchmark.options, RunOptions]),
        )
    )
    for name, value in to_load.values.items():
        if isinstance(value, Path) and not value.exists():
            raise InputError(
                f"{origin}: there is no {value}. Correct load.{to_load.options[name].key}."
            )
    for name in (name for name, one in to_run.options.items() if one.option.follows_load):
        chosen = [{name: given.values[name]} for given in (to_load, to_run) if name in given]
        if chosen and chosen[0] != chosen[-1]:
            raise InputError(f"{origin}: load.{name} and run.{name} differ. Give only one.")
        for value in chosen:
            to_load, to_run = to_load.overruled_by(value), to_run.overruled_by(value)
    try:
        load = to_load.build(benchmark.load_options) if variant.load else None
        options, workload_options = execution.chosen(benchmark, to_run, progress)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    options = replace(options, pg_bin=variant.build, setup=variant.setup.summary)
    return load, options, workload_options


def _finished(place: Path) -> bool:
    return (place / records.NAME).exists() and stored_runs.read(place).status != "interrupted"


def _check_folder(folder: Path, digest: str, programs: str | None) -> str | None:
    """Returns the build that the folder's runs are to have, if ROWHOP_PG_BIN ever named one."""
    if (folder / "matrix.json").exists():
        identity = stored.read_json(folder / "matrix.json")
        if (identity.get("format_version"), identity.get("digest")) != (FORMAT_VERSION, digest):
            raise InputError(
                f"{folder} holds the runs of another matrix, or of this one before it was "
                "changed. Name another folder with --out."
            )
        earlier = identity.get("pg_bin")
        if programs and earlier and programs != earlier:
            raise InputError(
                f"{folder} holds runs on the PostgreSQL in {earlier}, but ROWHOP_PG_BIN names "
                f"{programs}. Name another folder with --out."
            )
        programs = programs or (str(earlier) if earlier else None)
        folders.check_folder(folder)
    elif (folder / "runs").exists() or (folder / "summary.csv").exists():
        raise InputError(f"{folder} holds files that no matrix made. Name another with --out.")
    else:
        folders.check_folder(folder, ["report.html", "charts"])
    return programs
