"""Calls outside the timed path: as text that psql accepts, and on an ordinary connection."""

import re
from collections.abc import Callable, Sequence

import psycopg
from psycopg import sql
from psycopg.rows import TupleRow

from rowhop.engine.contract import Statement
from rowhop_core.database import Connection
from rowhop_loader import sql_tokens


def as_sql(statement: Statement, arguments: Sequence[object]) -> str:
    def literal(number: int) -> str:
        value, kind = arguments[number - 1], statement.parameter_types[number - 1]
        if isinstance(value, int) and value >= 0:
            return str(value)
        if isinstance(value, bytes):
            return f"'\\x{value.hex()}'::bytea"
        # psycopg adds a cast of its own to some types, which need not be the parameter's.
        quoted = re.sub(r"::[\w \[\]]+$", "", sql.Literal(value).as_string().strip())
        return quoted if kind == "text" or isinstance(value, int) else f"{quoted}::{kind}"

    return _with_values(statement.sql, len(arguments), literal) + ";"


def execute(
    conn: Connection, statement: Statement, arguments: Sequence[object]
) -> psycopg.Cursor[TupleRow]:
    types, text = statement.parameter_types, statement.sql.replace("%", "%%")
    query = _with_values(text, len(types), lambda number: f"(%({number})s::{types[number - 1]})")
    return conn.execute(query, {str(n): value for n, value in enumerate(arguments, start=1)})


def with_casts(statement: Statement) -> str:
    """Its SQL, for a caller that does not give the parameters' types."""
    types = statement.parameter_types
    return _with_values(statement.sql, len(types), lambda n: f"(${n}::{types[n - 1]})")


def _with_values(text: str, count: int, value: Callable[[int], str]) -> str:
    """A `$1` in a comment or a string is no parameter."""
    places = {f"${number}": number for number in range(1, count + 1)}
    for token in reversed(list(sql_tokens.tokens(text))):
        if token.word in places:
            text = text[: token.start] + value(places[token.word]) + text[token.end :]
    return text
