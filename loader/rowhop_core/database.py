"""Connections for work off the timed path, and the lock that keeps two commands apart."""

import errno
import os
import re
import selectors
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg import sql
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.rows import TupleRow

from rowhop_core import urls
from rowhop_core.errors import (
    InputError,
    NoConnectionFreeError,
    ServerError,
    with_file_limit_remedy,
)
from rowhop_core.session_setup import SessionSetup, assignments

T = TypeVar("T")

OLDEST_SERVER = 150000
CONNECT_TIMEOUT_S = 10
LOCK_PATIENCE_S = 3
_LOCK_SPACE = 0x726F7768  # "rowh"
_FULL = re.compile("too many (clients|connections)|connection slots|max_client_conn")
_FREE_SLOT_PATIENCE_S = 1  # A session that was just closed keeps its slot for a moment.
_IDLE_S = 0.2
_URL_CUTS_AT = "@/"  # The characters that end a password for libpq.

# Whatever the role or the database sets by default, the kit's sessions start from these.
SETTINGS = {
    "TimeZone": "UTC",
    "DateStyle": "ISO, YMD",
    "IntervalStyle": "postgres",
    "jit": "off",
    "statement_timeout": "0",
    "lock_timeout": "0",
    "idle_session_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    "default_transaction_isolation": "read committed",
}


class Connection(psycopg.Connection[TupleRow]):
    """Behind a pooler, every transaction brings its own settings.

    A session's SET would be lost to this connection there, and would leak to other clients.
    """

    pooled = False
    """Whether a pooler or a proxy stands in front of the server."""
    local_settings: sql.Composed | None = None
    patience_s: float | None = None
    """If an answer takes longer, the connection is closed, and the statement fails."""
    checked_after_idling = False
    """Whether a statement after a pause first makes sure that the server still answers.

    A firewall may drop an idle connection without a word, and the statement may be a long one.
    """
    _answered_s = 0.0

    def wait(self, gen: PQGen[T], *args: Any, **options: Any) -> T:
        try:
            return super().wait(self._limited(gen) if self.patience_s else gen, *args, **options)
        except TimeoutError:
            self.close()
            raise psycopg.OperationalError(
                f"the server has not answered in {self.patience_s:g} s"
            ) from None
        finally:
            self._answered_s = time.monotonic()

    @contextmanager
    def answering_within(self, seconds: float) -> Iterator[None]:
        before, self.patience_s = self.patience_s, seconds
        try:
            yield
        finally:
            self.patience_s = before

    def execute(self, query: Any, params: Any = None, **options: Any) -> psycopg.Cursor[TupleRow]:
        self._check_after_idling()
        with self.configured():
            return super().execute(query, params, **options)

    def set_up(self, setup: SessionSetup) -> None:
        """It holds for all of this connection's later statements. Call it outside a transaction."""
        for text in setup.statements(local=self.local_settings is not None):
            if self.local_settings is None:
                self.execute(text)
            else:
                self.local_settings += sql.SQL("\n; ") + sql.SQL(text)

    def execute_alone(self, query: str | sql.Composed) -> None:
        """For what cannot run in a transaction. Behind a pooler it gets the role's own settings."""
        super().execute(query)

    @contextmanager
    def transaction(
        self, savepoint_name: str | None = None, force_rollback: bool = False
    ) -> Iterator[psycopg.Transaction]:
        self._check_after_idling()
        settings = self._pending_settings()
        with super().transaction(savepoint_name, force_rollback) as transaction:
            if settings:
                super().execute(settings)
            yield transaction

    @contextmanager
    def configured(self) -> Iterator[None]:
        """The settings hold within this block, which is one transaction if that is needed."""
        with ExitStack() as stack:
            if self._pending_settings():
                stack.enter_context(self.transaction())
            yield

    def _pending_settings(self) -> sql.Composed | None:
        idle = self.pgconn.transaction_status == TransactionStatus.IDLE
        return self.local_settings if idle else None

    def _check_after_idling(self) -> None:
        if self.checked_after_idling and time.monotonic() - self._answered_s > _IDLE_S:
            with self.answering_within(CONNECT_TIMEOUT_S):
                super().execute("")

    def _limited(self, gen: PQGen[T]) -> PQGen[T]:
        """psycopg resumes the generator ten times a second, even while the socket is silent."""
        give_up = time.monotonic() + (self.patience_s or 0)
        try:
            waiting_for = next(gen)
            while True:
                ready = yield waiting_for
                if not ready and time.monotonic() > give_up:
                    raise TimeoutError
                waiting_for = gen.send(ready)
        except StopIteration as done:
            result: T = done.value
            return result


def connect(
    dsn: str, settings: Mapping[str, str] | None = None, *, keeps_session: bool = False
) -> Connection:
    """Open an autocommit connection in UTF-8 and UTC.

    `keeps_session` says that a pooler, if there is one, is known to be in session mode.
    """
    conn = _open(dsn)
    try:
        _check_server(conn)
        conn.pooled = _serving_pid(conn) != conn.info.backend_pid
        with conn.answering_within(CONNECT_TIMEOUT_S):
            _configure(conn, settings or {}, local=conn.pooled and not keeps_session)
    except BaseException:
        conn.close()
        raise
    return conn


def _open(dsn: str) -> Connection:
    given = parse(dsn)
    extra: dict[str, Any] = {"client_encoding": "UTF8", "fallback_application_name": "rowhop"}
    if "connect_timeout" not in given and "PGCONNECT_TIMEOUT" not in os.environ:
        extra["connect_timeout"] = CONNECT_TIMEOUT_S
    give_up = time.monotonic() + _FREE_SLOT_PATIENCE_S
    while True:
        try:
            return Connection.connect(dsn, autocommit=True, prepare_threshold=None, **extra)
        except psycopg.Error as error:
            said = _out_of_files() or " ".join(str(error).split())
        cause = f"Cannot connect to PostgreSQL: {urls.safe_cause(said, _url(dsn), _URL_CUTS_AT)}"
        if not _FULL.search(said):
            otherwise = "\nCheck that it is running, and the connection settings."
            raise ServerError(with_file_limit_remedy(cause, otherwise))
        if time.monotonic() > give_up:
            raise NoConnectionFreeError(
                f"{cause}\nRaise that limit, or use fewer --clients (each takes two connections) "
                "or --jobs."
            )
        time.sleep(0.1)


def _out_of_files() -> str | None:
    """When libpq cannot make its socket, psycopg may have no details to give."""
    try:
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        return error.strerror if error.errno == errno.EMFILE else None
    return None


def parse(dsn: str, origin: str = "--dsn, --read-dsn or ROWHOP_DSN") -> Mapping[str, object]:
    # libpq quotes a malformed string back, and an unescaped password ends up in host or port.
    try:
        given = conninfo_to_dict(dsn)
        misplaced = re.match(r"postgres(ql)?://[^/@]*(@[^/?]*|/[^?]*)@", dsn)
        cut_short = misplaced or urls.cuts_password(_url(dsn), _URL_CUTS_AT)
        if not cut_short and re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
            return given
    except (psycopg.Error, UnicodeError):
        pass
    raise InputError(
        f"The connection string ({origin}) is malformed; it is not shown, as it may hold a "
        "password. "
        "Write \"host=… port=… dbname=… user=… password='…'\" or "
        "postgresql://user@host:port/dbname, with special characters percent-encoded.\n"
        + urls.ESCAPES
    )


def _url(dsn: str) -> str:
    """Empty for the form with keywords."""
    return dsn if re.match("postgres(ql)?://", dsn) else ""


def _check_server(conn: Connection) -> None:
    if conn.info.server_version < OLDEST_SERVER:
        version = conn.info.parameter_status("server_version")
        raise ServerError(f"The server runs PostgreSQL {version}. Use version 15 or later.")


def _serving_pid(conn: Connection) -> int:
    """The server process that answers. A pooler greets its clients with a number of its own."""
    pg = conn.pgconn
    pg.send_query(b"SELECT pg_backend_pid()")
    pg.flush()
    with selectors.DefaultSelector() as selector:
        selector.register(pg.socket, selectors.EVENT_READ)
        while pg.is_busy():
            if not selector.select(CONNECT_TIMEOUT_S):
                raise NoConnectionFreeError(
                    f"The server took the connection but has not answered in {CONNECT_TIMEOUT_S} "
                    "s, as when a pooler has no server connection free. Raise its pool size: the "
                    "kit needs two, one for each of --jobs, and in session mode two for each of "
                    "--clients."
                )
            pg.consume_input()
    result, *_ = iter(pg.get_result, None)
    if not result.ntuples:
        raise psycopg.errors.error_from_result(result)
    return int(result.get_value(0, 0) or 0)


def _configure(conn: Connection, settings: Mapping[str, str], *, local: bool) -> None:
    chosen = {**SETTINGS, **settings}
    if conn.info.server_version >= 170000:
        chosen["transaction_timeout"] = "0"
    # Ends a statement whose client was killed. Some platforms cannot, and refuse the setting.
    watch = {"client_connection_check_interval": "1s"}
    with suppress(psycopg.errors.InvalidParameterValue):
        conn.execute(assignments(watch, local=True))
        chosen |= watch
    if local:
        conn.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        conn.local_settings = assignments(chosen, local=True)
    else:
        conn.execute(assignments(chosen, local=False))


def quoted(*names: str) -> str:
    """A name, or a schema and a name, ready for a statement."""
    return sql.Identifier(*names).as_string()


def scalar(conn: Connection, query: str, *args: object) -> Any:
    """The first value of the first row, or None if there is no row."""
    row = conn.execute(query, args or None).fetchone()
    return None if row is None else row[0]


@contextmanager
def exclusive(dsn: str, schema: str) -> Iterator[Connection]:
    """A connection that keeps other rowhop commands away from `schema` while it is open."""
    with closing(connect(dsn)) as holder:
        if not holder.pooled:
            _lock(holder, schema, "pg_try_advisory_lock")
            holder.checked_after_idling = True
            yield holder
            return
        # A pooler may lend the session to others, so an open transaction holds the lock.
        assert holder.local_settings
        holder.execute_alone(
            sql.SQL("BEGIN ISOLATION LEVEL READ COMMITTED; ") + holder.local_settings
        )
        try:
            _lock(holder, schema, "pg_try_advisory_xact_lock")
            holder.execute("SELECT")  # Frees the snapshot above, which would hold up vacuum.
            with connect(dsn) as conn:
                conn.checked_after_idling = True
                yield conn
        finally:
            with suppress(psycopg.Error), holder.answering_within(CONNECT_TIMEOUT_S):
                holder.rollback()


def any_command_runs(conn: Connection) -> bool:
    """In any database of the server. One that has just ended takes a moment to go."""
    query = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid = %s LIMIT 1"
    give_up = time.monotonic() + LOCK_PATIENCE_S
    while (held := scalar(conn, query, _LOCK_SPACE)) and time.monotonic() < give_up:
        time.sleep(0.1)
    return bool(held)


def _lock(conn: Connection, schema: str, function: str) -> None:
    # The session of a command that was just killed takes a moment to go.
    give_up = time.monotonic() + LOCK_PATIENCE_S
    while not scalar(conn, f"SELECT {function}(%s, hashtext(%s))", _LOCK_SPACE, schema):
        if time.monotonic() > give_up:
            raise ServerError(
                f"Another rowhop command is using schema {schema} in database "
                f"{conn.info.dbname}. Wait for it to end, or use another database."
            )
        time.sleep(0.1)
