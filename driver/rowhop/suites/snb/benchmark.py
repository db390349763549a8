"""The SNB benchmark: its load, and a run on fresh data with a plan that fits it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import click

from rowhop.config.given import Given
from rowhop.results.run import Run
from rowhop.runner.benchmark import Benchmark, Context
from rowhop.runner.phases import Job, Listeners, Measured
from rowhop.suites.snb import ldbc_files, notice, official
from rowhop.suites.snb.choice import choose
from rowhop.suites.snb.operations import COMPLEX, OPERATIONS, SHORT
from rowhop.suites.snb.options import SnbOptions
from rowhop.suites.snb.results import SnbLoad, SnbRun
from rowhop.suites.snb.workload import fit
from rowhop.suites.snb.workload import plan as planning
from rowhop_core import database
from rowhop_core.errors import InputError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import consistency, definitions, manifest, pipeline
from rowhop_loader.snb import load as loading
from rowhop_loader.snb import sizes

_ENOUGH_CALLS = 10


class Snb(Benchmark[loading.LoadRequest, SnbOptions]):
    name, schema = "snb", choose().schema
    load_options, options, run_type = loading.LoadRequest, SnbOptions, SnbRun
    disclaimer = notice.short(synthetic=False)

    def load(self, dsn: str, options: loading.LoadRequest, progress: Progress) -> SnbLoad:
        """Load a Datagen folder or .tar.zst archive.

        The update streams and parameters found with it are remembered for later runs.
        """
        implementation = choose(options.implementation)
        if options.path and options.path.is_file():  # Unpacking takes long, so refuse before it.
            with pipeline.started(dsn, implementation.schema, options, Steps(progress)):
                pass
        with loading.opened(options, progress) as files:
            loaded = implementation.load(dsn, options, files)
        source = loaded.manifest.source
        synthetic = bool(source["synthetic"])
        return SnbLoad.of(
            loaded,
            scale_factor=sizes.scale_factor(loaded.manifest.rows["persons"], synthetic=synthetic),
            implementation=implementation.name,
            schema_name=implementation.schema,
            source=source,
            synthetic=synthetic,
            notice=notice.NOT_LDBC_RESULTS,
        )

    @contextmanager
    def prepare(self, context: Context, options: SnbOptions) -> Iterator[Job]:
        """Run the Interactive workload and report its latencies."""
        conn, dsn, progress = context.conn, context.dsn, context.progress
        implementation = choose(options.implementation)
        freshness = implementation.freshness
        plan = planning.make(
            context.options,
            options,
            context.loaded,
            implementation.statements,
            implementation.lacks,
        )
        schedule, writes = plan.workload.schedule, bool(plan.workload.schedule.inserts)
        connections = len({statement.read_only for statement in plan.workload.statements})
        route, warnings = context.admit(connections, open_files=len(schedule.stream_files))
        implementation.ready(conn)
        loaded = freshness.ensure_fresh(conn, dsn, progress)
        planning.fit_to_data(plan, fit.LoadedData(conn, implementation))
        warnings += implementation.warnings(conn)
        official_files = ldbc_files.LdbcFiles(context.folder, options.ldbc_name, options.ldbc_unit)

        def before_writing() -> None:
            if writes:
                as_loaded = definitions.take(conn, implementation.schema) == loaded.definitions
                freshness.before_writing(
                    conn, by_kits_routines=as_loaded and not context.options.queries
                )

        def add_details(measured: Measured) -> Measured:
            run = measured.run
            reads, shorts = (run.classes.get(category) for category in (COMPLEX, SHORT))
            ratio = None
            if reads and reads.succeeded:
                ratio = round((shorts.succeeded if shorts else 0) / reads.succeeded, 4)
            detailed = run.extended(
                SnbRun,
                implementation=implementation.name,
                implementation_folder=implementation.folder_used,
                snb=plan.mix.replace(short_reads_per_complex_read=ratio),
                warnings=run.warnings + _empty_reads(run),
                notice=notice.for_run(plan.mix),
            )
            files = official_files.files(scheduled=plan.workload.scheduled)
            files |= {f"implementation/{name}": one for name, one in implementation.texts.items()}
            return replace(measured, run=detailed, files=measured.files | files)

        def after_writing(run: Run) -> None:
            if writes:
                freshness.after_writing(conn, dsn, progress, hurry=run.status != "complete")

        yield Job(
            self.name,
            plan.workload,
            implementation.schema,
            loaded,
            route,
            plan.warnings + warnings,
            offered_ops_s=plan.offered_ops_s,
            warmup_tasks=plan.warmup_tasks,
            counted_warmup=bool(options.operations),
            tasks=plan.tasks,
            on_connected=before_writing,
            listeners=Listeners(official_files.record if options.ldbc_results else None),
            replaceable=list(implementation.statements.values()),
            notes=plan.notes,
            add_details=add_details,
            after_saving=after_writing,
            validate_command=f"rowhop snb validate{implementation.flags}",
            own_checksums=implementation.own_checksums,
            setup=implementation.setup,
        )

    def settle(self, given: Given, progress: Progress) -> Given:
        if files := given.values.get("properties"):
            assert isinstance(files, Sequence)
            values, origins, warnings = official.read_options(files)
            merged = given.with_defaults(values)
            in_force = {
                name: origin
                for name, origin in origins.items()
                if name not in given and (name in merged or name in OPERATIONS)
            }
            given = merged.overruled_by({"origins": in_force, "file_warnings": warnings})
        if given.values.get("operations") and given.values.get("warmup_s"):
            raise InputError("A run of so many operations takes --warmup-operations, not --warmup.")
        return given

    def schema_for(self, options: SnbOptions) -> str:
        return choose(options.implementation).schema

    def load_command(self, options: SnbOptions) -> str:
        return f"rowhop snb load{choose(options.implementation).flags}"

    def input_checksums(self, options: SnbOptions) -> Sequence[str]:
        folder = choose(options.implementation).folder_used
        return list(folder.checksums.values()) if folder else []

    def extra_files(self, options: SnbOptions) -> Sequence[str]:
        names = ldbc_files.file_names(options.ldbc_name) if options.ldbc_results else []
        return [*names, "implementation"] if choose(options.implementation).texts else names

    def check_data(self, dsn: str, progress: Progress) -> list[consistency.Finding]:
        with database.connect(dsn) as conn:
            manifests = manifest.every(conn)
        findings = choose().check_consistency(dsn, progress) if self.schema in manifests else []
        for schema, loaded in manifests.items():
            if schema.startswith(f"{self.schema}_") and "implementation" in loaded.source:
                findings += _check_folder(schema, loaded.source["implementation"], dsn, progress)
        return findings

    def commands(self) -> Iterable[click.Command]:
        from rowhop.suites.snb import commands  # They run this benchmark, and so import it.

        return commands.ALL


def _check_folder(
    schema: str, given: str, dsn: str, progress: Progress
) -> list[consistency.Finding]:
    try:
        implementation = choose(given)
    except InputError as error:
        progress.note(f"Schema {schema} is not checked. {error}")
        return []
    return (
        implementation.check_consistency(dsn, progress) if implementation.schema == schema else []
    )


def _empty_reads(run: Run) -> list[str]:
    names = [
        name
        for name, operation in run.operations.items()
        if operation.category == COMPLEX and operation.count >= _ENOUGH_CALLS and not operation.rows
    ]
    warning = f"No call of {', '.join(names)} returned a row, so that may not be typical work."
    return [warning] if names else []
