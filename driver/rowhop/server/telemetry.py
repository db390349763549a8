"""What a run records about the server. Nothing here can hold a password."""

import re
from contextlib import suppress
from ipaddress import ip_address

import psutil
import psycopg

from rowhop.config.models import Route
from rowhop.results.run import DURABILITY, Citus, Server
from rowhop.server import settings
from rowhop_core.database import Connection, scalar
from rowhop_core.errors import ServerError

KEY_SETTINGS = (
    *DURABILITY,
    "synchronous_standby_names",
    "wal_level",
    "wal_sync_method",
    "data_checksums",
    "io_method",
    "shared_buffers",
    "huge_pages",
    "work_mem",
    "max_connections",
    "max_wal_size",
    "checkpoint_timeout",
    "autovacuum",
    "default_table_access_method",
    "shared_preload_libraries",
)
"""Worth showing even at their defaults. A version, a role or an older record may lack some."""


def describe(conn: Connection, route: Route | None = None) -> Server:
    """`route` is that of the clients; without it, they are taken to have sessions of their own."""
    recorded = settings.read(conn, route)
    platform = re.search(r" on (\S+?),", scalar(conn, "SELECT version()"))
    by_loopback = bool(conn.info.hostaddr) and is_local(conn)
    return Server(
        platform=platform[1] if platform else None,
        process_seen=postmaster(conn) is not None if by_loopback else None,
        version=conn.info.parameter_status("server_version") or "unknown",
        host=conn.info.host,
        local=is_local(conn),
        port=conn.info.port,
        database=conn.info.dbname,
        settings=recorded.values,
        changed_settings=recorded.changed,
    )


def is_local(conn: Connection) -> bool:
    return not conn.info.hostaddr or ip_address(conn.info.hostaddr).is_loopback


def postmaster(conn: Connection) -> psutil.Process | None:
    """Loopback may lead into a tunnel or a container, whose process ids mean others here."""
    query = (
        "SELECT pid, extract(epoch FROM backend_start) FROM pg_stat_activity"
        " WHERE pid = pg_backend_pid()"
    )
    with suppress(psutil.Error, psycopg.Error):
        for pid, started in conn.execute(query):
            backend = psutil.Process(pid)
            is_postgres = started and backend.name().startswith("post")
            if is_postgres and abs(backend.create_time() - float(started)) < 5:
                return backend.parent()
    return None


def describe_citus(conn: Connection) -> Citus:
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
    return Citus(version=version, workers=workers)
