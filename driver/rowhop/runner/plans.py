"""The plans of the statements inside a call, collected by auto_explain as they run."""

import re
from collections.abc import Sequence

import psycopg

from rowhop.engine.contract import Statement
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import ServerError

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
    types, plans = statement.parameter_types, list[str]()
    query = re.sub(
        r"\$(\d+)", lambda at: f"%({at[1]})s::{types[int(at[1]) - 1]}", text.replace("%", "%%")
    )

    def call() -> int:
        with conn.transaction(force_rollback=True):
            numbered = {str(number): value for number, value in enumerate(arguments, start=1)}
            return max(0, conn.execute(query, numbered).rowcount)

    def note(notice: psycopg.errors.Diagnostic) -> None:
        if (message := notice.message_primary or "").startswith("duration:"):
            plans.append(message)

    with conn.transaction(force_rollback=True):
        for _ in range(_WARMING_CALLS):
            call()
        _switch_on(conn)
        conn.add_notice_handler(note)
        try:
            return call(), plans
        finally:
            conn.remove_notice_handler(note)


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
