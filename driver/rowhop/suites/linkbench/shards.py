"""What a run on Citus checks before it starts, and what it may claim."""

from rowhop.engine.contract import Statement
from rowhop_core.database import Connection
from rowhop_loader.linkbench import citus

CLAIM = (
    "On Citus the isolation level holds within each shard, and each request touches one. There is "
    "no snapshot across shards."
)


def probes(conn: Connection) -> list[Statement]:
    """For each worker, a call that is delegated to it and gives the isolation level there."""
    return [
        Statement(f"level at {key}", "", f"SELECT linkbench.isolation_at({key})", (), True)
        for key in citus.keys_by_worker(conn)
    ]
