"""Works out how calls will reach the server: directly, or through which kind of pooler."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from rowhop.config.models import Route, RunOptions
from rowhop.server import installations, pgbouncer
from rowhop_core import database
from rowhop_core.database import Connection, scalar
from rowhop_core.errors import InputError

_TRACKS_STATEMENTS = (1, 21)
_PROBES = 5


def choose(conn: Connection, dsn: str, options: RunOptions) -> Route:
    """Starts nothing, so that it can refuse before any other work."""
    if options.pool_size and options.pooler != "transaction":
        raise InputError("--pool-size is for --pooler transaction. Add that, or leave it out.")
    if conn.pooled:
        route = _observed(conn, dsn)
        if options.pooler not in ("none", route.mode) or options.pool_size:
            raise InputError(
                f"The server that you named is already behind a pooler or proxy, in {route.mode} "
                "mode. Leave out --pooler and --pool-size to use that one, or name the server "
                "itself."
            )
        return route
    if options.pooler == "none":
        return Route()
    _, version = installations.pgbouncer()
    pgbouncer.check_forwardable(conn)
    shared = options.pooler == "transaction"
    return Route(
        options.pooler,
        private=True,
        version=".".join(map(str, version)),
        pool_size=(options.pool_size or options.clients) if shared else None,
        prepared=not shared or version >= _TRACKS_STATEMENTS,
    )


@contextmanager
def client_dsn(dsn: str, route: Route, clients: int) -> Iterator[str]:
    """The connection string for the clients. A private pooler runs until the block ends."""
    if route.private:
        with pgbouncer.running(dsn, route, clients) as pooler:
            yield pooler
    else:
        yield dsn


def _observed(conn: Connection, dsn: str) -> Route:
    """No pooler tells its mode to a client. But only in session mode does each keep its process."""
    with database.connect(dsn) as other:
        ours, theirs = set[int](), set[int]()
        for _ in range(_PROBES):
            # Twice each, or a pooler that rotates two connections would look like two sessions.
            for client, seen in [(conn, ours)] * 2 + [(other, theirs)] * 2:
                seen.add(scalar(client, "SELECT pg_backend_pid()"))
    if len(ours) == len(theirs) == 1 and ours != theirs:
        return Route("session")
    return Route("transaction", prepared=_tracks_statements(conn))


def _tracks_statements(conn: Connection) -> bool:
    """A pooler that keeps track of prepared statements gives the server names of its own."""
    name, text = f"rowhop_{secrets.token_hex(8)}", "SELECT 'rowhop probe'"
    with conn.transaction():
        conn.pgconn.prepare(name.encode(), text.encode())
        rows = conn.execute("SELECT name FROM pg_prepared_statements WHERE statement = %s", [text])
        names = {known for (known,) in rows}
        if name in names:
            conn.execute(f"DEALLOCATE {name}")
    return name not in names and any(known.startswith("PGBOUNCER_") for known in names)
