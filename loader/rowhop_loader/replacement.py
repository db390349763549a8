"""Builds a data set in a scratch schema and swaps it in, so a failed load loses nothing."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace

import psycopg

from rowhop_core.database import Connection, connect, scalar
from rowhop_core.errors import AlreadyLoadedError, ServerError
from rowhop_loader import definitions, manifest
from rowhop_loader.manifest import Manifest
from rowhop_loader.partitions import move_registration
from rowhop_loader.schema import install_routines

_SCRATCH_COMMENT = "Scratch space of a rowhop command. The next one removes it."


def check_target(conn: Connection, schema: str, *, may_replace: bool) -> Manifest | None:
    """Refuse now what `publish` would refuse after all the work; return what is loaded there."""
    if not _exists(conn, schema):
        return None
    if _is_scratch(conn, f"{schema}_queries"):  # A killed run's, which may depend on the tables.
        drop_scratch(conn, f"{schema}_queries")
    loaded = manifest.find(conn, schema)
    if loaded is None:
        raise _not_ours(conn, schema)
    if not may_replace:
        raise AlreadyLoadedError(
            f"Database {conn.info.dbname} already holds {schema} data, loaded at "
            f"{loaded.loaded_at}. Add --replace to load over it."
        )
    with conn.transaction(force_rollback=True):
        drop_loaded(conn, schema, loaded)
    return loaded


@contextmanager
def temporary_schema(conn: Connection, dsn: str, name: str) -> Iterator[str]:
    with _scratch(conn, dsn, name):
        yield name
    _drop_if_possible(dsn, name)


def scratch_schema(conn: Connection, dsn: str, schema: str) -> AbstractContextManager[str]:
    """An empty schema to build in, removed if the build fails."""
    return _scratch(conn, dsn, scratch_name(schema))


def scratch_name(schema: str) -> str:
    return f"{schema}_loading"


@contextmanager
def _scratch(conn: Connection, dsn: str, scratch: str) -> Iterator[str]:
    drop_scratch(conn, scratch)
    conn.execute(f"CREATE SCHEMA {scratch}; COMMENT ON SCHEMA {scratch} IS '{_SCRATCH_COMMENT}'")
    try:
        yield scratch
    except BaseException:
        _drop_if_possible(dsn, scratch)
        raise


def _drop_if_possible(dsn: str, scratch: str) -> None:
    # An interrupt can leave a connection in mid-statement, so this takes a new one.
    with suppress(psycopg.Error, ServerError), connect(dsn, {"lock_timeout": "10s"}) as fresh:
        drop_scratch(fresh, scratch)


def publish(
    conn: Connection,
    scratch: str,
    schema: str,
    built: Manifest,
    adapt: Callable[[str], str] = str,
    then: Callable[[Connection], None] | None = None,
) -> Manifest:
    """In one transaction: drop the earlier data, rename the new, add routines and manifest.

    `adapt` may rewrite the text of each routine, and `then` may add to them.
    """
    with conn.transaction():
        if earlier := manifest.find(conn, schema):
            drop_loaded(conn, schema, earlier)
        move_registration(conn, schema, None)
        conn.execute(f"ALTER SCHEMA {scratch} RENAME TO {schema}")
        conn.execute(f"COMMENT ON SCHEMA {schema} IS 'Loaded by rowhop.'")
        move_registration(conn, scratch, schema)
        install_routines(conn, schema, adapt)
        if then:
            then(conn)
        built = replace(
            built,
            objects=_objects(conn, schema),
            definitions=definitions.take(conn, schema),
            routines=definitions.shipped(schema),
        )
        manifest.create(conn, schema, built)
    return built


def _exists(conn: Connection, schema: str) -> bool:
    return scalar(conn, "SELECT to_regnamespace(%s)", schema) is not None


def _not_ours(conn: Connection, schema: str) -> ServerError:
    return ServerError(
        f"Database {conn.info.dbname} has a schema {schema} that rowhop did not create, and "
        "rowhop will not touch it. Rename it, or name another database with --dsn."
    )


def _is_scratch(conn: Connection, schema: str) -> bool:
    comment = "SELECT obj_description(to_regnamespace(%s), 'pg_namespace')"
    return bool(scalar(conn, comment, schema) == _SCRATCH_COMMENT)


def drop_scratch(conn: Connection, scratch: str) -> None:
    if _exists(conn, scratch):
        if not _is_scratch(conn, scratch):
            raise _not_ours(conn, scratch)
        conn.execute(f"DROP SCHEMA {scratch} CASCADE")
        move_registration(conn, scratch, None)


def _objects(conn: Connection, schema: str) -> dict[str, list[str]]:
    tables = (
        "SELECT array_agg(format('%%I.%%I', %(schema)s::text, relname) ORDER BY relname)"
        " FROM pg_class WHERE relnamespace = to_regnamespace(%(schema)s)"
        " AND relkind IN ('r', 'p') AND NOT relispartition"
    )
    routines = (
        "SELECT array_agg(format('%%I.%%I(%%s)', %(schema)s::text, proname,"
        " oidvectortypes(proargtypes)) ORDER BY proname)"
        " FROM pg_proc WHERE pronamespace = to_regnamespace(%(schema)s)"
    )
    triggers = (
        "SELECT array_agg(format('%%I ON %%I.%%I', tgname, %(schema)s::text, relname)"
        " ORDER BY relname, tgname) FROM pg_trigger JOIN pg_class AS c ON c.oid = tgrelid"
        " WHERE relnamespace = to_regnamespace(%(schema)s) AND NOT (tgisinternal OR relispartition)"
    )
    [(table_names, routine_names, trigger_names)] = conn.execute(
        f"SELECT ({tables}), ({routines}), ({triggers})", {"schema": schema}
    )
    return {
        "tables": [*table_names, f"{schema}.manifest"],
        "routines": routine_names or [],
        "triggers": trigger_names or [],
    }


def dependents(conn: Connection, schema: str) -> list[str]:
    """All that `DROP SCHEMA … CASCADE` would name: what is in the schema, and what uses that."""
    rows = conn.execute(
        """
        SELECT DISTINCT o.type || ' ' || o.identity
        FROM pg_depend AS d, pg_identify_object(d.classid, d.objid, 0) AS o
        WHERE d.deptype = 'n' AND (d.refclassid, d.refobjid) IN (
            SELECT 'pg_namespace'::regclass, to_regnamespace(%(schema)s)
            UNION ALL
            SELECT classid, objid FROM pg_depend
            WHERE refclassid = 'pg_namespace'::regclass AND refobjid = to_regnamespace(%(schema)s)
            UNION ALL
            SELECT 'pg_type'::regclass, oid FROM pg_type
            WHERE typnamespace = to_regnamespace(%(schema)s)
        )
        """,
        {"schema": schema},
    )
    return sorted(name for (name,) in rows)


def drop_loaded(conn: Connection, schema: str, loaded: Manifest) -> None:
    """What a user built in or on the schema since the load stops this. Call in a transaction."""
    objects = loaded.objects
    try:
        conn.execute("SET LOCAL lock_timeout = '60s'")
        for trigger in objects.get("triggers", []):
            conn.execute(f"DROP TRIGGER IF EXISTS {trigger}")
        if routines := objects.get("routines"):
            conn.execute(f"DROP ROUTINE IF EXISTS {', '.join(routines)}")
        if tables := objects.get("tables"):
            conn.execute(f"DROP TABLE IF EXISTS {', '.join(tables)}")
        if "dependents" not in objects:
            conn.execute(f"DROP SCHEMA {schema}")
        elif foreign := sorted(set(dependents(conn, schema)) - set(objects["dependents"])):
            raise _would_drop(schema, "\n".join(foreign))
        else:
            for text in [*objects["before_dropping"], f"DROP SCHEMA IF EXISTS {schema} CASCADE"]:
                conn.execute(text)
    except psycopg.errors.DependentObjectsStillExist as error:
        raise _would_drop(schema, error.diag.message_detail) from None
    except psycopg.errors.LockNotAvailable:
        raise ServerError(
            f"Another session has been using schema {schema} for a minute, so it cannot be "
            "replaced. End that session's transaction, then load again."
        ) from None


def _would_drop(schema: str, listed: str | None) -> ServerError:
    return ServerError(
        f"Replacing schema {schema} would drop objects that rowhop did not create:\n"
        f"{listed}\nMove or drop them, then load again."
    )
