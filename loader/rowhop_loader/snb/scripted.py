"""Loads Datagen's files into tables that an implementation's own SQL creates and fills.

That SQL runs in one transaction and under the schema's final name, so it may create anything, and
an error still leaves the earlier load whole.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import psycopg
from psycopg import sql as composing

from rowhop_core.database import Connection, scalar
from rowhop_core.errors import InputError, ServerError
from rowhop_core.session_setup import SessionSetup, assignments
from rowhop_loader import bulk, definitions, fingerprint, manifest, pipeline, replacement, upkeep
from rowhop_loader.manifest import Facts, Loaded, Manifest
from rowhop_loader.snb import build, load
from rowhop_loader.snb.load import LoadRequest, Opened
from rowhop_loader.snb.tables import sql
from rowhop_loader.sql_files import Part, SqlFile

_MEMORY = {"work_mem": "256MB", "maintenance_work_mem": "256MB"}
_TABLES = """
    SELECT relname, relkind = 'p' FROM pg_class
    WHERE relnamespace = to_regnamespace(%s) AND relkind IN ('r', 'p', 'm') AND NOT relispartition
    ORDER BY relname
"""


@dataclass(frozen=True)
class Scripts:
    schema: str
    extensions: Sequence[str]
    setup: SessionSetup
    """Its settings include the search_path."""
    setup_from: Path
    files: Sequence[SqlFile]
    before_dropping: Sequence[Part]
    recorded: Facts
    """Added to the manifest's `source`."""
    finish: Callable[[Connection], None]
    """The last step before the commit, when the manifest is there."""


def load_by(scripts: Scripts, dsn: str, request: LoadRequest, files: Opened) -> Loaded:
    schema, steps = scripts.schema, files.steps
    with load.started(dsn, schema, request, files) as loading:
        conn = loading.conn
        with conn.transaction(force_rollback=True):
            _create_extensions(conn, scripts.extensions)
        with loading.building() as pool:
            rows = build.input_views(loading, pool, files.data)
            with conn.transaction():
                _build(loading, scripts, files, rows)
                scripts.finish(conn)
            loaded = manifest.require(conn, schema)
            with steps.timed("vacuum"):
                upkeep.vacuum(conn, pool, schema, list(loaded.fingerprint))
        manifest.save(conn, schema, loaded := replace(loaded, steps=steps.seconds))
        load.tidy_unpacked(request, files.data, loaded, loading.earlier)
    return Loaded(loaded, time.monotonic() - steps.began)


@contextmanager
def blaming(settings_file: Path) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if error.sqlstate is None:  # The connection is lost.
            raise
        raise InputError(
            f"{settings_file}: {error.diag.message_primary}. Correct [settings] or on_connect."
        ) from None


def _build(
    loading: pipeline.Loading, scripts: Scripts, files: Opened, rows: dict[str, int]
) -> None:
    conn, schema, steps, earlier = loading.conn, loading.schema, loading.steps, loading.earlier
    if earlier:
        replacement.drop_loaded(conn, schema, earlier)
    _create_extensions(conn, scripts.extensions)
    conn.execute(f"CREATE SCHEMA {schema}")
    path = f"{scripts.setup.settings['search_path']}, {loading.scratch}"
    settings = {**_MEMORY, **scripts.setup.settings, "lock_timeout": "0", "search_path": path}
    with blaming(scripts.setup_from):
        for text in replace(scripts.setup, settings=settings).statements(local=True):
            conn.execute(text)
    for file in scripts.files:
        with steps.timed(file.path.name):
            for part in file.parts:
                part.execute(conn)
    conn.execute(assignments(scripts.setup.settings, local=True))
    partitioned = dict[str, bool](conn.execute(_TABLES, [schema]))
    with steps.timed("remember"):
        conn.execute(sql("input", "remember", schema, loading.scratch))
    _drop_input(conn, schema, loading.scratch)
    tables, this_transaction = list(partitioned), bulk.ConnectionPool([conn])
    with steps.timed("analyze"):
        upkeep.analyze(conn, this_transaction, schema, tables)
    with steps.timed("checksum"):
        checksums = fingerprint.take(this_transaction, schema, tables)
    built = Manifest(
        layout="partitioned" if any(partitioned.values()) else "plain",
        loaded_at=datetime.now(UTC).isoformat(timespec="seconds"),
        source=load.source(files) | scripts.recorded,
        rows=load.counted(rows),
        steps=steps.seconds,
        fingerprint=checksums,
        index_bytes=upkeep.index_bytes(conn, schema),
        definitions=definitions.take(conn, schema),
        routines=definitions.shipped(schema),
        warnings=list(files.data.warnings),
        validated=earlier.validated if earlier else [],
    )
    manifest.create(conn, schema, built)
    conn.execute(f"COMMENT ON SCHEMA {schema} IS 'Loaded by rowhop.'")
    manifest.save(conn, schema, replace(built, objects=_how_to_drop(conn, scripts)))


def _drop_input(conn: Connection, schema: str, scratch: str) -> None:
    before = replacement.dependents(conn, schema)
    replacement.drop_scratch(conn, scratch)
    if lost := sorted(set(before) - set(replacement.dependents(conn, schema))):
        raise InputError(
            f"These would go with the input views, which exist only during the load: "
            f"{', '.join(lost)}. Copy the rows into a table."
        )


def _how_to_drop(conn: Connection, scripts: Scripts) -> dict[str, list[str]]:
    """Tried now, since the next load could not mend statements that are already stored."""
    with conn.transaction(force_rollback=True):
        for part in scripts.before_dropping:
            part.execute(conn)
    texts = [part.text for part in scripts.before_dropping]
    return {
        "dependents": replacement.dependents(conn, scripts.schema),
        "before_dropping": [*scripts.setup.statements(local=True), *texts] if texts else [],
    }


def _create_extensions(conn: Connection, names: Sequence[str]) -> None:
    for name in names:
        if scalar(conn, "SELECT 1 FROM pg_extension WHERE extname = %s", name):
            continue
        if not scalar(conn, "SELECT 1 FROM pg_available_extensions WHERE name = %s", name):
            raise ServerError(
                f"The implementation needs the extension {name}, which this server lacks. Install "
                "it, or use a server that has it, with --dsn or ROWHOP_PG_BIN."
            )
        create = composing.SQL("CREATE EXTENSION {} CASCADE").format(composing.Identifier(name))
        try:
            conn.execute(create)
        except psycopg.errors.InsufficientPrivilege:
            raise ServerError(
                f"The implementation needs the extension {name}, which this role may not create. "
                f"Have a superuser run `{create.as_string()}` in database {conn.info.dbname}."
            ) from None
