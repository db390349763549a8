"""A private pgbouncer in front of any server, for as long as one command needs it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from psycopg.conninfo import make_conninfo

from rowhop.config.models import Route
from rowhop.server import installations, machine, templates, tied
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError, ServerError

_PORT = 6432  # Only names the socket, in a folder of its own.
_TLS_FILES = {
    "sslrootcert": ("server_tls_ca_file", "root.crt"),
    "sslcert": ("server_tls_cert_file", "postgresql.crt"),
    "sslkey": ("server_tls_key_file", "postgresql.key"),
}


def check_forwardable(conn: Connection) -> None:
    """Refuse a connection that pgbouncer could not make in the same way."""
    if conn.info.options:
        raise InputError(
            "pgbouncer cannot pass `options` (or PGOPTIONS) on to the server, so the run would "
            "not have those settings. Set them with ALTER ROLE or ALTER DATABASE, or leave out "
            "--pooler."
        )
    if any("\n" in value or "\r" in value for value in _server(conn).values()):
        raise InputError("pgbouncer cannot take a name or a password with a line break in it.")


@contextmanager
def running(dsn: str, route: Route, clients: int) -> Iterator[str]:
    """The pooler's connection string. Its socket is in a folder that is closed to other users."""
    program, _ = installations.pgbouncer()
    account = machine.server_account()
    with ExitStack() as stack:
        folder = stack.enter_context(tied.folder("rowhop-pooler-"))
        with database.connect(dsn) as conn:
            config = _configure(conn, folder, route, clients)
        for path in (*folder.iterdir(), folder):
            account.own(path)
        log = stack.enter_context(tempfile.TemporaryFile())
        process = stack.enter_context(
            tied.process(folder, [program, config], log, **account.switch())
        )
        # The empty value keeps libpq's environment from leading to another server.
        pooler_dsn = make_conninfo(
            "", host=str(folder), hostaddr="", port=_PORT, dbname="rowhop", user="rowhop"
        )
        try:
            if not tied.listens(process, folder / f".s.PGSQL.{_PORT}"):
                raise ServerError("The private pgbouncer did not start.")
            config.unlink()  # It may hold a password, and has been read.
            _fill_pool(pooler_dsn, route.pool_size or 1)
        except ServerError as error:
            log.seek(0)
            last_lines = "\n".join(log.read().decode(errors="replace").splitlines()[-5:])
            raise ServerError(f"{error}\nThe end of pgbouncer's log:\n{last_lines}") from None
        yield pooler_dsn


def _server(conn: Connection) -> dict[str, str]:
    """The server as libpq resolved it, with whatever came from its environment and its files."""
    info = conn.info
    # pgbouncer has one setting for both, and checks a certificate against the name.
    given = info.get_parameters()
    host = info.hostaddr if given.get("sslmode") != "verify-full" and info.hostaddr else info.host
    address = {"host": host, "port": str(info.port), "dbname": info.dbname, "user": info.user}
    return address | ({"password": info.password} if conn.pgconn.used_password else {})


def _configure(conn: Connection, folder: Path, route: Route, clients: int) -> Path:
    given, tls = conn.info.get_parameters(), {}
    if conn.pgconn.ssl_in_use:
        mode = given.get("sslmode", "")
        tls["server_tls_sslmode"] = mode if mode.startswith("verify") else "require"
        for option, (setting, usual) in _TLS_FILES.items():
            source = Path(given.get(option) or Path.home() / ".postgresql" / usual)
            if source.is_file():
                # Copied, since root's own files are closed to the account that runs pgbouncer.
                tls[setting] = str(shutil.copyfile(source, folder / usual))
    config = folder / "pgbouncer.ini"
    config.write_text(
        templates.render(
            "pgbouncer.ini",
            server=_server(conn),
            tls=tls or {"server_tls_sslmode": "disable"},
            folder=folder,
            port=_PORT,
            route=route,
            connections=2 * clients,
        ),
        encoding="utf-8",
    )
    return config


def _fill_pool(pooler_dsn: str, size: int) -> None:
    """pgbouncer connects on demand, which would otherwise fall within the first timed calls."""
    with ExitStack() as held:
        for _ in range(size):
            conn = held.enter_context(closing(database.connect(pooler_dsn)))
            held.enter_context(conn.transaction())
