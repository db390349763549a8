"""Fits routines to the layout of the tables: the kit's at a load, and a user's in the same way."""

from collections.abc import Collection

from rowhop_core.database import Connection
from rowhop_loader import routines
from rowhop_loader.linkbench import citus, key_use
from rowhop_loader.manifest import Manifest
from rowhop_loader.routines import Routine

MOST_PLANNED_PARTITIONS = 64
"""A plan that is made once locks every partition at each call. With more, planning is cheaper."""


def adapt_loaded(conn: Connection, loaded: Manifest) -> None:
    _rewrite(conn, routines.of_schema(conn, "linkbench"), loaded)
    if loaded.layout == "citus":
        citus.delegate(conn)


def adapt_own(
    conn: Connection, schema: str, loaded: Manifest, called: Collection[str]
) -> list[Routine]:
    """Fit the routines of another schema. `called` names those that the driver itself calls.

    Returns those of them that Citus cannot send to a shard.
    """
    supplied = routines.of_schema(conn, schema)
    _rewrite(conn, supplied, loaded)
    if loaded.layout != "citus":
        return []
    # Like the kit's own, add_node has no key, and starts on the coordinator.
    entries = [r for r in supplied if r.name in called and r.name != "add_node"]
    return [routine for routine in entries if not _delegate(conn, routine, supplied)]


def _rewrite(conn: Connection, installed: list[Routine], loaded: Manifest) -> None:
    # Citus needs the values to route any but the simplest statement.
    if loaded.layout == "citus" or (loaded.source["partitions"] or 0) > MOST_PLANNED_PARTITIONS:
        for routine in installed:
            if "plan_cache_mode=force_generic_plan" in routine.settings:
                conn.execute(f"ALTER ROUTINE {routine.signature} RESET plan_cache_mode")


def _delegate(conn: Connection, routine: Routine, supplied: list[Routine]) -> bool:
    """A delegated call fails if it needs any row that is not in its shard."""
    every = [*supplied, *routines.of_schema(conn, "linkbench")]
    names = routines.reached([routine.name], every)
    other_tables = conn.execute(
        "SELECT relname FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S')"
        " AND relnamespace::regnamespace::text"
        " NOT IN ('linkbench', 'pg_catalog', 'information_schema')"
    ).fetchall()
    if routine.key and all(
        key_use.keeps_to_its_key(part)
        and key_use.passes_key_on(part, names)
        and not any(name in part.words for (name,) in other_tables)
        for part in supplied
        if part.name in names
    ):
        citus.delegate_routine(conn, routine)
        return True
    return False
