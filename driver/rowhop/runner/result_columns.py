"""Checks the columns of a user's statement.

The workload reads ids out of the rows, and a wrong column could pass for a fast answer.
"""

from collections.abc import Sequence

import psycopg
from psycopg import pq

from rowhop_core.database import Connection

_ALIKE = {"bigint": "integer", "smallint": "integer", "character varying": "text"}


def of(conn: Connection, text: str, parameter_types: Sequence[str]) -> list[str]:
    """The type of each column, without running the statement."""
    oids = [conn.adapters.types.get_oid(kind) for kind in parameter_types]
    with conn.transaction():
        result = conn.pgconn.prepare(b"", text.encode(), oids)
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(result)
        shape = conn.pgconn.describe_prepared(b"")
        kinds = [shape.ftype(column) for column in range(shape.nfields)]
        query = "SELECT format_type(t, NULL) FROM unnest(%s::oid[]) AS t"
        return [name for (name,) in conn.execute(query, [kinds])]


def fault(operation: str, wanted: Sequence[str], given: Sequence[str]) -> str | None:
    """Words that follow the name of a file. A write may return anything."""
    if not wanted or list(map(_family, wanted)) == list(map(_family, given)):
        return None
    return (
        f"returns ({', '.join(given)}), but {operation} returns ({', '.join(wanted)}). "
        "Return those columns, in that order."
    )


def _family(kind: str) -> str:
    element, bracket, _ = kind.partition("[")
    return _ALIKE.get(element, element) + bracket
