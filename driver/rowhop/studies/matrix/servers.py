"""The server of each variant, with its settings in force."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from rowhop.server import installations, throwaway
from rowhop.server.postgres import PrivateServer
from rowhop.studies.matrix.plan import PRIVATE, Variant
from rowhop_core import database
from rowhop_core.errors import InputError
from rowhop_core.home import home
from rowhop_core.progress import Progress

# The kit sets these in each of its sessions, whatever the server says.
_RUN_KEYS = {
    "jit": "jit",
    "default_transaction_isolation": "isolation",
    "statement_timeout": "timeout",
}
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


def named_dsn_of(variant: Variant, named: str | None) -> str | None:
    """The connection string of the variant's server, or None if that is a private one."""
    server = named if variant.server is None else variant.server
    return None if server == PRIVATE or variant.pg_bin else server


class Servers:
    """Of the matrix's own servers, one runs at a time."""

    def __init__(self, named: str | None, variants: Sequence[Variant], progress: Progress) -> None:
        self._named, self._progress = named, progress
        self._compares_builds = any(variant.pg_bin for variant in variants)
        self._clusters: dict[Path | None, PrivateServer] = {}
        self._running: tuple[PrivateServer, dict[str, str]] | None = None
        self._stack = ExitStack()

    def dsn_of(self, variant: Variant) -> str | None:
        return named_dsn_of(variant, self._named)

    def named_programs(self, variants: Iterable[Variant]) -> str | None:
        """The folder in ROWHOP_PG_BIN, if any of these run on a private server of that build."""
        named = installations.named()
        is_used = any(self.dsn_of(v) is None and not v.pg_bin for v in variants)
        return str(named) if named and is_used else None

    def identity(self, variant: Variant, origin: str) -> list[object]:
        given = database.parse(self.dsn_of(variant) or "", f"{origin}, key 'server'")
        return [given.get(key) for key in ("host", "port", "dbname", "service")]

    def check(self, variant: Variant, origin: str) -> None:
        """Makes sure, before any run, that the server can be reached and takes the settings."""
        is_own = self._is_own(variant)
        if is_own and variant.benchmark.schema and not variant.load:
            raise InputError(f"{origin}: with pg_bin, each cluster starts empty. Add a [load].")
        check_settings(self._dsn(variant, {}), variant, origin, is_own=is_own)

    def prepare(self, variant: Variant) -> Server:
        is_own, dsn = self._is_own(variant), self._dsn(variant, variant.settings)
        return Server(dsn, dsn if is_own else with_settings(dsn, variant.settings), is_own)

    def close(self) -> None:
        with suppress(KeyboardInterrupt), self._stack:
            if self._running and not self._compares_builds:
                self._running[0].stop()

    def _is_own(self, variant: Variant) -> bool:
        return self.dsn_of(variant) is None and (bool(variant.load) or self._compares_builds)

    def _dsn(self, variant: Variant, settings: dict[str, str]) -> str:
        if not self._is_own(variant):
            named = self.dsn_of(variant)
            return PrivateServer(home()).start(self._progress).dsn() if named is None else named
        if variant.pg_bin not in self._clusters:
            self._clusters[variant.pg_bin] = (
                self._stack.enter_context(throwaway.cluster(variant.pg_bin, checksums=True))
                if self._compares_builds
                else own_server()
            )
        cluster = self._clusters[variant.pg_bin]
        if (cluster, settings) != self._running:
            (self._running[0] if self._running else cluster).stop()
        self._running = cluster, settings
        return cluster.start(self._progress, settings).dsn()


def with_settings(dsn: str, settings: Mapping[str, str]) -> str:
    """A connection string whose sessions start with these settings."""
    if not settings:
        return dsn
    escaped = (re.sub(r"([\\\s])", r"\\\1", f"{k}={v}") for k, v in settings.items())
    words = [str(conninfo_to_dict(dsn).get("options") or ""), *(f"-c {w}" for w in escaped)]
    return make_conninfo(dsn, options=" ".join(words).strip())


def needs_own_server(dsn: str, variant: Variant) -> bool:
    """Whether its settings cannot be given to each session."""
    query = (
        "SELECT 1 FROM pg_settings WHERE lower(name) = ANY (%s)"
        " AND context NOT IN ('user', 'superuser')"
    )
    with database.connect(dsn) as conn:
        names = [name.lower() for name in variant.settings]
        return _pools_settings(variant) or bool(database.scalar(conn, query, names))


def check_settings(dsn: str, variant: Variant, origin: str, *, is_own: bool) -> None:
    if _pools_settings(variant) and not is_own:
        raise InputError(
            f"{origin}: pgbouncer cannot pass [settings] on to this server. Add a [load] and "
            "name no server, so that the kit uses its own; or set them with ALTER ROLE."
        )
    with database.connect(dsn) as conn:
        for name, value in variant.settings.items():
            query = "SELECT context FROM pg_settings WHERE lower(name) = lower(%s)"
            context, cause = database.scalar(conn, query, name), None
            if context is None or name.lower() in _OVERRULED:
                cause = "the kit sets it for itself" if context else "there is no such setting"
                cause += f". Use run.{key}" if (key := _RUN_KEYS.get(name.lower())) else ""
            elif context in ("user", "superuser"):
                try:
                    conn.execute("SELECT set_config(%s, %s, true)", [name, value])
                except psycopg.DatabaseError as error:
                    cause = error.diag.message_primary
            elif context == "internal":
                cause = "it is fixed when PostgreSQL is built or its cluster is made"
            elif not is_own:
                cause = "only the kit's own server is restarted: add [load], and name no server"
            if cause:
                raise InputError(f"{origin}, setting {name!r}: {cause}.")


def _pools_settings(variant: Variant) -> bool:
    return bool(variant.settings) and variant.run.get("pooler", "none") != "none"
