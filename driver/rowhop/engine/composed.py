"""Runs an operation of several calls on a thread, so that the loop sees it as one call."""

import os
from collections.abc import Sequence
from contextlib import closing, suppress
from queue import SimpleQueue
from threading import Thread

from rowhop.engine.contract import Call, Performer, Rows, Statement
from rowhop.engine.explicit import open_session
from rowhop.engine.session import CANCELLED, FATAL, CallError, Session, Target
from rowhop_core.errors import RowhopError


class Connections:
    """The `Store` through which one client's performer reads."""

    def __init__(self, target: Target, width: int = 1) -> None:
        assert target.composition
        self.width = width
        self.cancelled = False
        self._sessions: list[Session] = []
        parts = target.composition.parts
        try:
            for _ in range(width):
                self._sessions.append(open_session(target, parts, read_only=True))
        except BaseException:
            self.close()
            raise

    def fetch(self, statement: Statement, arguments: Sequence[object]) -> Rows:
        self.check()
        return self._sessions[0].call(statement, arguments)

    def fetch_all(self, calls: Sequence[Call]) -> list[Rows]:
        self.check()
        sessions = self._sessions[: len(calls)]
        for session, call in zip(sessions, calls, strict=True):
            session.start(*call)
        answers, errors = [], []
        for session in sessions:  # Each is read to its end, to be fit for the next call.
            try:
                answers.append(session.wait())
            except CallError as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return answers

    def check(self) -> None:
        if self.cancelled:
            raise CallError(CANCELLED, "cancelled between two calls")

    def cancel(self) -> None:
        self.cancelled = True
        for session in self._sessions:
            session.cancel()

    def flush_statistics(self) -> None:
        for session in self._sessions:
            session.flush_statistics()

    def close(self) -> None:
        for session in self._sessions:
            session.close()


class ComposedSession:
    """This `Channel`'s socket becomes readable when the thread has the answer."""

    decodes = True

    def __init__(self, performer: Performer, store: Connections) -> None:
        self._performer, self._store = performer, store
        self.socket, self._bell = os.pipe()
        self._calls: SimpleQueue[Call | None] = SimpleQueue()
        self._answer: Rows | BaseException = []
        self._closed = False
        self._thread = Thread(target=self._serve, daemon=True)
        self._thread.start()

    def send(self, statement: Statement, arguments: Sequence[object]) -> bool:
        self._store.cancelled = False
        self._calls.put((statement, arguments))
        return False

    def flush(self) -> bool:
        return False

    def receive(self) -> int | None:
        os.read(self.socket, 1)
        if isinstance(self._answer, RowhopError):
            raise CallError(FATAL, str(self._answer))
        if isinstance(self._answer, BaseException):
            raise self._answer
        return len(self._answer)

    def decode(self, start: int, stop: int) -> Rows:
        assert isinstance(self._answer, list)
        return self._answer[start:stop]

    def call(self, statement: Statement, arguments: Sequence[object]) -> Rows:
        return self._performer.perform(statement, arguments, self._store)

    def cancel(self) -> None:
        self._store.cancel()

    def flush_statistics(self) -> None:
        self._store.flush_statistics()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._calls.put(None)
            self._thread.join(0.2)
            os.close(self.socket)

    def _serve(self) -> None:
        with closing(self._store):
            while call := self._calls.get():
                try:
                    self._answer = self.call(*call)
                except Exception as error:  # The loop's thread raises it.
                    self._answer = error
                with suppress(BrokenPipeError):
                    os.write(self._bell, b".")
        os.close(self._bell)
