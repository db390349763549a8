"""Reads and decodes the replies of one process's clients, keeping each out of the others' times.

A call's time runs until its reply has been read, plus the time that its own decoding takes. All
waiting replies are read before any is decoded. A large result is decoded, and later freed, a
slice at a time, with a look at the other connections in between.
"""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import TypeAlias

from rowhop.engine.client import Client
from rowhop.engine.contract import Rows
from rowhop.engine.session import CallError, Channel

Clock: TypeAlias = Callable[[], int]
"""Monotonic nanoseconds."""
Poller: TypeAlias = Callable[
    [Collection[int], Collection[int], Collection[int], float],
    tuple[list[int], list[int], list[int]],
]
"""Works as `select.select` does."""
Answer: TypeAlias = tuple[Client, Rows, int, int]
"""With the time at which the call ended, and for how many nanoseconds at most its reply lay
unread while other replies were read and decoded."""

SLICE_ROWS = 200
_NOTICEABLE_NS = 100_000


@dataclass(slots=True, eq=False)
class _LargeResult:
    client: Client
    session: Channel
    row_count: int
    ended_ns: int
    """When it had been read, plus the time of its decoding so far."""
    unread_ns: int
    slices: list[Rows] = field(default_factory=list)


class Replies:
    def __init__(
        self, clock: Clock, poll: Poller, on_error: Callable[[Client, CallError], None]
    ) -> None:
        self.awaited: dict[int, tuple[Client, Channel]] = {}
        """By socket, the calls that the server has not answered."""
        self.unsent: set[int] = set()
        """The sockets of those that are not yet sent in full."""
        self.decoding: list[_LargeResult] = []
        self.handlers: dict[int, Callable[[], None]] = {}
        """Other descriptors to watch, and what to call when one is readable."""
        self._clock, self._poll, self._on_error = clock, poll, on_error
        self._to_free: list[Rows] = []
        self._after_round: deque[Callable[[], None]] = deque()
        self._partly_read_ns: dict[int, int] = {}
        """By socket, when the last round began in which only a part of its reply had come."""
        self._began_ns = self._round_ns = 0

    def forget(self, socket: int) -> None:
        del self.awaited[socket]
        self.unsent.discard(socket)

    def settled_ns(self, now: int) -> int:
        """No call that is still to be returned ended before this."""
        return min([now, *(result.ended_ns for result in self.decoding)])

    def collect(self, wait_ns: int) -> list[Answer]:
        """One round: wait at most so long for replies, and return the calls that are complete."""
        clock, awaited, unsent = self._clock, self.awaited, self.unsent
        last_round_ns = self._round_ns
        # After a long round, a look without waiting tells which replies came during it.
        if last_round_ns > _NOTICEABLE_NS or self.decoding or self._to_free:
            wait_ns = 0
        elif wait_ns:
            last_round_ns = 0
        readable, writable, _ = self._poll([*awaited, *self.handlers], unsent, (), wait_ns / 1e9)
        began = now = clock()
        whole = []
        answers: list[Answer] = []
        for socket in {*readable, *writable} if writable else readable:
            if socket not in awaited:
                self._after_round.append(self.handlers[socket])
                continue
            client, session = awaited[socket]
            unread_ns = now - began
            try:
                if unsent and socket in unsent and not session.flush():
                    unsent.remove(socket)
                row_count = session.receive()
            except CallError as error:
                self.forget(socket)
                self._after_round.appendleft(partial(self._on_error, client, error))
                continue
            now = clock()
            if row_count is None:
                self._partly_read_ns[socket] = began
                continue
            del awaited[socket]
            if last_round_ns and self._could_have_waited(client, socket):
                unread_ns += last_round_ns
            if not row_count:
                answers.append((client, [], now, unread_ns))
            elif row_count <= SLICE_ROWS or not session.decodes:
                whole.append((client, session, row_count, now, unread_ns))
            else:
                self.decoding.append(_LargeResult(client, session, row_count, now, unread_ns))
        for client, session, row_count, read_ns, unread_ns in whole:
            rows, before, now = session.decode(0, row_count), now, clock()
            answers.append((client, rows, read_ns + now - before, unread_ns))
        if self.decoding or self._to_free:
            answers += self._work_on_large_results()
            now = clock()
        self._began_ns, self._round_ns = began, now - began
        while self._after_round:
            self._after_round.popleft()()
        return answers

    def _could_have_waited(self, client: Client, socket: int) -> bool:
        """Whether its reply can have lain unread throughout the last round."""
        was_sent = client.sent_ns <= self._began_ns
        return was_sent and self._partly_read_ns.get(socket) != self._began_ns

    def _work_on_large_results(self) -> list[Answer]:
        del self._to_free[-max(1, len(self.decoding)) :]
        answers = []
        for result in list(self.decoding):
            start, before = len(result.slices) * SLICE_ROWS, self._clock()
            stop = min(start + SLICE_ROWS, result.row_count)
            result.slices.append(result.session.decode(start, stop))
            result.ended_ns += self._clock() - before
            if stop == result.row_count:
                self.decoding.remove(result)
                rows = list(chain.from_iterable(result.slices))
                answers.append((result.client, rows, result.ended_ns, result.unread_ns))
                self._to_free += result.slices  # They keep the rows alive until their turn.
        return answers
