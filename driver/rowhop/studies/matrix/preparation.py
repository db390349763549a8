"""Takes a variant's loaded data to its first request: fresh, set up, vacuumed and in the cache."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace

import psycopg
from psycopg.conninfo import make_conninfo

from rowhop.config.models import RunOptions
from rowhop.runner import execution
from rowhop.studies.matrix.plan import Variant
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError, RowhopError, ServerError
from rowhop_core.progress import Progress, Silent, Steps
from rowhop_loader import bulk, fingerprint, manifest

_STANDBY_PATIENCE_S = 120
_ROUTINES = """
    SELECT oid::regprocedure::text, pg_get_functiondef(oid) FROM pg_proc
    WHERE pronamespace = to_regnamespace(%s) AND prokind IN ('f', 'p')
"""
_TABLES = """
    SELECT oid FROM pg_class
    WHERE relkind IN ('r', 'm', 'p') AND relpersistence <> 't' AND (
        relnamespace = to_regnamespace(%(schema)s) OR %(all)s
        AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace))
"""
# Only these are analyzed, since a new sample of any other could change its plans on one side.
_NEEDS_STATISTICS = """
    reltuples < 0 OR pg_stat_get_mod_since_analyze(c.oid) > 50 + reltuples / 10
    OR EXISTS (
        SELECT FROM pg_index JOIN pg_class AS i ON i.oid = indexrelid
        WHERE indrelid = c.oid AND indexprs IS NOT NULL AND i.relkind = 'i' AND NOT EXISTS (
            SELECT FROM pg_stats WHERE (schemaname, tablename) = (nspname, i.relname)))
    OR EXISTS (
        SELECT FROM pg_statistic_ext WHERE stxrelid = c.oid AND NOT EXISTS (
            SELECT FROM pg_stats_ext
            WHERE (schemaname, tablename, statistics_name) = (nspname, c.relname, stxname)))
"""
_STORED = f"""
    SELECT oid FROM pg_class WHERE relkind IN ('r', 'm', 'i') AND (oid IN ({_TABLES})
        OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid IN ({_TABLES})))
"""


@dataclass(frozen=True)
class Data:
    """A variant's database, with its data loaded."""

    variant: Variant
    dsn: str = field(repr=False)
    options: RunOptions
    workload_options: object
    is_scratch: bool = True
    """Otherwise it is the user's, and the kit keeps to the benchmark's schema."""

    @property
    def schema(self) -> str:
        return self.variant.benchmark.schema_for(self.workload_options)


def reading_from(name: str, options: RunOptions) -> RunOptions:
    """The options, with any standbys read in the scratch database of that name."""
    give_up = time.monotonic() + _STANDBY_PATIENCE_S
    for standby in options.read_dsns:
        with database.connect(standby) as conn:
            while not database.scalar(conn, "SELECT 1 FROM pg_database WHERE datname = %s", name):
                if time.monotonic() > give_up:
                    raise ServerError(
                        f"The scratch database {name} has not reached a server in read-dsn. "
                        "Name a physical standby of the variant's server."
                    )
                time.sleep(0.1)
    return replace(options, read_dsns=[make_conninfo(d, dbname=name) for d in options.read_dsns])


@contextmanager
def set_up(data: Data, progress: Progress) -> Iterator[None]:
    """Undo earlier runs' writes, and run the setup. The teardown follows, even if that fails.

    Runs in the block must not reset the data, which would undo the rows that the setup changed.
    """
    variant = data.variant
    if data.schema:
        _refresh(data, progress)
    with ExitStack() as stack:
        if variant.teardown:
            stack.callback(_tear_down, data, progress)
        if variant.setup:
            routines = _routines(data)
            with Steps(progress).timed("setup"):
                variant.setup.run(data.dsn, data.schema)
            if data.schema:
                stack.enter_context(_changed_rows_accepted(data))
                _check_routines_last(data, before=routines)
            if not data.is_scratch and not variant.teardown:
                progress.note(f"{variant.name} has no teardown, so what its setup made will stay.")
        yield


def settle(every: Sequence[Data], progress: Progress) -> None:
    """Do now what autovacuum and the checkpointer would do during the measurement."""
    with Steps(progress).timed("settle"), ExitStack() as stack:
        connections = [stack.enter_context(database.connect(data.dsn)) for data in every]
        scopes = [{"schema": data.schema or None, "all": data.is_scratch} for data in every]
        for conn, scope in zip(connections, scopes, strict=True):
            _vacuum(conn, scope)
        if all(data.is_scratch for data in every):
            _fill_caches(connections, scopes[0])
        try:
            for conn in connections:
                conn.execute("CHECKPOINT")
        except psycopg.errors.InsufficientPrivilege:
            progress.note(
                "This role may not run CHECKPOINT, so the server may still be writing the data "
                "out during the measurement. A superuser can grant it pg_checkpoint."
            )


def keep_statistics(data: Data) -> None:
    """Stops autovacuum from analyzing a scratch copy of a load.

    It comes to each database once a minute, so it often reaches one side of a comparison and not
    the other. That side alone would then plan all its statements again.
    """
    if not (data.is_scratch and data.schema):  # A script's tables may start empty.
        return
    with database.connect(data.dsn) as conn:
        tables = conn.execute(
            "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r'"
            " AND relnamespace = to_regnamespace(%s) AND pg_has_role(relowner, 'USAGE')",
            [data.schema],
        )
        for (name,) in tables.fetchall():
            conn.execute(f"ALTER TABLE {name} SET (autovacuum_analyze_threshold = {2**31 - 1})")


def _refresh(data: Data, progress: Progress) -> None:
    """Preparing a run resets the data, and refuses any that another client has written to."""
    benchmark, options = data.variant.benchmark, data.workload_options
    with database.connect(data.dsn) as conn:
        loaded = manifest.require(conn, data.schema, benchmark.load_command(options))
    if is_used := loaded.kit_wrote or loaded.resetting:
        progress.note(f"Undoing the writes of earlier runs for {data.variant.name}.")
        options = benchmark.with_reset(options)
    if is_used or data.variant.setup:
        _prepare_a_run(replace(data, workload_options=options))


def _prepare_a_run(data: Data) -> None:
    benchmark = data.variant.benchmark
    with execution.prepared(benchmark, data.dsn, data.options, data.workload_options, Silent()):
        pass


def _routines(data: Data) -> set[tuple[str, str]]:
    with database.connect(data.dsn) as conn:
        return set(conn.execute(_ROUTINES, [data.schema or None]))


def _check_routines_last(data: Data, before: set[tuple[str, str]]) -> None:
    """An implementation in a folder creates its routines anew for each run."""
    if changed := _routines(data) - before:
        _prepare_a_run(data)
        if undone := changed - _routines(data):
            raise InputError(
                f"The setup of {data.variant.name} changes {min(undone)[0]}, but each run creates "
                "that anew from the implementation's files. Change it in a copy of those, which "
                "`rowhop implementation new` makes."
            )


@contextmanager
def _changed_rows_accepted(data: Data) -> Iterator[None]:
    """Within the block, the rows as the setup left them count as those of the load."""
    with database.connect(data.dsn) as conn, bulk.open_pool(data.dsn, data.schema) as pool:
        loaded = manifest.require(conn, data.schema)
        checksums = fingerprint.take(pool, data.schema, list(loaded.fingerprint))
        if changed := fingerprint.differing(loaded.fingerprint, checksums):
            warning = f"The setup changed {', '.join(changed)}, so this is not the data as loaded."
            accepted = replace(loaded, fingerprint=checksums, warnings=[*loaded.warnings, warning])
            manifest.save(conn, data.schema, accepted)
    try:
        yield
    finally:
        if changed and not data.is_scratch:
            with suppress(psycopg.Error, RowhopError), database.connect(data.dsn) as conn:
                now = manifest.require(conn, data.schema)
                restored = replace(now, fingerprint=loaded.fingerprint, warnings=loaded.warnings)
                manifest.save(conn, data.schema, replace(restored, write_counts={}))


def _tear_down(data: Data, progress: Progress) -> None:
    """Its failure must not cost the results, or hide an earlier error."""
    try:
        data.variant.teardown.run(data.dsn, data.schema)
    except RowhopError as error:
        progress.note(f"The teardown failed. {error}")


def _vacuum(conn: Connection, scope: Mapping[str, object]) -> None:
    tables = conn.execute(
        f"SELECT format('%%I.%%I', nspname, relname), relkind = 'p', {_NEEDS_STATISTICS}"
        " FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace"
        f" WHERE c.oid IN ({_TABLES})",
        scope,
    ).fetchall()
    for name, is_partitioned, needs_statistics in tables:
        if needs_statistics:
            conn.execute(f"ANALYZE {name}")
        if not is_partitioned:
            conn.execute_alone(f"VACUUM {name}")


def _fill_caches(connections: Sequence[Connection], scope: Mapping[str, object]) -> None:
    """Only if all the data fits each server's buffers, or the last would push the first out."""
    size = f"SELECT coalesce(sum(pg_relation_size(oid)), 0) FROM ({_STORED}) AS stored"
    total = sum(total for conn in connections for (total,) in conn.execute(size, scope))
    buffers = "SELECT pg_size_bytes(current_setting('shared_buffers'))"
    if any(total > database.scalar(conn, buffers) for conn in connections):
        return
    # The extension goes with the transaction. Where a server lacks it, the warm-up has to do.
    with suppress(psycopg.DatabaseError), ExitStack() as stack:
        for conn in connections:
            stack.enter_context(conn.transaction(force_rollback=True))
            conn.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm")
        for conn in connections:
            conn.execute(f"SELECT pg_prewarm(oid) FROM ({_STORED}) AS stored", scope)
