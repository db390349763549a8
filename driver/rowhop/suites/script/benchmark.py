"""The benchmark that runs pgbench's scripts on tables that the user has made."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from rowhop.config.given import Given
from rowhop.engine.session import Dialogue
from rowhop.results.load import Load
from rowhop.runner.benchmark import Benchmark, Context
from rowhop.runner.phases import Job, Measured
from rowhop.server import waits
from rowhop.suites.script import checking, expressions, reading, scrambling, values
from rowhop.suites.script.options import ScriptOptions, definition
from rowhop.suites.script.program import Pipeline, Query, Script
from rowhop.suites.script.results import ScriptRun
from rowhop.suites.script.session import Scripts
from rowhop.suites.script.workload import Mix
from rowhop_core.database import Connection, scalar
from rowhop_core.errors import InputError
from rowhop_core.progress import Progress
from rowhop_loader.pipeline import LoadOptions

_FOLDER = "scripts"
_OWN_ISOLATION = "script's own isolation"


class ScriptBenchmark(Benchmark[LoadOptions, ScriptOptions]):
    name, schema = "script", ""
    load_options, options, run_type = LoadOptions, ScriptOptions, ScriptRun

    def load(self, dsn: str, options: LoadOptions, progress: Progress) -> Load:
        raise InputError("Scripts have no load. Make their tables yourself, as with `pgbench -i`.")

    def settle(self, given: Given, progress: Progress) -> Given:
        if given.values.get("queries"):
            raise InputError("A script has no SQL of the kit's to replace. Leave out --queries.")
        if given.values.get("read_dsns"):
            raise InputError("A script may write, so it runs on the primary. Leave out --read-dsn.")
        if "seed" not in given:  # Nothing resets the tables, so a run must not repeat the last one.
            given = given.overruled_by({"seed": secrets.randbits(48), "seed_is_drawn": True})
        return given.overruled_by({"scripts": reading.read_all(given.build(ScriptOptions).files)})

    def extra_files(self, options: ScriptOptions) -> Sequence[str]:
        return [f"{_FOLDER}/{script.name}.sql" for script in options.scripts]

    def input_checksums(self, options: ScriptOptions) -> Sequence[str]:
        return [script.checksum for script in options.scripts]

    @contextmanager
    def prepare(self, context: Context, options: ScriptOptions) -> Iterator[Job]:
        """Run pgbench scripts on your own tables, and report the latency of each script.

        Without --seed, each run draws a new seed. For pgbench's -t, give --requests, which counts
        over all clients; for -s, -D scale=N; for -b NAME, save `pgbench --show-script NAME` as a
        file. Leave out -n: nothing is vacuumed.
        """
        conn, seed = context.conn, context.options.seed
        route, warnings = context.admit(connections_each=1)
        scripts = options.scripts or reading.read_all(options.files)
        checking.check_sleeps(scripts, context.options.timeout_s)
        defined = dict(map(definition, options.definitions))
        if "scale" not in defined and any(map(_reads_scale, scripts)):
            defined["scale"] = str(_scale(conn, scripts))
        default_seed = scrambling.splitmix(seed + scrambling.SPLITMIX_STEP & values.MASK)
        seeds = {"random_seed": seed, "default_seed": default_seed}
        preset = {name: str(values.wrapped(number)) for name, number in seeds.items()} | defined
        scripts = checking.checked(conn, scripts, preset)
        warnings += checking.warnings(conn, scripts, defined, options.protocol)
        if not options.seed_is_drawn:
            warnings += checking.repeated_writes(conn, scripts)
        own_levels = checking.own_levels(scripts, defined)
        marked = [script.prefixed(waits.mark(number)) for number, script in enumerate(scripts)]
        sessions = Scripts(marked, preset, options.protocol)
        statements = [Dialogue(s.name, "script", "", (), False, sessions=sessions) for s in scripts]

        def add_details(measured: Measured) -> Measured:
            run = measured.run
            details = {
                "files": {
                    s.name: {"path": s.path, "weight": s.weight, "checksum": s.checksum}
                    for s in scripts
                },
                "variables": defined,
                "protocol": options.protocol,
                "warmup_succeeded": measured.warmup_operations,
                "own_levels": own_levels,
            }
            # The engine sees only a script's last reply, and has no one statement to show.
            unknown = {"decode_wait_us": None, "inflated_percentiles": None}
            run = run.replace(
                data=run.data.replace(layout="your tables"),
                operations={
                    name: calls.replace(**unknown) for name, calls in run.operations.items()
                },
                decode_wait_us=None,
                slowest=[],
            )
            if own_levels:
                run = run.replace(isolation=_OWN_ISOLATION, read_isolation=_OWN_ISOLATION)
            texts = {f"{_FOLDER}/{script.name}.sql": script.text for script in scripts}
            run = run.extended(ScriptRun, script=details)
            return replace(measured, run=run, files=measured.files | texts)

        yield Job(
            self.name,
            Mix(statements, [script.weight for script in scripts], seed, options.rate),
            # The run records the indexes and routines there, so that comparisons can name a change.
            scalar(conn, "SELECT quote_ident(coalesce(current_schema(), 'public'))"),
            context.loaded,
            route,
            warnings,
            offered_ops_s=options.rate,
            tasks=options.requests,
            add_details=add_details,
        )


def _reads_scale(script: Script) -> bool:
    names = {use.name for sql in script.statements for use in sql.uses}
    for command in script.commands:
        if not isinstance(command, Query | Pipeline):
            names |= {name for name, _ in expressions.variables_in(command.expression)}
    return "scale" in names


def _scale(conn: Connection, scripts: Sequence[Script]) -> int:
    """For scripts on pgbench's tables, it is found as pgbench finds it for its built-in ones."""
    words = (word for script in scripts for sql in script.statements for word in sql.words)
    names_tables = any(word.startswith("pgbench_") for word in words)
    if names_tables and scalar(conn, "SELECT to_regclass('pgbench_branches')"):
        return int(scalar(conn, "SELECT count(*) FROM pgbench_branches"))
    return 1
