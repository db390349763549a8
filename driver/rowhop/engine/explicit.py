"""Sessions whose calls each bring their own BEGIN: behind a pooler, and on Citus."""

from collections.abc import Iterable, Sequence

import psycopg
from psycopg import abc, pq
from psycopg.pq.abc import PGresult

from rowhop.engine.contract import Rows, Statement
from rowhop.engine.session import (
    BINARY,
    CONFLICTS,
    CONNECTION_LOST,
    ERROR,
    CallError,
    Prepared,
    Session,
    Target,
)
from rowhop_core.errors import ServerError

_SYNC = pq.ExecStatus.PIPELINE_SYNC
_INTERNAL = "XX000"


class SharedSession(Session):
    """For a pooler in transaction mode, where nothing outlasts a transaction on the server.

    Each call brings its own BEGIN, timeout and COMMIT, all in one round trip.
    """

    _place = 0
    """Of the next result, among those of the opening statements, the call and the COMMIT."""
    _aborted = False

    def receive(self) -> int | None:
        pg = self._pg
        try:
            pg.consume_input()
            while not pg.is_busy():
                result = pg.get_result()
                if result is None:
                    if pg.status != pq.ConnStatus.OK:
                        raise CallError(CONNECTION_LOST, pg.get_error_message())
                    self._place += 1
                elif result.status == _SYNC:
                    if not self._aborted:
                        return self._row_count()
                    self._aborted = False
                    pg.send_query_params(b"ROLLBACK", None)
                    pg.pipeline_sync()
                elif self._result is not None and self._result.status == ERROR:
                    pass  # The first error is the cause.
                elif result.status == ERROR or self._place == len(self._opening):
                    self._result = result
                    self._aborted = result.status == ERROR and self._place <= len(self._opening)
        except psycopg.OperationalError as error:
            raise CallError(CONNECTION_LOST, str(error)) from None
        return None

    def _declare(self, level: str, access: str, timeout_ms: int) -> None:
        self._opening = [
            f"BEGIN ISOLATION LEVEL {level} READ {'ONLY' if access == 'on' else 'WRITE'}".encode(),
            f"SET LOCAL statement_timeout = {timeout_ms}".encode(),
            *(text.encode() for text in self._target.setup.statements(local=True)),
        ]
        self._pg.enter_pipeline_mode()

    def _queue(self, prepared: Prepared, values: Sequence[abc.Buffer | None]) -> None:
        self._place, self._aborted = 0, False
        for text in self._opening:
            self._pg.send_query_params(text, None)
        super()._queue(prepared, values)
        self._pg.send_query_params(b"COMMIT", None)
        self._pg.pipeline_sync()


class ShardedSession(SharedSession):
    """For Citus, which passes the isolation level on to its workers only after a BEGIN."""

    def __init__(self, target: Target, statements: Iterable[Statement], *, read_only: bool) -> None:
        self._remote_conflict: str | None = None
        super().__init__(target, statements, read_only=read_only)
        self._conn.add_notice_handler(self._note)

    def send(self, statement: Statement, arguments: Sequence[object]) -> bool:
        self._remote_conflict = None
        return super().send(statement, arguments)

    def _prepare(self, statement: Statement, *, named: bool) -> Prepared:
        """Only a bare call is delegated. Each of its rows then comes as one composite value."""
        prepared = super()._prepare(statement, named=named)
        prepared.composite = self._text(statement) != super()._text(statement)
        if prepared.composite:
            prepared.codec.set_loader_types([self._conn.adapters.types.get_oid("record")], BINARY)
            prepared.knows_columns = True
        return prepared

    def decode(self, start: int, stop: int) -> Rows:
        rows = super().decode(start, stop)
        return [row for (row,) in rows] if self._current and self._current.composite else rows

    def _text(self, statement: Statement) -> str:
        text = super()._text(statement)
        is_call = text.replace("_queries.", ".", 1) == statement.sql
        return text.replace("SELECT * FROM ", "SELECT ", 1) if is_call else text

    def _note(self, notice: psycopg.errors.Diagnostic) -> None:
        if notice.sqlstate in CONFLICTS:
            self._remote_conflict = notice.sqlstate

    def error(self, result: PGresult) -> CallError:
        # A worker's failed commit comes as an internal error, after a warning with the real cause.
        # Without that warning the outcome is unknown, so the error stands.
        error = super().error(result)
        if error.code == _INTERNAL and self._remote_conflict:
            error.code = self._remote_conflict
        return error

    def _verify(self, level: str, access: str) -> None:
        super()._verify(level, access)
        for statement in self._target.shard_probes:
            try:
                [(actual,)] = self.call(statement, ())
            except CallError as error:
                raise ServerError(f"A Citus worker does not answer: {error}. Start it.") from None
            if actual != level:
                raise ServerError(
                    f"The session asked for {level}, but a Citus worker ran {actual}. "
                    "Load again with --replace; if that does not help, this Citus is not supported."
                )


def open_session(target: Target, statements: Iterable[Statement], *, read_only: bool) -> Session:
    if target.shard_probes:
        return ShardedSession(target, statements, read_only=read_only)
    kind = SharedSession if target.route.mode == "transaction" else Session
    return kind(target, statements, read_only=read_only)
