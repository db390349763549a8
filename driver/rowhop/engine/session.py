"""One connection with its statements prepared, driven through `psycopg.pq` without blocking."""

import hashlib
import math
import select
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Protocol

import psycopg
from psycopg import abc, pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq.abc import PGconn, PGresult
from psycopg.types.string import BytesBinaryDumper

from rowhop.config.models import Isolation, Route
from rowhop.engine.contract import Composition, Rows, Statement
from rowhop_core import database
from rowhop_core.errors import ServerError
from rowhop_core.session_setup import SessionSetup

CONNECTION_LOST = "08006"
CANCELLED = "57014"
CONFLICTS = ("40001", "40P01")  # A serialization failure, a deadlock.
FATAL = "58000"
"""Something that the run needs besides the server has failed."""
_ALREADY_PREPARED = "42P05"
_OUT_OF_MEMORY = b"53200"
TIMEOUT_GRACE_S = 1
"""The server's statement_timeout normally acts first. This much longer, it counts as silent."""
BINARY = pq.Format.BINARY
ERROR = pq.ExecStatus.FATAL_ERROR
_LEVEL = Statement(
    "isolation check",
    "",
    "SELECT current_setting('transaction_isolation'), current_setting('transaction_read_only')",
    (),
    read_only=True,
)
_FLUSH = Statement("statistics", "", "SELECT pg_stat_force_next_flush()", (), read_only=True)


class CallError(Exception):
    """A call failed. `code` is its SQLSTATE."""

    repeatable = True
    """False if another try would repeat work that has been committed."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(" ".join(message.split()))
        self.code = code


class PauseError(CallError):
    """A `Dialogue` is to be sent again after so long, and then goes on where it was.

    It takes the path of errors, so that other calls pay nothing for it.
    """

    def __init__(self, ns: int) -> None:
        self.code, self.ns = "", ns


@dataclass(frozen=True)
class Target:
    """Where and how sessions connect."""

    dsn: str = field(repr=False)
    isolation: Isolation
    timeout_s: float
    route: Route = field(default_factory=Route)
    replaced: Mapping[str, str] = field(default_factory=dict)
    """By operation, SQL to run in place of its own."""
    standbys: Sequence[str] = field(default=(), repr=False)
    shard_probes: Sequence[Statement] = ()
    """On Citus, one for each worker, which gives the isolation level there."""
    composition: Composition | None = None
    setup: SessionSetup = field(default_factory=SessionSetup)
    marks: Mapping[str, str] = field(default_factory=dict)
    """By operation, white space to send before its SQL."""


class Channel(Protocol):
    """What the loop needs of a session."""

    socket: int
    decodes: bool
    """False if it only counts rows, so that a large result need not be taken in slices."""

    def send(self, statement: Statement, arguments: Sequence[object]) -> bool: ...
    def flush(self) -> bool: ...
    def receive(self) -> int | None: ...
    def decode(self, start: int, stop: int) -> Rows: ...
    def call(self, statement: Statement, arguments: Sequence[object]) -> Rows: ...
    def cancel(self) -> None: ...
    def flush_statistics(self) -> None: ...
    def close(self) -> None: ...


@dataclass(frozen=True, eq=False)
class Dialogue(Statement):
    """An operation of several round trips, which a session of the workload's own carries out.

    A workload that has one has no other kind of statement.
    """

    sessions: Callable[[int], Callable[[Target], Channel]] = field(kw_only=True)
    """Given a client's number, it returns what opens that client's session each time."""


@dataclass(slots=True)
class Prepared:
    name: bytes
    """Empty if the text is sent with each call."""
    sql: bytes
    oids: list[int]
    codec: abc.Transformer
    python_formats: list[PyFormat]
    wire_formats: list[int]
    knows_columns: bool = False
    composite: bool = False


class Session:
    """Each call is one autocommit transaction and one round trip.

    A session is wholly READ ONLY or wholly not: declaring that for each transaction would cost
    more messages, and declaring it inside a routine is too late to avoid predicate locks.
    """

    decodes = True

    def __init__(self, target: Target, statements: Iterable[Statement], *, read_only: bool) -> None:
        self._conn = database.connect(target.dsn, keeps_session=target.route.mode == "session")
        self._conn.adapters.register_dumper(bytes, BytesBinaryDumper)  # The one written in C.
        self._pg, self._target = self._conn.pgconn, target
        self._unsent = False
        self._patience_s = target.timeout_s + TIMEOUT_GRACE_S
        self.socket = self._pg.socket
        self._current: Prepared | None = None
        self._result: PGresult | None = None
        level, access = target.isolation.replace("-", " "), "on" if read_only else "off"
        try:
            named = target.route.prepared
            self._conn.set_up(target.setup)
            with self._conn.configured() if target.setup.settings else nullcontext():
                self._prepared = {s.operation: self._forms(s, named=named) for s in statements}
            for probe in (_LEVEL, _FLUSH, *target.shard_probes):
                self._prepared[probe.operation] = self._forms(probe, named=False)
            self._declare(level, access, math.ceil(target.timeout_s * 1000))
            self._verify(level, access)
        except BaseException:
            self.close()
            raise

    @property
    def pgconn(self) -> PGconn:
        return self._pg

    def prepare_text(self, name: bytes, text: bytes, origin: str) -> None:
        """Prepare a statement whose parameters take the types that the server infers."""
        result = self._pg.prepare(name, text)
        if result.status == ERROR and self.error(result).code != _ALREADY_PREPARED:
            raise ServerError(f"{origin}: {self.error(result)}. Correct the statement.")

    def send(self, statement: Statement, arguments: Sequence[object]) -> bool:
        """Start a call. If this returns True, call `flush` when the socket is writable."""
        prepared = self._current = self._prepared[statement.operation][statement.form]
        self._result = None
        values = prepared.codec.dump_sequence(arguments, prepared.python_formats)
        try:
            self._queue(prepared, values)
            return self._pg.flush() == 1
        except psycopg.OperationalError as error:
            raise CallError(CONNECTION_LOST, str(error)) from None

    def flush(self) -> bool:
        try:
            return self._pg.flush() == 1
        except psycopg.OperationalError as error:
            raise CallError(CONNECTION_LOST, str(error)) from None

    def receive(self) -> int | None:
        """Read what has arrived. Return the number of rows, or None if more is to come."""
        pg = self._pg
        try:
            pg.consume_input()
        except psycopg.OperationalError as error:
            raise CallError(CONNECTION_LOST, str(error)) from None
        # A failure at commit follows a result that looks complete, so read to the very end.
        while not pg.is_busy():
            result = pg.get_result()
            if result is None:
                return self._row_count()
            if self._result is None or self._result.status != ERROR:
                self._result = result
        return None

    def decode(self, start: int, stop: int) -> Rows:
        """These rows of the reply that was received last."""
        prepared = self._current
        assert prepared is not None
        if not start:
            prepared.codec.set_pgresult(self._result, set_loaders=not prepared.knows_columns)
            prepared.knows_columns = True
        return prepared.codec.load_rows(start, stop, tuple)

    def call(self, statement: Statement, arguments: Sequence[object]) -> Rows:
        self.start(statement, arguments)
        return self.wait()

    def start(self, statement: Statement, arguments: Sequence[object]) -> None:
        self._unsent = self.send(statement, arguments)

    def wait(self) -> Rows:
        """Wait for the call that was started, and return its rows."""
        while True:
            poller = select.poll()
            poller.register(self.socket, select.POLLIN | select.POLLOUT * self._unsent)
            if not poller.poll(self._patience_s * 1000):
                self.cancel()
                raise CallError(CONNECTION_LOST, "no answer within the timeout")
            self._unsent = self._unsent and self.flush()
            if (row_count := self.receive()) is not None:
                return self.decode(0, row_count) if row_count else []

    def flush_statistics(self) -> None:
        """The server would otherwise count this session's last second in the next phase."""
        patience_s, self._patience_s = self._patience_s, TIMEOUT_GRACE_S
        try:
            self.call(_FLUSH, ())
        except CallError as error:
            if error.code == CONNECTION_LOST:
                raise
        finally:
            self._patience_s = patience_s

    def cancel(self) -> None:
        """Ask the server to end the running call, if it can be reached."""
        with suppress(psycopg.Error):
            self._conn.cancel_safe(timeout=1)

    def close(self) -> None:
        self._conn.close()

    def _declare(self, level: str, access: str, timeout_ms: int) -> None:
        self._conn.execute(
            "SELECT set_config('default_transaction_isolation', %(level)s, %(local)s),"
            " set_config('default_transaction_read_only', %(access)s, %(local)s),"
            " set_config('statement_timeout', %(timeout)s, %(local)s)",
            {
                "level": level,
                "access": access,
                "timeout": str(timeout_ms),
                # An unexpected pooler then passes nothing on to others, and fails the check.
                "local": self._conn.local_settings is not None,
            },
        )

    def _queue(self, prepared: Prepared, values: Sequence[abc.Buffer | None]) -> None:
        formats = prepared.wire_formats
        if prepared.name:
            self._pg.send_query_prepared(prepared.name, values, formats, BINARY)
        else:
            self._pg.send_query_params(prepared.sql, values, prepared.oids, formats, BINARY)

    def _row_count(self) -> int:
        result = self._result
        assert result is not None
        if result.status == ERROR:
            raise self.error(result)
        return result.ntuples

    def error(self, result: PGresult) -> CallError:
        code = result.error_field(pq.DiagnosticField.SQLSTATE)
        message = result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) or result.error_message
        hint = result.error_field(pq.DiagnosticField.MESSAGE_HINT)
        if hint and code == _OUT_OF_MEMORY:
            message += b". " + hint
        lost = code is None or self._pg.status != pq.ConnStatus.OK
        return CallError(
            CONNECTION_LOST if lost or code is None else code.decode(),
            message.decode(errors="replace"),
        )

    def _verify(self, level: str, access: str) -> None:
        """Ask the server for the level, by the same path that the timed calls take."""
        try:
            [actual] = self.call(_LEVEL, ())
        except CallError as error:
            remedy = "Raise --timeout." if error.code == CANCELLED else "Use the primary server."
            raise ServerError(f"A first {level} transaction failed: {error}. {remedy}") from None
        if actual != (level, access):
            raise ServerError(
                f"The session asked for isolation and read-only {level, access} but got {actual}. "
                "Connect to the primary server itself, or through pgbouncer."
            )

    def _text(self, statement: Statement) -> str:
        name, target = statement.operation, self._target
        return target.marks.get(name, "") + target.replaced.get(name, statement.sql)

    def _forms(self, statement: Statement, *, named: bool) -> list[Prepared]:
        every = [self._prepare(form, named=named) for form in statement.forms or [statement]]
        return [replace(one, codec=every[0].codec) for one in every]

    def _prepare(self, statement: Statement, *, named: bool) -> Prepared:
        """Without a name, this only shows that the statement is sound."""
        text = self._text(statement).encode()
        # Named after the text, so that no pooler can run another statement under this name.
        name = b"rowhop_" + hashlib.sha256(text).hexdigest()[:16].encode() if named else b""
        oids = [self._conn.adapters.types.get_oid(kind) for kind in statement.parameter_types]
        result = self._pg.prepare(name, text, oids)
        # A pooler that resets nothing between sessions leaves the statement from an earlier one.
        if result.status == ERROR and self.error(result).code != _ALREADY_PREPARED:
            raise ServerError(
                f"Cannot prepare {statement.operation}: {self.error(result)}. "
                "If its routine was changed or dropped, load again with --replace."
            )
        codec = Transformer(self._conn)
        codec.set_dumper_types(oids, BINARY)
        formats = [PyFormat.BINARY] * len(oids)
        return Prepared(name, text, oids, codec, formats, [BINARY] * len(oids))
