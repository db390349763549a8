"""Finds the database that a properties file means, on the server that it names."""

from collections.abc import Sequence

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from rowhop_core import database
from rowhop_core.errors import ServerError
from rowhop_core.progress import Progress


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
