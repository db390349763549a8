"""The one way from a benchmark and its options to a saved run."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from rowhop.config import addresses
from rowhop.config.given import Given
from rowhop.config.models import FOREVER_S, LONGEST_WARMUP_S, RunOptions
from rowhop.results.run import Run
from rowhop.runner import saving
from rowhop.runner.benchmark import Benchmark, Context, L, W
from rowhop.runner.phases import Job, Listeners, Measured, RunProgress, measure
from rowhop.runner.saving import Destination
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.options import changed_options
from rowhop_core.progress import Progress
from rowhop_loader import definitions, manifest

_NOTHING_LOADED = manifest.Manifest("plain", "", {}, {}, {}, {}, {})


def execute(
    benchmark: Benchmark[L, W],
    dsn: str,
    options: RunOptions,
    workload_options: W,
    progress: RunProgress,
    listeners: Listeners | None = None,
) -> Run:
    """Prepare, warm up, measure, save and publish. A run that fails is saved and returned too."""
    with prepared(benchmark, dsn, options, workload_options, progress, listeners) as ready:
        run = ready.save(measure(ready.job, ready.conn, dsn, options, ready.destination, progress))
    saving.publish(run, options, progress)
    return run


@dataclass(frozen=True)
class Prepared:
    job: Job
    conn: Connection
    """Holds the lock on the job's schema."""
    destination: Destination
    save: Callable[[Measured], Run]


@contextmanager
def prepared(
    benchmark: Benchmark[L, W],
    dsn: str,
    options: RunOptions,
    workload_options: W,
    progress: Progress,
    listeners: Listeners | None = None,
) -> Iterator[Prepared]:
    """The job is to be measured and saved within the block."""
    schema = benchmark.schema_for(workload_options)
    extra_files = benchmark.extra_files(workload_options)
    destination = Destination.choose(benchmark.name, options, extra_files)
    with database.exclusive(dsn, schema or benchmark.name) as conn:
        load_command = benchmark.load_command(workload_options)
        loaded = manifest.require(conn, schema, load_command) if schema else _NOTHING_LOADED
        context = Context(conn, dsn, loaded, options, destination.folder, progress)
        with benchmark.prepare(context, workload_options) as job:
            warnings = [*job.warnings, *loaded.warnings]
            warnings += definitions.warnings(conn, schema, job.loaded) if schema else []
            for text in [*warnings, *job.notes]:
                progress.note(text)
            job = replace(job, warnings=warnings, listeners=job.listeners.joined(listeners))

            def save(plain: Measured) -> Run:
                measured, changed = job.add_details(plain), changed_options(workload_options)
                # This also refuses a run that its benchmark's type could not read back.
                run = measured.run.extended(benchmark.run_type, changed_options=changed)
                run = saving.save(run, measured.files, progress)
                job.after_saving(run)
                return run

            yield Prepared(job, conn, destination, save)


def run_options(given: Given) -> RunOptions:
    """The options of every run, with the defaults that depend on others or on the environment."""
    options = given.build(RunOptions)
    counted = any(given.values.get(n) for n, one in given.options.items() if one.option.limits_run)
    if counted and "duration_s" not in given:
        options = replace(options, duration_s=FOREVER_S)
    elif "warmup_s" not in given and options.duration_s < FOREVER_S:
        options = replace(options, warmup_s=min(options.duration_s / 10, LONGEST_WARMUP_S))
    if "report" not in given:
        options = replace(options, report=reports_wanted())
    if not options.index:
        addresses.check_index(os.environ.get("ROWHOP_INDEX", ""))
    if options.label:
        storable = options.label.encode(errors="replace").decode().replace("\0", "?")
        options = replace(options, label=storable)
    return options


def reports_wanted() -> bool:
    return os.environ.get("ROWHOP_REPORT", "").lower() not in ("0", "no", "false", "off")


def chosen(benchmark: Benchmark[L, W], given: Given, progress: Progress) -> tuple[RunOptions, W]:
    """The arguments of `execute`, from what a user gave."""
    given = benchmark.settle(given, progress)
    return run_options(given), given.build(benchmark.options)
