"""Spreads LinkBench's tables over a Citus cluster, and sends each routine to its shard."""

from rowhop_core.database import Connection, scalar
from rowhop_core.errors import ServerError
from rowhop_loader.routines import Routine
from rowhop_loader.schema import render


def require(conn: Connection) -> None:
    """The kit installs no Citus, and adds no worker."""
    installed = scalar(conn, "SELECT 1 FROM pg_extension WHERE extname = 'citus'")
    if not installed or not scalar(conn, "SELECT count(*) FROM citus_get_active_worker_nodes()"):
        raise ServerError(
            f"--layout citus needs a Citus coordinator with workers, and database "
            f"{conn.info.dbname} {'has no worker' if installed else 'lacks the extension'}. "
            "Name a coordinator's database with --dsn."
        )


def delegate(conn: Connection) -> None:
    conn.execute(render("linkbench/citus", "delegate"))


def delegate_routine(conn: Connection, routine: Routine) -> None:
    """As `delegate` does with the kit's own."""
    conn.execute(
        "SELECT create_distributed_function(%s::regprocedure, '$1',"
        " colocate_with => 'linkbench.linktable', force_delegation => true)",
        [routine.signature],
    )


def keys_by_worker(conn: Connection) -> list[int]:
    """An id on each worker that holds a shard."""
    return [key for (key,) in conn.execute(render("linkbench/citus", "keys_by_worker"))]
