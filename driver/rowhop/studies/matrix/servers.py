"""The server of each variant, with its settings in force."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from rowhop.server import installations
from rowhop.server.postgres import PrivateServer
from rowhop.studies.matrix.plan import PRIVATE, Variant
from rowhop_core import database
from rowhop_core.errors import InputError
from rowhop_core.home import home
from rowhop_core.progress import Progress

# The kit sets these in each of its sessions, whatever the server says.
_OVERRULED = {*map(str.lower, database.SETTINGS), "default_transaction_read_only"}


@dataclass(frozen=True)
class Server:
    dsn: str
    """The connection string for loads."""
    with_settings: str
    """The connection string for runs."""
    is_disposable: bool
    """Whether it is the matrix's own, whose data may be replaced unasked."""


def own_server() -> PrivateServer:
    """The matrix has a server of its own, so that the user's private one stays as it is."""
    return PrivateServer(home() / "matrix")


class Servers:
    def __init__(self, named: str | None, progress: Progress) -> None:
        self._named, self._progress = named, progress
        self._own_settings: dict[str, str] | None = None

    def dsn_of(self, variant: Variant) -> str | None:
        """The connection string of the variant's server, or None if that is a private one."""
        server = self._named if variant.server is None else variant.server
        return None if server == PRIVATE else server

    def named_programs(self, variants: Iterable[Variant]) -> str | None:
        """The folder in ROWHOP_PG_BIN, if any of these run on a private server."""
        named = installations.named()
        return str(named) if named and any(self.dsn_of(v) is None for v in variants) else None

    def identity(self, variant: Variant, origin: str) -> list[object]:
        given = database.parse(self.dsn_of(variant) or "", f"{origin}, key 'server'")
        return [given.get(key) for key in ("host", "port", "dbname", "service")]

    def check(self, variant: Variant, origin: str) -> None:
        """Makes sure, before any run, that the server can be reached and takes the settings."""
        is_own, dsn = self._is_own(variant), self._dsn(variant, self._own_settings or {})
        if variant.settings and not is_own and variant.run.get("pooler", "none") != "none":
            raise InputError(
                f"{origin}: pgbouncer cannot pass [settings] on to this server. Add a [load] and "
                "name no server, so that the matrix uses its own; or set them with ALTER ROLE."
            )
        with database.connect(dsn) as conn:
            for name, value in variant.settings.items():
                query = "SELECT context FROM pg_settings WHERE lower(name) = lower(%s)"
                context, cause = database.scalar(conn, query, name), None
                if context is None or name.lower() in _OVERRULED:
                    cause = "the kit sets it for itself" if context else "there is no such setting"
                elif context in ("user", "superuser"):
                    try:
                        conn.execute("SELECT set_config(%s, %s, true)", [name, value])
                    except psycopg.DatabaseError as error:
                        cause = error.diag.message_primary
                elif not is_own:
                    cause = (
                        "only the matrix's own server is restarted: add [load], and name no server"
                    )
                if cause:
                    raise InputError(f"{origin}, setting {name!r}: {cause}.")

    def prepare(self, variant: Variant) -> Server:
        is_own, dsn = self._is_own(variant), self._dsn(variant, variant.settings)
        if is_own or not variant.settings:
            return Server(dsn, dsn, is_own)
        escaped = (re.sub(r"([\\\s])", r"\\\1", f"{k}={v}") for k, v in variant.settings.items())
        words = [str(conninfo_to_dict(dsn).get("options") or ""), *(f"-c {w}" for w in escaped)]
        return Server(dsn, make_conninfo(dsn, options=" ".join(words).strip()), is_own)

    def close(self) -> None:
        if self._own_settings is not None:
            with suppress(KeyboardInterrupt):
                own_server().stop()

    def _is_own(self, variant: Variant) -> bool:
        return self.dsn_of(variant) is None and bool(variant.load)

    def _dsn(self, variant: Variant, settings: dict[str, str]) -> str:
        if not self._is_own(variant):
            named = self.dsn_of(variant)
            return PrivateServer(home()).start(self._progress).dsn() if named is None else named
        if settings != self._own_settings:
            own_server().stop()
        self._own_settings = settings
        return own_server().start(self._progress, settings).dsn()
