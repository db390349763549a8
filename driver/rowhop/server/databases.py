"""Finds the database that a properties file means, and makes scratch databases."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from rowhop_core import database
from rowhop_core.database import Connection, quoted
from rowhop_core.errors import ServerError
from rowhop_core.progress import Progress

_SCRATCH_COMMENT = "Scratch database of a rowhop command. The next one removes it."
_ABANDONED = """
    SELECT datname FROM pg_database AS d
    WHERE shobj_description(oid, 'pg_database') = %s AND datname ^@ 'rowhop_'
        AND pg_get_userbyid(datdba) = current_user
        AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE datid = d.oid AND usesysid IS NOT NULL)
"""
_OWN_SETTINGS = """
    SELECT DISTINCT split_part(unnest(setconfig), '=', 1) FROM pg_db_role_setting
    WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
"""


def find(server: str, names: Sequence[str], progress: Progress, *, create: bool) -> str:
    """The connection string of the first of the databases that exists, or else of a new one."""
    wanted = make_conninfo(server, dbname=names[0])
    try:
        database.connect(wanted).close()
    except ServerError as refusal:
        try:
            conn = database.connect(make_conninfo(server, dbname="postgres"))
        except ServerError:
            raise refusal from None
        with conn:
            exists = "SELECT 1 FROM pg_database WHERE datname = %s"
            existing = next((name for name in names if database.scalar(conn, exists, name)), None)
            if existing and existing != names[0]:
                progress.note(f"There is no database {names[0]}; using {existing}")
                return make_conninfo(server, dbname=existing)
            if existing or not create:
                raise
            statement = sql.SQL("CREATE DATABASE {} TEMPLATE template0 ENCODING 'UTF8'")
            try:
                conn.execute_alone(statement.format(sql.Identifier(names[0])))
            except psycopg.errors.InsufficientPrivilege:
                raise ServerError(
                    f"There is no database {names[0]}, and this role may not create it. "
                    "Create it, or name another with -D dbname=…"
                ) from None
            progress.note(f"Created database {names[0]}")
    return wanted


def identity(dsn: str) -> tuple[object, ...]:
    """The same for one database, however the connection string spells it."""
    with database.connect(dsn) as conn:
        [row] = conn.execute("SELECT pg_postmaster_start_time(), current_database()")
        return row


@contextmanager
def scratch(dsn: str, name: str, progress: Progress, *, copy: bool) -> Iterator[str]:
    """A new database on that server, empty or a copy of the one in `dsn`, dropped afterwards.

    `name` starts with rowhop_. Those that killed commands left are dropped first.
    """
    inside = make_conninfo(dsn, dbname=name)
    with ExitStack() as stack:
        with database.connect(dsn) as conn:
            for (abandoned,) in conn.execute(_ABANDONED, [_SCRATCH_COMMENT]).fetchall():
                with suppress(psycopg.errors.ObjectInUse):
                    conn.execute_alone(f"DROP DATABASE IF EXISTS {quoted(abandoned)}")
            try:
                _create(conn, name, copy=copy)
            except KeyboardInterrupt:  # The server may have finished all the same.
                _drop(dsn, name, progress)
                raise
            stack.callback(_drop, dsn, name, progress)
            # While this session lasts, no other command takes the database for abandoned.
            holder = stack.enter_context(database.connect(inside))
            if database.scalar(holder, "SELECT current_database()") != name:
                raise ServerError(
                    f"The pooler leads to another database than {name}. Name the server itself."
                )
            conn.execute(f"COMMENT ON DATABASE {quoted(name)} IS '{_SCRATCH_COMMENT}'")
            for (setting,) in conn.execute(_OWN_SETTINGS).fetchall():
                try:
                    conn.execute(
                        f"ALTER DATABASE {quoted(name)} SET {quoted(setting)} FROM CURRENT"
                    )
                except psycopg.errors.InsufficientPrivilege:
                    progress.note(f"This role may not give database {name} your {setting}.")
        yield inside


def _create(conn: Connection, name: str, *, copy: bool) -> None:
    source = database.scalar(conn, "SELECT current_database()")
    if copy and database.scalar(conn, "SELECT 1 FROM pg_extension WHERE extname = 'citus'"):
        raise ServerError(
            f"Database {source} uses Citus, so a copy would share its shards. Give each variant "
            "a database of its own, with the key `server`."
        )
    template = quoted(source) if copy else "template0 ENCODING 'UTF8'"
    try:
        conn.execute_alone(f"CREATE DATABASE {quoted(name)} TEMPLATE {template}")
    except psycopg.errors.InsufficientPrivilege:
        role = quoted(database.scalar(conn, "SELECT current_user"))
        owner = f", and make it the owner of {source}" if copy else ""
        raise ServerError(
            f"Each variant needs a scratch database, which this role may not create. Have a "
            f"superuser run `ALTER ROLE {role} CREATEDB`{owner}. Or give each variant a database "
            "of its own, with the key `server`."
        ) from None
    except psycopg.errors.ObjectInUse:
        raise ServerError(
            f"Each variant needs a copy of database {source}, which PostgreSQL cannot make while "
            "other sessions are connected to it. End them, then run the command again."
        ) from None
    except psycopg.errors.DuplicateDatabase:
        raise ServerError(
            f"There is a database {name} already. Wait for the command that uses it, or rename it."
        ) from None


def _drop(dsn: str, name: str, progress: Progress) -> None:
    try:
        with database.connect(dsn) as conn:
            try:
                conn.execute_alone(f"DROP DATABASE IF EXISTS {quoted(name)} (FORCE)")
            except psycopg.errors.InsufficientPrivilege:  # Only a superuser may end autovacuum.
                conn.execute_alone(f"DROP DATABASE {quoted(name)}")
    except (psycopg.Error, ServerError):
        progress.note(f"The scratch database {name} could not be dropped. Drop it yourself.")
