"""Checks before a run that it can have the connections, locks and open files that it needs."""

import time
from typing import NamedTuple

from rowhop.config.models import Route, RunOptions
from rowhop.server import open_files, telemetry
from rowhop_core.database import Connection
from rowhop_core.errors import ServerError

_PATIENCE_S = 1  # A session that was just closed keeps its slot for a moment.
_LOCKS_FOR_EACH_CALL = 1000
_LOCKS_FOR_A_STALL = 20_000

_LIMITS = """
WITH me AS (SELECT oid, rolsuper, rolconnlimit FROM pg_roles WHERE rolname = session_user),
here AS (SELECT oid, datconnlimit FROM pg_database WHERE datname = current_database()),
used AS (
    SELECT count(*) AS on_server,
        count(*) FILTER (WHERE a.usesysid = me.oid) AS by_role,
        count(*) FILTER (WHERE a.datid = here.oid) AS in_database
    FROM pg_stat_activity AS a, me, here
    WHERE a.datid IS NOT NULL AND a.usesysid IS NOT NULL AND a.leader_pid IS NULL
),
reserved AS (
    SELECT CASE WHEN me.rolsuper THEN 0 ELSE
        current_setting('superuser_reserved_connections')::integer
        + coalesce(current_setting('reserved_connections', true)::integer, 0)
    END AS slots
    FROM me
)
SELECT limits.what, limits.allowed, limits.taken, limits.remedy
FROM me, here, used, reserved, LATERAL (VALUES
    ('max_connections', current_setting('max_connections')::integer,
        used.on_server + reserved.slots, true, 'max_connections to'),
    ('the role''s connection limit', me.rolconnlimit, used.by_role,
        NOT me.rolsuper, format('it: ALTER ROLE %I CONNECTION LIMIT', session_user)),
    ('the database''s connection limit', here.datconnlimit, used.in_database,
        NOT me.rolsuper, format('it: ALTER DATABASE %I CONNECTION LIMIT', current_database()))
) AS limits (what, allowed, taken, applies, remedy)
WHERE limits.applies AND limits.allowed >= 0
ORDER BY limits.allowed - limits.taken
LIMIT 1
"""


class _Limit(NamedTuple):
    what: str
    allowed: int
    taken: int
    remedy: str

    @property
    def free(self) -> int:
        return max(0, self.allowed - self.taken)

    def shortage(self, needed: int) -> str:
        return (
            f"The run needs {needed} connections, but only {self.free} are free: {self.what} is "
            f"{self.allowed}, and {self.taken} are in use or reserved."
        )


def check(
    conn: Connection, route: Route, options: RunOptions, each: int = 2, stream_files: int = 0
) -> list[str]:
    """Raise if the clients, with `each` connections, cannot all connect; return any warnings."""
    # Somebody else's pooler holds its own connections, and decides how many.
    if route.private or route.mode == "none":
        _check_connections(conn, route, options, 1 if options.read_dsns else each)
    open_files.check(route, options, each, stream_files, local=telemetry.is_local(conn))
    at_once = min(options.clients, route.pool_size or options.clients)
    return _predicate_locks(conn, at_once) if options.isolation == "serializable" else []


def check_standby(conn: Connection, needed: int, name: str) -> None:
    if limit := _too_low(conn, needed):
        raise ServerError(
            f"{name}: {limit.shortage(needed)} Either use fewer --clients, or raise {limit.remedy} "
            f"{limit.taken + needed}."
        )


def _too_low(conn: Connection, needed: int) -> _Limit | None:
    give_up = time.monotonic() + _PATIENCE_S
    while True:
        [limit] = map(_Limit._make, conn.execute(_LIMITS))
        if needed <= limit.free:
            return None
        if time.monotonic() > give_up:
            return limit
        time.sleep(0.1)


def _check_connections(conn: Connection, route: Route, options: RunOptions, each: int) -> None:
    needed = route.pool_size or options.clients * each
    if not (limit := _too_low(conn, needed)):
        return
    free = limit.free
    remedies = [f"raise {limit.remedy} {limit.taken + needed}"]
    if free and not (options.read_dsns or options.scheduler):
        remedies.insert(0, f"share connections with --pooler transaction --pool-size {free}")
    if free >= each and not route.pool_size:
        remedies.insert(0, f"use --clients {free // each}")
    raise ServerError(f"{limit.shortage(needed)} Either {', or '.join(remedies)}.")


def _predicate_locks(conn: Connection, at_once: int) -> list[str]:
    """All sessions share one table of them, sized by these settings when the server starts."""
    [(each, sessions)] = conn.execute(
        "SELECT current_setting('max_pred_locks_per_transaction')::integer,"
        " current_setting('max_connections')::integer"
        " + current_setting('max_prepared_transactions')::integer"
    )
    wanted = _LOCKS_FOR_A_STALL + _LOCKS_FOR_EACH_CALL * at_once
    if each * sessions >= wanted:
        return []
    advised = 1 << (-(-wanted // sessions) - 1).bit_length()
    return [
        f"The server has room for about {each * sessions:,} predicate locks "
        f"(max_pred_locks_per_transaction is {each}). A slow serializable transaction keeps those "
        "of all later ones, and if they run out, the run fails with SQLSTATE 53200. Set "
        f"max_pred_locks_per_transaction to {advised} and restart, or use another --isolation."
    ]
