"""What a run records about the server. Nothing here can hold a password."""

from ipaddress import ip_address
from typing import Any

from rowhop_loader.database import Connection, scalar
from rowhop_loader.errors import ServerError

DURABILITY = ("fsync", "synchronous_commit", "full_page_writes")
# These, and any changed number or switch. Text, such as primary_conninfo, can hold passwords.
_SETTINGS = [
    *DURABILITY,
    "autovacuum",
    "checkpoint_timeout",
    "commit_delay",
    "effective_cache_size",
    "huge_pages",
    "max_connections",
    "max_parallel_workers_per_gather",
    "max_pred_locks_per_transaction",
    "max_wal_size",
    "random_page_cost",
    "shared_buffers",
    "wal_level",
    "wal_sync_method",
    "work_mem",
]


def describe(conn: Connection) -> dict[str, Any]:
    settings = conn.execute(
        "SELECT name, current_setting(name) FROM pg_settings WHERE name = ANY (%s)"
        " OR vartype <> 'string' AND source NOT IN ('default', 'override', 'session')"
        " AND name NOT IN ('port', 'max_stack_depth') ORDER BY name",
        [_SETTINGS],
    )
    return {
        "version": conn.info.parameter_status("server_version"),
        "host": conn.info.host,
        "local": not conn.info.hostaddr or ip_address(conn.info.hostaddr).is_loopback,
        "port": conn.info.port,
        "database": conn.info.dbname,
        "settings": dict(settings.fetchall()),
    }


def describe_citus(conn: Connection) -> dict[str, Any]:
    """The workers hold the data, so their settings decide whether a commit lasts."""
    workers: dict[str, dict[str, str]] = {}
    for name in DURABILITY:
        for host, port, answered, value in conn.execute(
            "SELECT * FROM run_command_on_workers(%s)", [f"SELECT current_setting('{name}')"]
        ):
            if not answered:
                raise ServerError(f"The Citus worker at {host}, port {port}: {value}. Start it.")
            workers.setdefault(f"{host}:{port}", {})[name] = value
    version = scalar(conn, "SELECT extversion FROM pg_extension WHERE extname = 'citus'")
    return {"version": version, "workers": workers}


def durability_off(server: dict[str, Any]) -> list[str]:
    """Those of the settings that are off on the server, or on any of its workers."""
    nodes = [server["settings"], *server.get("citus", {}).get("workers", {}).values()]
    return [name for name in DURABILITY if any(node.get(name) == "off" for node in nodes)]
