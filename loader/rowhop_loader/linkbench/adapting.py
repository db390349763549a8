"""Fits routines to the layout of the tables: the kit's at a load, and a user's in the same way."""

from collections.abc import Collection
from dataclasses import dataclass

from rowhop_core.database import Connection
from rowhop_loader import routines
from rowhop_loader.linkbench import citus, key_use, routing
from rowhop_loader.manifest import Manifest
from rowhop_loader.routines import Routine


@dataclass(frozen=True)
class Shortfall:
    """A way in which a user's routine could not be treated as the kit's are."""

    routine: Routine
    offset: int
    """Of the cause, in the routine's body."""
    message: str


def adapt_loaded(conn: Connection, loaded: Manifest) -> None:
    _rewrite(conn, routines.of_schema(conn, "linkbench"), loaded)
    if loaded.layout == "citus":
        citus.delegate(conn)


def adapt_own(
    conn: Connection, schema: str, loaded: Manifest, called: Collection[str]
) -> list[Shortfall]:
    """Fit the routines of another schema. `called` names those that the driver itself calls."""
    supplied = routines.of_schema(conn, schema)
    _rewrite(conn, supplied, loaded)
    if loaded.layout == "partitioned":
        return [shortfall for routine in supplied for shortfall in _unrouted(routine)]
    if loaded.layout == "citus":
        # Like the kit's own, add_node has no key, and starts on the coordinator.
        entries = [r for r in supplied if r.name in called and r.name != "add_node"]
        return [
            shortfall for routine in entries for shortfall in _delegate(conn, routine, supplied)
        ]
    return []


def _rewrite(conn: Connection, installed: list[Routine], loaded: Manifest) -> None:
    if loaded.layout == "partitioned":
        routing.route(conn, installed, loaded.source["partitions"])
    elif loaded.layout == "citus":
        citus.allow_custom_plans(conn, installed)


def _unrouted(routine: Routine) -> list[Shortfall]:
    return [
        Shortfall(
            routine,
            routine.tokens[use.place].start,
            f"{routine.name} uses {use.table} through the partitioned table, which costs more than "
            f"the kit's way straight to one partition. {_remedy(routine, use.table)}, or compare "
            "on a load with --layout plain.",
        )
        for use in key_use.table_uses(routine)
        if not use.keyed
    ]


def _remedy(routine: Routine, table: str) -> str:
    if routine.language != "plpgsql":
        return "Write it in PL/pgSQL"
    if not key_use.key_spellings(routine):
        return "Give it a first argument of type bigint that it neither changes nor declares again"
    column = key_use.KEY_COLUMNS[table]
    return f"Name linkbench.{table} in static SQL with the condition {column} = $1"


def _delegate(conn: Connection, routine: Routine, supplied: list[Routine]) -> list[Shortfall]:
    """A delegated call fails if it needs any row that is not in its shard."""
    every = [*supplied, *routines.of_schema(conn, "linkbench")]
    names = routines.reached([routine.name], every)
    other_tables = conn.execute(
        "SELECT relname FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S')"
        " AND relnamespace::regnamespace::text"
        " NOT IN ('linkbench', 'pg_catalog', 'information_schema')"
    ).fetchall()
    if routine.key and all(
        all(use.keyed for use in key_use.table_uses(part))
        and key_use.passes_key_on(part, names)
        and not any(name in part.words for (name,) in other_tables)
        for part in supplied
        if part.name in names
    ):
        citus.delegate_routine(conn, routine)
        return []
    message = (
        f"{routine.name} runs on the Citus coordinator, which costs more than the kit's way of "
        "sending the whole call to one shard. For that, it and its helpers must be PL/pgSQL and "
        "use only rows of the first argument."
    )
    return [Shortfall(routine, 0, message)]
