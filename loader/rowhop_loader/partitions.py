"""Date ranges through pg_partman 4 or 5, or plain DDL; and partitions as the catalog has them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

import psycopg
from psycopg import sql

from rowhop_core.database import Connection, scalar

# Every range that a lookup cannot prune costs it a probe, so there are only a few.
RANGES = 3


@dataclass(frozen=True)
class Leaf:
    """A table that holds rows: a partition, or a table that has none."""

    table: str
    name: str
    condition: str
    """SQL that is true for the rows that belong here."""
    size: int


@dataclass(frozen=True)
class Partman:
    schema: str
    version: str

    def __getitem__(self, name: str) -> sql.Identifier:
        return sql.Identifier(self.schema, name)


def leaves(conn: Connection, schema: str, tables: list[str]) -> list[Leaf]:
    """The leaves of some tables, biggest first so that parallel work on them ends together."""
    rows = conn.execute(
        """
        SELECT t.name, c.relname, coalesce(pg_get_partition_constraintdef(c.oid), 'true'),
            pg_relation_size(c.oid) AS size
        FROM unnest(%(tables)s::text[]) AS t (name)
        CROSS JOIN LATERAL to_regclass(format('%%I.%%I', %(schema)s::text, t.name)) AS root (id)
        LEFT JOIN LATERAL pg_partition_tree(root.id) AS tree ON true
        JOIN pg_class AS c ON c.oid = coalesce(tree.relid, root.id) AND c.relkind IN ('r', 'm')
        ORDER BY size DESC, t.name, c.relname DESC
        """,
        {"schema": schema, "tables": tables},
    )
    return [Leaf(*row) for row in rows]


def month_bounds(first: datetime, last: datetime) -> list[datetime]:
    """The bounds of at most `RANGES` equal runs of whole months that cover both instants."""
    start, end = (day.year * 12 + day.month - 1 for day in (first, last))
    step = (end - start) // RANGES + 1
    months = range(start, end + step + 1, step)
    return [datetime(month // 12, month % 12 + 1, 1, tzinfo=UTC) for month in months]


def create_ranges(
    conn: Connection, schema: str, table: str, column: str, bounds: list[datetime]
) -> str:
    """Give an empty table its ranges and a default partition; return what made them."""
    partman = _installed(conn) or _install(conn)
    if partman:
        try:
            with conn.transaction():
                _ranges_by_partman(conn, partman, schema, table, column, bounds)
            return f"pg_partman {partman.version}"
        except (psycopg.errors.InsufficientPrivilege, psycopg.errors.RaiseException):
            pass  # It is there, but not for this role. It raises all its own errors as the latter.
    create = sql.SQL("CREATE TABLE {} PARTITION OF {} {}")
    parent = sql.Identifier(schema, table)
    for low, high in pairwise(bounds):
        child = sql.Identifier(schema, f"{table}_p{low:%Y_%m}")
        span = sql.SQL("FOR VALUES FROM ({}) TO ({})").format(low, high)
        conn.execute(create.format(child, parent, span))
    default = sql.Identifier(schema, f"{table}_default")
    conn.execute(create.format(default, parent, sql.SQL("DEFAULT")))
    return "plain DDL"


def _installed(conn: Connection) -> Partman | None:
    row = conn.execute(
        "SELECT n.nspname, e.extversion FROM pg_extension AS e"
        " JOIN pg_namespace AS n ON n.oid = e.extnamespace WHERE e.extname = 'pg_partman'"
    ).fetchone()
    return Partman(*row) if row else None


def _install(conn: Connection) -> Partman | None:
    try:
        with conn.transaction():
            conn.execute("CREATE SCHEMA partman; CREATE EXTENSION pg_partman SCHEMA partman")
    except psycopg.DatabaseError:
        return None  # Not on the server, not allowed, or the schema is somebody else's.
    return _installed(conn)


def _ranges_by_partman(
    conn: Connection, partman: Partman, schema: str, table: str, column: str, bounds: list[datetime]
) -> None:
    parent = f"{schema}.{table}"
    months = (bounds[1].year - bounds[0].year) * 12 + bounds[1].month - bounds[0].month
    # pg_partman would otherwise make a template in its own schema. None is needed.
    template = sql.Identifier(schema, "template")
    conn.execute(
        sql.SQL("CREATE TABLE {} (LIKE {})").format(template, sql.Identifier(schema, table))
    )
    conn.execute(
        sql.SQL(
            "SELECT {}(p_parent_table => %s, p_control => %s, p_type => %s, p_interval => %s,"
            " p_template_table => %s, p_premake => 1, p_automatic_maintenance => 'off',"
            " p_jobmon => false)"
        ).format(partman["create_parent"]),
        [
            parent,
            column,
            "native" if partman.version.startswith("4.") else "range",
            f"{months} months",
            f"{schema}.template",
        ],
    )
    forget = sql.SQL("UPDATE {} SET template_table = NULL WHERE parent_table = %s")
    conn.execute(forget.format(partman["part_config"]), [parent])
    conn.execute(sql.SQL("DROP TABLE {}").format(template))
    # create_parent follows the wall clock, which has nothing to do with the data's dates.
    shown = sql.SQL("SELECT partition_tablename FROM {}(%s)").format(partman["show_partitions"])
    for (child,) in conn.execute(shown, [parent]).fetchall():
        conn.execute(sql.SQL("DROP TABLE {}").format(sql.Identifier(schema, child)))
    conn.execute(
        sql.SQL("SELECT {}(p_parent_table => %s, p_partition_times => %s)").format(
            partman["create_partition_time"]
        ),
        [parent, bounds[:-1]],
    )


def move_registration(conn: Connection, schema: str, new_schema: str | None) -> None:
    """Keep pg_partman's list, which goes by name, right when a schema is renamed or dropped."""
    partman = _installed(conn)
    allowed = (
        "SELECT has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'DELETE')"
        " FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace"
        " WHERE n.nspname = %s AND c.relname = 'part_config'"
    )
    if not partman or not scalar(conn, allowed, partman.schema):
        return
    change = "DELETE FROM {}"
    if new_schema:
        change = "UPDATE {} SET parent_table = %(new)s || '.' || split_part(parent_table, '.', 2)"
    conn.execute(
        sql.SQL(change + " WHERE split_part(parent_table, '.', 1) = %(old)s").format(
            partman["part_config"]
        ),
        {"old": schema, "new": new_schema},
    )
