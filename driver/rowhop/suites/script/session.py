"""The timed path of a script: one client's way through its commands, without blocking."""

import math
import re
import select
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import psycopg
from psycopg import pq
from psycopg.pq.abc import PGresult

from rowhop.engine.contract import Arguments, Rows, Statement
from rowhop.engine.explicit import open_session
from rowhop.engine.session import (
    CONFLICTS,
    CONNECTION_LOST,
    FATAL,
    CallError,
    Channel,
    PauseError,
    Target,
)
from rowhop.suites.script import draws, evaluation
from rowhop.suites.script.evaluation import Evaluate
from rowhop.suites.script.messages import Framing, Message, Queued, show_a_commit
from rowhop.suites.script.options import Protocol
from rowhop.suites.script.program import Assign, Command, Jump, Pipeline, Query, Script, Sleep
from rowhop.suites.script.values import NAME, ScriptError, Value, Variables, as_double

Waits: TypeAlias = Iterator[int | None]
"""Yields None to wait for the server's results, or the nanoseconds of a pause."""

_ROWS, _DONE = int(pq.ExecStatus.TUPLES_OK), int(pq.ExecStatus.COMMAND_OK)
_ERROR, _SYNC = int(pq.ExecStatus.FATAL_ERROR), int(pq.ExecStatus.PIPELINE_SYNC)
_COPYING = (pq.ExecStatus.COPY_IN, pq.ExecStatus.COPY_OUT)
_IDLE = int(pq.TransactionStatus.IDLE)
_ENDED = -1
_NO_ROW, _TOO_MANY_ROWS = "02000", "21000"
_WRONG_TYPE = ("22P02", "22003")  # Malformed for a type, or out of its range.
_IS_NAME = re.compile(NAME).fullmatch


@dataclass(frozen=True)
class Scripts:
    """All that a worker process needs to run them."""

    scripts: Sequence[Script]
    preset: Mapping[str, str]
    """The variables that every client starts with."""
    protocol: Protocol

    def __call__(self, client: int) -> Callable[[Target], Channel]:
        """A client keeps its variables from script to script, and when it connects again."""
        preset = {name: text.encode() for name, text in self.preset.items()}
        return partial(ScriptSession, self, {"client_id": client, **preset})

    def never_changed(self, variables: Variables) -> Variables:
        commands = [command for script in self.scripts for command in script.commands]
        assigned = {command.name for command in commands if isinstance(command, Assign)}
        prefixes = tuple(c.prefix for c in commands if isinstance(c, Query) and c.store)
        return {
            name: value
            for name, value in variables.items()
            if name not in assigned and not name.startswith(prefixes)
        }


@dataclass(frozen=True, slots=True)
class _Step:
    """A command, with what has been worked out for it."""

    command: Command
    evaluate: Evaluate = lambda _: None
    messages: Sequence[Message] = ()
    send: Callable[[], None] | None = None
    """Set for the usual query: one statement, whose commit would leave the session idle."""


class ScriptSession:
    """A `Channel` for which a whole script is one call. Its argument seeds the random functions.

    When it is sent the same arguments again, it goes on after a pause, or else tries again from
    the last point at which no transaction was open. So no committed work is done twice.
    """

    decodes = False

    def __init__(self, scripts: Scripts, variables: Variables, target: Target) -> None:
        self._session = open_session(target, (), read_only=False)
        self._pg, self.socket = self._session.pgconn, self._session.socket
        self._variables = variables
        self._arguments: Arguments | None = None
        self._running: Waits | None = None
        self._results: list[PGresult] = []
        self._failure: PGresult | None = None
        self._row_count = self._syncs = self._failed_line = 0
        self._restart: tuple[int, Variables, int] = 0, {}, 0
        """The index of a step, with the variables and the count of rows before it."""
        self._committed = False
        """Whether a commit has come since then, so that there can be no other try."""
        self._framing = None
        if target.route.mode == "transaction":
            level = target.isolation.replace("-", " ")
            self._framing = Framing(level, math.ceil(target.timeout_s * 1000))
            self._pg.exit_pipeline_mode()
        protocol = scripts.protocol
        if protocol == "prepared" and not target.route.prepared:
            protocol = "extended"
        fixed = scripts.never_changed(variables)
        try:
            self._scripts = {
                s.name: (s.path, [self._step(c, s.path, fixed, protocol) for c in s.commands])
                for s in scripts.scripts
            }
        except BaseException:
            self.close()
            raise

    def send(self, statement: Statement, arguments: Arguments) -> bool:
        if arguments is not self._arguments:
            self._arguments, self._variables[draws.STATE] = arguments, arguments[0]
            self._row_count = 0
            self._running = self._play(statement.operation, 0)
        elif self._running is None:
            start, variables, self._row_count = self._restart
            self._variables.clear()
            self._variables.update(variables)
            self._running = self._play(statement.operation, start)
        try:
            # A script that has ended awaits no reply. Its socket is writable, which wakes the loop.
            return self._go_on() is not None or self._pg.flush() == 1
        except psycopg.OperationalError as error:
            raise CallError(CONNECTION_LOST, str(error)) from None

    def flush(self) -> bool:
        return self._session.flush()

    def receive(self) -> int | None:
        if self._running is None:
            return self._row_count
        pg = self._pg
        try:
            pg.consume_input()
            while not pg.is_busy():
                result = pg.get_result()
                if result is None:
                    if not self._syncs:
                        return self._go_on()
                    if pg.status != pq.ConnStatus.OK:
                        raise CallError(CONNECTION_LOST, pg.get_error_message())
                    continue
                self._results.append(result)
                if (status := result.status) == _ROWS:
                    self._row_count += result.ntuples
                elif status != _DONE:
                    self._note_unusual(result)
        except psycopg.OperationalError as error:
            raise CallError(CONNECTION_LOST, str(error)) from None
        return None

    def decode(self, start: int, stop: int) -> Rows:
        return [()] * (stop - start)

    def call(self, statement: Statement, arguments: Arguments) -> Rows:
        while True:
            try:
                unsent = self.send(statement, arguments)
                while True:
                    select.select([self.socket], [self.socket] if unsent else [], [])
                    unsent = unsent and self.flush()
                    if (row_count := self.receive()) is not None:
                        return self.decode(0, row_count)
            except PauseError as pause:
                time.sleep(pause.ns / 1e9)

    def cancel(self) -> None:
        self._session.cancel()

    def flush_statistics(self) -> None:
        self._session.flush_statistics()

    def close(self) -> None:
        self._session.close()

    def _step(self, command: Command, path: str, fixed: Variables, protocol: Protocol) -> _Step:
        place = f"{path}, line {command.line}"
        if isinstance(command, Pipeline):
            return _Step(command)
        if not isinstance(command, Query):
            return _Step(command, evaluation.compiled(command.expression, fixed, place))
        messages = [Message.of(sql, protocol) for sql in command.statements]
        for message in messages:
            if message.name and message.numbered is not None:
                self._session.prepare_text(message.name, message.numbered, place)
        if len(messages) > 1 or self._framing or messages[0].sql.chains:
            return _Step(command, messages=messages)
        send = messages[0].sender(self._pg, self._variables, pipelined=False)
        return _Step(command, messages=messages, send=send)

    def _go_on(self) -> int | None:
        """Runs up to the script's next wait. At its end, returns the number of rows."""
        running, self._running = self._running, None  # It stays None if the script fails.
        assert running
        wait = next(running, _ENDED)
        if wait == _ENDED:
            return self._row_count
        self._running = running
        if wait is not None:
            raise PauseError(wait)
        return None

    def _note_unusual(self, result: PGresult) -> None:
        if result.status == _SYNC:
            self._syncs -= 1
        elif result.status == _ERROR:
            self._failure = self._failure or result
        elif result.status in _COPYING:
            raise CallError(FATAL, "COPY from or to the client is not supported")

    def _play(self, operation: str, index: int) -> Waits:
        path, steps = self._scripts[operation]
        pg, variables, results = self._pg, self._variables, self._results
        pipeline: list[Queued | None] | None = None
        count = len(steps)
        try:
            while index < count:
                step = steps[index]
                command, index = step.command, index + 1
                if type(command) is Assign:
                    variables[command.name] = step.evaluate(variables)
                elif type(command) is Query:
                    if pipeline is not None:
                        pipeline += [Queued(message, variables.copy()) for message in step.messages]
                        continue
                    if pg.transaction_status == _IDLE:
                        self._may_restart_at(index - 1)
                    results.clear()
                    if step.send:
                        step.send()
                        if pg.flush():
                            yield 0  # After a pause, the loop sends the rest.
                        yield None
                        if self._failure:
                            raise self._session.error(self._failure)
                    else:
                        yield from self._send_query(step.messages)
                    if command.store:
                        self._store(command)
                elif isinstance(command, Jump):
                    index = index if step.evaluate(variables) else command.target
                elif isinstance(command, Sleep):
                    yield _sleep_ns(step.evaluate(variables), command.unit_ns)
                elif isinstance(command, Pipeline):
                    pipeline = yield from self._pipeline(command.word, pipeline, index - 1)
            if pipeline is not None or pg.transaction_status != _IDLE:
                still_open = "a transaction" if pipeline is None else "a pipeline"
                raise ScriptError(f"the script has ended with {still_open} open")
        except (ScriptError, CallError) as error:
            failure = self._explained(error, path, steps[index - 1])
            self._failure, self._failed_line = None, 0
            if failure.code != CONNECTION_LOST and pg.transaction_status != _IDLE:
                yield from self._roll_back()
            raise failure from None

    def _explained(self, error: ScriptError | CallError, path: str, step: _Step) -> CallError:
        code = error.code if isinstance(error, CallError) else FATAL
        text = f"{path}, line {self._failed_line or step.command.line}: {error}"
        if code in CONFLICTS and self._committed:
            text += " (not tried again, since a part had committed)"
        elif code in _WRONG_TYPE and any(message.variables for message in step.messages):
            text += " (if a variable got the wrong type, add a cast or use -M simple)"
        failure = CallError(code, text)
        failure.repeatable = not self._committed
        return failure

    def _may_restart_at(self, index: int) -> None:
        self._restart, self._committed = (index, self._variables.copy(), self._row_count), False

    def _pipeline(
        self, word: str, pipeline: list[Queued | None] | None, index: int
    ) -> Generator[int | None, None, list[Queued | None] | None]:
        """Returns what is queued afterwards, with None for each synchronization point."""
        if (word == "startpipeline") != (pipeline is None):
            raise ScriptError(
                f"\\{word} came while {'no' if pipeline is None else 'a'} pipeline was open"
            )
        if pipeline is None:
            if self._pg.transaction_status == _IDLE:
                self._may_restart_at(index)
            return []
        pipeline.append(None)
        if word == "syncpipeline":
            return pipeline
        self._results.clear()
        yield from self._exchange(pipeline, pipelined=True)
        return None

    def _send_query(self, messages: Sequence[Message]) -> Waits:
        batch = [Queued(message, self._variables) for message in messages]
        if not self._framing:
            yield from self._exchange(batch, pipelined=False)
            return
        sent = yield from self._exchange([*batch, None], pipelined=True)
        del self._results[sent.index(batch[-1]) + 1 :]

    def _exchange(
        self, batch: Sequence[Queued | None], *, pipelined: bool
    ) -> Generator[int | None, None, Sequence[Queued | None]]:
        """One round trip for several statements. Returns what was sent, as each has a result."""
        pg = self._pg
        in_block = pg.transaction_status != _IDLE
        if self._framing:
            batch = list(self._framing.framed(batch, in_block=in_block))
        if pipelined:
            pg.enter_pipeline_mode()
            for queued in batch:
                if queued:
                    queued.message.sender(pg, queued.variables, pipelined=True)()
                else:
                    pg.pipeline_sync()
                    self._syncs += 1
        else:
            pg.send_query(b"; ".join(q.message.text(q.variables) for q in batch if q))
        if pg.flush():
            yield 0
        yield None
        if pipelined and pg.status == pq.ConnStatus.OK:
            pg.exit_pipeline_mode()
        if self._failure or pg.transaction_status != _IDLE:
            self._committed |= show_a_commit(self._results, in_block=in_block)
        if self._failure:
            failed = batch[min(self._results.index(self._failure), len(batch) - 1)]
            self._failed_line = failed.message.sql.line if failed else 0
            raise self._session.error(self._failure)
        return batch

    def _roll_back(self) -> Waits:
        self._pg.send_query(b"ROLLBACK")
        yield None
        if self._failure or self._pg.transaction_status != _IDLE:
            raise CallError(CONNECTION_LOST, "a failed transaction could not be rolled back")

    def _store(self, query: Query) -> None:
        results = self._results
        if query.store == "gset":
            results = results[-1:]
            if (count := results[0].ntuples) != 1:
                code = _TOO_MANY_ROWS if count else _NO_ROW
                raise CallError(code, f"\\gset needs one row, but got {count}")
        for result in results:
            for column in range(result.nfields if result.ntuples else 0):
                name = query.prefix + (result.fname(column) or b"").decode()
                if not _IS_NAME(name):
                    raise ScriptError(f"{name!r} cannot name a variable, so give the column an AS")
                self._variables[name] = result.get_value(result.ntuples - 1, column) or b""


def _sleep_ns(amount: Value, unit_ns: int) -> int:
    """As in pgbench, a fraction of the unit is dropped."""
    if not math.isfinite(number := as_double(amount)):
        raise ScriptError(f"\\sleep cannot last for {number}")
    return max(0, int(number)) * unit_ns
