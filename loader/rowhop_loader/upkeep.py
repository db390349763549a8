"""Vacuum, statistics and index sizes, for the tables of any data set."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import psycopg

from rowhop_core.database import Connection, quoted, scalar
from rowhop_loader.bulk import ConnectionPool
from rowhop_loader.partitions import leaves

_VACUUM_TRIES = 50
_VISIBLE_ENOUGH = 0.9
_LACKS_CLUSTER = (psycopg.NotSupportedError, psycopg.errors.SyntaxError)


def vacuum(
    conn: Connection, pool: ConnectionPool, schema: str, tables: list[str], *, thorough: bool = True
) -> None:
    """Unless `thorough`, the server leaves the indexes of a table with few dead rows unread."""
    cleanup = "ON" if thorough else "AUTO"

    def job(name: str, session: Connection) -> None:
        statement = f"VACUUM (INDEX_CLEANUP {cleanup}, PARALLEL 0) {quoted(schema, name)}"
        if not session.pooled:
            session.execute_alone(statement)
            return
        # Here the role's statement_timeout holds. Each try skips the pages that are done.
        for _ in range(_VACUUM_TRIES):
            with suppress(psycopg.errors.QueryCanceled):
                if not pool.stopping.is_set():
                    session.execute_alone(statement)
                return

    pool.run(partial(job, leaf.name) for leaf in leaves(conn, schema, tables))


def cluster(pool: ConnectionPool, statements: Iterable[str]) -> list[str]:
    """Run statements that need CLUSTER. Return a warning if the server has no such thing."""
    try:
        pool.execute(statements)
    except _LACKS_CLUSTER as error:
        return [
            f"This server does not do CLUSTER ({error.diag.message_primary}). The load wrote the "
            "rows in order, but nothing restores that order after updates."
        ]
    return []


def unmarked_for_cluster(conn: Connection, schema: str, tables: list[str]) -> list[str]:
    """The leaves of these tables for which a plain CLUSTER knows no index to order them by."""
    rows = conn.execute(
        "SELECT relname FROM pg_index JOIN pg_class ON pg_class.oid = indrelid"
        " WHERE relnamespace = to_regnamespace(%s) AND indisclustered",
        [schema],
    )
    marked = {name for (name,) in rows}
    return sorted({leaf.name for leaf in leaves(conn, schema, tables)} - marked)


def vacuum_warnings(conn: Connection, schema: str, tables: list[str]) -> list[str]:
    """For data that was just loaded or reset, all of whose pages should be marked visible."""
    share = scalar(
        conn,
        "SELECT sum(relallvisible)::float / nullif(sum(relpages), 0) FROM pg_class"
        " WHERE relnamespace = to_regnamespace(%s) AND relname = ANY (%s)",
        schema,
        [leaf.name for leaf in leaves(conn, schema, tables)],
    )
    if share is None or share >= _VISIBLE_ENOUGH:
        return []
    return [
        f"Vacuum marked only {share:.0%} of the pages visible, so reads are slower than they need "
        "be. A long transaction held it up, or behind a pooler the role's statement_timeout cut "
        "it short. Run VACUUM in this database."
    ]


def analyze(conn: Connection, pool: ConnectionPool, schema: str, tables: list[str]) -> None:
    biggest_first = dict.fromkeys(leaf.table for leaf in leaves(conn, schema, tables))
    pool.execute(f"ANALYZE {quoted(schema, table)}" for table in biggest_first)


def unlogged_tables(conn: Connection, schema: str) -> list[str]:
    rows = conn.execute(
        "SELECT format('%%I.%%I', %(schema)s::text, relname) FROM pg_class"
        " WHERE relnamespace = to_regnamespace(%(schema)s) AND relkind = 'r'"
        " AND relpersistence <> 'p' ORDER BY 1",
        {"schema": schema},
    )
    return [name for (name,) in rows]


def index_bytes(conn: Connection, schema: str) -> dict[str, int]:
    return dict(
        conn.execute(
            "SELECT relname, pg_relation_size(oid) FROM pg_class"
            " WHERE relnamespace = to_regnamespace(%s) AND relkind = 'i'",
            [schema],
        ).fetchall()
    )
