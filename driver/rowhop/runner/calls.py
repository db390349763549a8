"""A call as text that psql accepts."""

import re
from collections.abc import Sequence

from psycopg import sql

from rowhop.engine.contract import Statement


def as_sql(statement: Statement, arguments: Sequence[object]) -> str:
    def literal(place: re.Match[str]) -> str:
        if not 0 < int(place[1]) <= len(arguments):
            return place[0]
        value, kind = arguments[int(place[1]) - 1], statement.parameter_types[int(place[1]) - 1]
        if isinstance(value, int) and value >= 0:
            return str(value)
        if isinstance(value, bytes):
            return f"'\\x{value.hex()}'::bytea"
        # psycopg adds a cast of its own to some types, which need not be the parameter's.
        quoted = re.sub(r"::[\w \[\]]+$", "", sql.Literal(value).as_string().strip())
        return quoted if kind == "text" or isinstance(value, int) else f"{quoted}::{kind}"

    return re.sub(r"\$(\d+)", literal, statement.sql) + ";"
