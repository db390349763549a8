"""The plans of the statements inside a call, collected by auto_explain as they run."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import psycopg
from psycopg.rows import TupleRow

from rowhop.engine.contract import Statement
from rowhop.runner import calls
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import ServerError
from rowhop_loader import routines, sql_tokens

_WARMING_CALLS = 6  # PostgreSQL may change to a generic plan after five.
_SETTINGS = {
    "log_min_duration": "0",
    "log_nested_statements": "on",
    "log_analyze": "on",
    "log_buffers": "on",
    "log_format": "text",
    "log_level": "notice",
    "sample_rate": "1",
}


def collect(
    conn: Connection, statement: Statement, text: str, arguments: Sequence[object]
) -> tuple[int, list[str]]:
    """Run `text` in place of the statement's SQL, and roll it back.

    Gives the number of rows, and the plans in the order in which their statements ended.
    """
    plans, called = list[str](), replace(statement, sql=text)

    def note(notice: psycopg.errors.Diagnostic) -> None:
        if (message := notice.message_primary or "").startswith("duration:"):
            plans.append(message)

    def call(prefix: str = "") -> psycopg.Cursor[TupleRow]:
        with conn.transaction(force_rollback=True):
            return conn.execute(prefix + execute)

    with conn.transaction(force_rollback=True), _prepared(conn, called, arguments) as execute:
        for _ in range(_WARMING_CALLS):
            rows = max(0, call().rowcount)
        try:
            with conn.transaction():
                _switch_on(conn)
        except ServerError:
            if _calls_routines(conn, text):
                raise
            return rows, ["\n".join(line for (line,) in call("EXPLAIN (ANALYZE, BUFFERS) "))]
        conn.add_notice_handler(note)
        try:
            call()
        finally:
            conn.remove_notice_handler(note)
        return rows, plans


@contextmanager
def _prepared(conn: Connection, statement: Statement, arguments: Sequence[object]) -> Iterator[str]:
    """The SQL that executes it. A run prepares its statements too, which changes their plans."""
    if next(sql_tokens.tokens(statement.sql)).word == "call":
        yield calls.as_sql(statement, arguments)
        return
    name, types = f"rowhop_{secrets.token_hex(8)}", statement.parameter_types
    conn.execute(f"PREPARE {name} ({', '.join(types)}) AS\n{statement.sql}")
    places = ", ".join(f"${number + 1}" for number in range(len(types)))
    try:
        yield calls.as_sql(replace(statement, sql=f"EXECUTE {name} ({places})"), arguments)
    finally:
        with suppress(psycopg.Error):
            conn.execute(f"DEALLOCATE {name}")


def _calls_routines(conn: Connection, text: str) -> bool:
    """EXPLAIN would show such a call, and none of the plans inside it."""
    query = (
        "SELECT 1 FROM pg_proc AS p JOIN pg_language AS l ON l.oid = p.prolang WHERE"
        " proname = ANY (%s) AND lanname NOT IN ('c', 'internal')"
        " AND pronamespace <> 'pg_catalog'::regnamespace"
    )
    return bool(database.scalar(conn, query, list(routines.called_names(text))))


def _switch_on(conn: Connection) -> None:
    try:
        if not database.scalar(conn, "SELECT 1 FROM pg_settings WHERE name ^@ 'auto_explain.'"):
            conn.execute("LOAD 'auto_explain'")
        conn.execute("SET LOCAL client_min_messages = notice")
        for name, value in _SETTINGS.items():
            conn.execute(f"SET LOCAL auto_explain.{name} = {value}")
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.UndefinedFile) as error:
        raise ServerError(
            f"Plans are not available here: {error.diag.message_primary}. They need the module "
            "auto_explain, and a superuser or the right to set its parameters."
        ) from None
