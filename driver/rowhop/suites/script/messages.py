"""A script's statements in the form in which they are sent, and what their results show."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from psycopg import pq
from psycopg.pq.abc import PGconn, PGresult

from rowhop.suites.script.options import Protocol
from rowhop.suites.script.program import Sql
from rowhop.suites.script.values import Variables, as_text

_FAILED = (pq.ExecStatus.FATAL_ERROR, pq.ExecStatus.PIPELINE_ABORTED)


@dataclass(frozen=True, slots=True)
class Message:
    sql: Sql
    numbered: bytes | None = None
    """None if the values go into the text."""
    name: bytes | None = None
    """That of the prepared statement, if there is one."""
    variables: tuple[str, ...] = ()

    @staticmethod
    def of(sql: Sql, protocol: Protocol) -> "Message":
        if protocol == "simple" or not sql.preparable:
            return Message(sql)
        text = sql.numbered().encode()
        # Named after the text, so that no pooler can run another statement under this name.
        name = b"rowhop_script_" + hashlib.sha256(text).hexdigest()[:16].encode()
        variables = tuple(use.name for use in sql.uses)
        return Message(sql, text, name if protocol == "prepared" else None, variables)

    def sender(self, pg: PGconn, variables: Variables, *, pipelined: bool) -> Callable[[], None]:
        """What sends it with the values that the variables have at the time."""
        if self.numbered is None:
            if pipelined:
                return lambda: pg.send_query_params(self.text(variables), None)
            return lambda: pg.send_query(self.text(variables))
        send = pg.send_query_prepared if self.name else pg.send_query_params
        statement, names, get = self.name or self.numbered, self.variables, variables.get

        def send_with_values() -> None:
            texts: list[bytes | None] = []
            for name in names:
                if type(value := get(name)) is int:  # The usual case, without a call.
                    texts.append(b"%d" % value)
                else:
                    texts.append(None if value is None else as_text(value))
            send(statement, texts)

        return send_with_values if names else partial(send, statement, None)

    def text(self, variables: Variables) -> bytes:
        names = (use.name for use in self.sql.uses if use.name in variables)
        return self.sql.filled({name: as_text(variables[name]).decode() for name in names}).encode()


@dataclass(frozen=True, slots=True, eq=False)
class Queued:
    """A statement of a pipeline, with the values that its variables had at its line."""

    message: Message
    variables: Variables


class Framing:
    """Behind a pooler in transaction mode, every transaction must bring its own settings."""

    def __init__(self, level: str, timeout_ms: int) -> None:
        self._begin, self._level, self._timeout, self._commit = (
            Queued(Message(Sql(0, (text,), ())), {})
            for text in (
                f"BEGIN ISOLATION LEVEL {level}",
                f"SET TRANSACTION ISOLATION LEVEL {level}",
                f"SET LOCAL statement_timeout = {timeout_ms}",
                "COMMIT",
            )
        )

    def framed(self, batch: Sequence[Queued | None], *, in_block: bool) -> Iterator[Queued | None]:
        """None stands for a synchronization point, as it does in the batch."""
        ours = False
        for queued in batch:
            if queued is None:
                yield from [self._commit, None] if ours else [None]
                in_block, ours = in_block and not ours, False
                continue
            sql = queued.message.sql
            if in_block or sql.ends:
                yield queued
            elif not sql.begins:
                yield from (self._begin, self._timeout, queued)
                ours = True
            elif "isolation" in sql.words:
                yield from (queued, self._timeout)
            else:
                yield from (queued, self._level, self._timeout)
            in_block, ours = not sql.ends, ours and not (sql.begins or sql.ends)


def show_a_commit(results: Iterable[PGresult], *, in_block: bool) -> bool:
    """Whether some of the work in these results may have been committed."""
    worked = failed = False
    for result in results:
        tag = result.command_status
        if result.status == pq.ExecStatus.PIPELINE_SYNC:
            if worked and not (failed or in_block):
                return True
            worked = failed = False
        elif result.status in _FAILED:
            failed = True
        elif tag in (b"COMMIT", b"PREPARE TRANSACTION"):
            return True
        else:
            worked = True
            in_block = tag in (b"BEGIN", b"START TRANSACTION") or (in_block and tag != b"ROLLBACK")
    return False
