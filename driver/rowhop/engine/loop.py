"""The timed path: one process's clients on one `select` loop."""

import heapq
import time
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from select import select  # epoll would round every wait up to a whole millisecond.
from struct import Struct

import psycopg

from rowhop.engine.client import Client
from rowhop.engine.contract import Performer, Rows
from rowhop.engine.errands import Errands, together
from rowhop.engine.messages import Assignment, Fatal, Held, Idle, Phase
from rowhop.engine.replies import Clock, Poller, Replies
from rowhop.engine.session import (
    CANCELLED,
    CONNECTION_LOST,
    FATAL,
    TIMEOUT_GRACE_S,
    CallError,
    Channel,
    PauseError,
)
from rowhop.engine.tickets import NO_LIMIT, Tickets
from rowhop.results.samples import (
    COLUMNS,
    LAGGED,
    NO_STAMP,
    SLOWEST_KEPT,
    Batch,
    Failure,
    SlowCall,
    Write,
)
from rowhop_core.errors import RowhopError

_PACK = Struct(f"{COLUMNS}q").pack  # Faster than the array's own conversion.
_TICK_NS = 100_000_000
_DEPENDENCY_POLL_NS = 100_000
_HOST_POLL_NS = 2_000_000
_CANCEL_PATIENCE_NS = 2_000_000_000
_CONNECT_PATIENCE_S = 60
_CANNOT_CONNECT = (RowhopError, psycopg.Error, OSError)
_HOPELESS = {
    "53100": " Free some of the server's disk.",
    "53200": "",  # Any lack of memory. The server's hint says of which.
    FATAL: "",
}
"""The failures that end a run at once, and the remedy for each."""


class Loop:
    """Nothing here waits for the server, since all the process's clients would wait with it.

    At any moment a client has a call under way, waits for a time, is connecting on another
    thread, or is out of the phase.
    """

    def __init__(
        self,
        assignment: Assignment,
        clients: Sequence[Client],
        tickets: Tickets,
        report: Callable[[Batch | Fatal], None],
        performer: Performer | None = None,
        clock: Clock = time.monotonic_ns,
        poll: Poller = select,
    ) -> None:
        self._clock, self._poll = clock, poll
        workload = assignment.workload
        self._performer, self._share = performer, assignment.share
        self._shared_order = self._share.ordered and self._share.hosts > 1
        self._flushes = assignment.target.route.mode != "transaction"
        self._feed = workload.feed(assignment.process)
        self._index = {s.operation: index for index, s in enumerate(workload.statements)}
        self._retry = assignment.retry
        self._max_failures = assignment.max_failures
        self._timeout_ns = int(assignment.target.timeout_s * 1e9)
        self._clients = {client.number: client for client in clients}
        self._tickets = tickets
        self._report = report
        # Not seeded: conflicts differ from run to run anyway, and must not shift the workload.
        self._jitter = Random()
        self._phase = Phase(0, 0, 0)
        self._batch = Batch()
        self._waiting: list[tuple[int, int]] = []
        self._replies, self._errands = Replies(clock, poll, self._failed_try), Errands()
        self._replies.handlers[self._errands.bell] = self._errands.finish_one
        self._connecting: dict[Client, int] = {}
        """For each client that is connecting, when it began."""
        self._stopping = False
        self._abandoned_ns: list[int] = []
        self._last_start_ns = self._ticket_limit = self._zero_ns = 0
        """The last is when the workload's own clock shows 0."""
        self._free_ns: int | None = None
        self._journal = assignment.journal
        self._slowest: list[list[int]] = []
        """For each operation, a heap of the longest service times of the phase."""
        for client in clients:
            self._claim(client)

    def idle(self, cpu_s: float = 0.0) -> Idle:
        clients = self._clients.values()
        held = [
            Held(client.ticket, client.task.due_us, client.statement.operation)
            for client in clients
            if client.task and not client.underway
        ]
        started = sum(client.started for client in clients)
        exhausted = not self._connecting and all(client.task is None for client in clients)
        times = self._clock(), self._free_ns, cpu_s, self._abandoned_ns
        return Idle(self._share, self._tickets.claimed, held, started, exhausted, *times)

    def flush_statistics(self) -> None:
        """Make the server count each session's work. This waits, so call it between phases."""

        def flush(client: Client) -> None:
            for read_only, session in list(client.sessions.by_access.items()):
                try:
                    session.flush_statistics()
                except CallError:
                    client.sessions.reconnect(read_only)

        if self._flushes and not self._stopping:
            try:
                together(flush, self._clients.values())
            except _CANNOT_CONNECT as error:
                self._fatal(f"A connection was lost. {error}")

    def run(self, phase: Phase, control: int) -> Idle:
        """Work until the phase ends, or until the descriptor `control` becomes readable.

        No task starts after the end; one that has started runs to its last call.
        """
        self._phase, self._last_start_ns, self._free_ns = phase, phase.start_ns, None
        self._zero_ns = phase.start_ns - phase.origin_us * 1000
        self._ticket_limit = NO_LIMIT if phase.ticket_limit is None else phase.ticket_limit
        self._slowest = [[0] * SLOWEST_KEPT for _ in self._index]
        for client in self._clients.values():
            client.started = 0
        self._waiting = [(phase.start_ns, number) for number in self._clients]
        waiting, replies, clock = self._waiting, self._replies, self._clock
        replies.handlers[control] = self._stop
        cpu_before = time.process_time()
        next_tick = phase.start_ns + _TICK_NS
        while not self._stopping and (
            replies.awaited or waiting or replies.decoding or self._connecting
        ):
            now = clock()
            if now >= next_tick:
                self._tick(now)
                next_tick = now + _TICK_NS
            elif waiting and waiting[0][0] <= now:
                self._wake(self._clients[heapq.heappop(waiting)[1]], now)
                if waiting and waiting[0][0] <= now:
                    self._collect(0)  # Replies come before more starts.
            else:
                self._collect((min(next_tick, waiting[0][0]) if waiting else next_tick) - now)
        del replies.handlers[control]
        if self._stopping:
            self._cancel_all()
        idle = self.idle(time.process_time() - cpu_before)
        self._send_batch(idle.ended_ns)
        if not phase.is_slice:
            self.flush_statistics()
        return idle

    def _stop(self) -> None:
        self._stopping = True

    def _collect(self, wait_ns: int) -> None:
        # Every reply is timed before any client goes on, so that none waits for another's work.
        for client, rows, ended_ns, unread_ns in self._replies.collect(wait_ns):
            self._succeed(client, rows, ended_ns, unread_ns)

    def _succeed(self, client: Client, rows: Rows, now: int, unread_ns: int) -> None:
        statement, due, sent = client.statement, client.due_ns, client.sent_ns
        if not rows and statement.must_return_row:
            self._no_row(client, now)
            return
        operation = self._index[statement.operation]
        if now - sent > self._slowest[operation][0]:
            heapq.heapreplace(self._slowest[operation], now - sent)
            self._batch.slow.append(SlowCall(now - sent, sent, operation, client.arguments))
        if self._journal and not statement.read_only:
            self._batch.writes.append(Write(operation, client.arguments, sent, now, rows))
        call = client.advance(rows)
        returned, stamp = client.returned, client.stamp
        self._batch.successes.frombytes(
            _PACK(operation, due, sent, now, client.number, len(rows), returned, stamp, unread_ns)
        )
        if client.conflicts:
            self._count_retries(client, operation)
        if self._stopping:
            return
        if call:
            client.statement, client.arguments = call
            client.due_ns, client.stamp = now, NO_STAMP
            client.sent_ns = self._clock()
        else:
            self._claim(client)
            now = self._clock()
        self._wake(client, now)

    def _no_row(self, client: Client, now: int) -> None:
        """A standby may lack the row only because it lags, so the primary is asked next."""
        sessions = client.sessions
        if not sessions.reads_a_standby or self._stopping:
            self._fail(client, CallError("02000", f"no row for {tuple(client.arguments)}"), now)
            return
        client.conflicts.append(LAGGED)
        if sessions.can_switch_at_once:
            sessions.switch_reader()
            self._wake(client, now)
        else:
            self._connect(client, sessions.switch_reader, "A read cannot go to the primary.")

    def _claim(self, client: Client) -> None:
        client.underway, tickets, number = False, self._tickets, client.number
        try:
            while True:
                ticket = client.ticket = tickets.claim(number)
                task = client.task = self._feed.take(ticket, number)
                if task is None:
                    tickets.release(number)
                    return
                if self._shared_order and not self._share.owns(ticket, writes=task.essential):
                    continue
                if not task.awaited:
                    tickets.release(number)
                if call := client.advance(None):
                    client.statement, client.arguments = call
                    return
        except RowhopError as error:
            client.drop_task()
            self._fatal(str(error))

    def _wake(self, client: Client, now: int) -> None:
        """Send the client's call if its time has come, or else put it back to wait."""
        task, phase = client.task, self._phase
        if task is None or self._stopping:
            return
        if not client.underway:
            if client.started == phase.tasks_per_client or client.ticket >= self._ticket_limit:
                return
            if now >= phase.end_ns:
                self._free_ns = self._free_ns or now
                return
            due = now if task.due_us is None else self._zero_ns + task.due_us * 1000
            if due > now:
                heapq.heappush(self._waiting, (min(due, phase.end_ns), client.number))
                return
            if task.after >= 0 and not self._tickets.done_through(task.after):
                heapq.heappush(self._waiting, (now + _DEPENDENCY_POLL_NS, client.number))
                return
            if self._shared_order and client.ticket > self._tickets.ceiling:
                heapq.heappush(self._waiting, (now + _HOST_POLL_NS, client.number))
                return
            client.underway = True
            client.started += 1
            client.due_ns, client.stamp = due, task.stamp
            client.sent_ns = self._last_start_ns = self._clock()
        session = client.sessions.by_access[client.statement.read_only]
        try:
            if session.send(client.statement, client.arguments):
                self._replies.unsent.add(session.socket)
        except CallError as error:
            self._failed_try(client, error)
        else:
            self._replies.awaited[session.socket] = client, session

    def _failed_try(self, client: Client, error: CallError) -> None:
        now, read_only = self._clock(), client.statement.read_only
        if self._stopping and error.code != CONNECTION_LOST:
            self._abandoned_ns.append(now - client.sent_ns)
            return
        if isinstance(error, PauseError):
            self._pause(client, now, error.ns)
            return
        tries, pause = len(client.conflicts) + 1, None
        if error.repeatable:
            pause = self._retry.pause_ns(error.code, tries, self._jitter, read_only=read_only)
        if pause is None or self._stopping or now + pause - client.sent_ns > self._timeout_ns:
            self._fail(client, error, now, connected=error.code != CONNECTION_LOST)
            return
        client.conflicts.append(error.code)
        if error.code == CONNECTION_LOST:
            self._connect(client, partial(client.sessions.reconnect, read_only))
        else:
            heapq.heappush(self._waiting, (now + pause, client.number))

    def _pause(self, client: Client, now: int, pause_ns: int) -> None:
        if now + pause_ns - client.sent_ns <= self._timeout_ns:
            heapq.heappush(self._waiting, (now + pause_ns, client.number))
        else:  # A new connection ends any transaction that it has open.
            error = CallError(CANCELLED, "its sleep would outlast the timeout. Raise --timeout")
            self._fail(client, error, now, connected=False)

    def _fail(self, client: Client, error: CallError, now: int, *, connected: bool = True) -> None:
        """Count the call as failed. The client goes on with another task if the run does."""
        assert client.task is not None
        session = client.sessions.by_access[client.statement.read_only]
        name = client.statement.operation
        operation = self._index[name]
        self._batch.failures.append(
            Failure(
                operation, client.due_ns, client.sent_ns, now, client.number, error.code, str(error)
            )
        )
        if self._journal and not client.statement.read_only:
            self._batch.writes.append(Write(operation, client.arguments, client.sent_ns, now, None))
        if LAGGED in client.conflicts:  # The primary did no better.
            client.conflicts.remove(LAGGED)
        self._count_retries(client, operation)
        client.failures += 1
        if error.code in _HOPELESS:
            self._fatal(f"{name} failed: {str(error).rstrip('.')}.{_HOPELESS[error.code]}")
        elif client.task.essential:
            # The ticket stays claimed, so nothing that depends on this task starts.
            self._fatal(f"{name} failed ({error.code}): {error}. Later inserts may depend on it.")
        elif self._max_failures is not None and client.failures > self._max_failures:
            self._fatal(
                f"Client {client.number} had more than the {self._max_failures} failed requests "
                f"allowed. The last was {name} ({error.code}): {error}."
            )
        elif not self._stopping:
            client.drop_task()
            if connected:
                self._resume(client)
            else:
                self._connect(client, partial(client.sessions.discard, session))

    def _count_retries(self, client: Client, operation: int) -> None:
        self._batch.retries += [(operation, code) for code in client.conflicts]
        client.conflicts.clear()
        if client.sessions.asks_primary:
            client.sessions.switch_reader()

    def _connect(
        self, client: Client, work: Callable[[], None], problem: str = "A connection was lost."
    ) -> None:
        """The client takes no task meanwhile, so that none has to wait for it."""

        def then(error: Exception | None) -> None:
            if isinstance(error, _CANNOT_CONNECT):
                self._fatal(f"{problem} {error}")
            elif error:
                raise error
            elif not self._stopping:
                del self._connecting[client]
                self._resume(client)

        self._connecting[client] = self._clock()
        self._errands.start(work, then)

    def _resume(self, client: Client) -> None:
        if not client.underway:
            self._claim(client)
        heapq.heappush(self._waiting, (self._clock(), client.number))

    def _fatal(self, message: str) -> None:
        self._stopping = True
        self._report(Fatal(message))

    def _tick(self, now: int) -> None:
        for socket, (client, _) in list(self._replies.awaited.items()):
            overdue = now - client.sent_ns > self._timeout_ns + TIMEOUT_GRACE_S * 10**9
            if overdue and not self._stopping and not self._poll([socket], (), (), 0)[0]:
                self._replies.forget(socket)
                error = CallError(CANCELLED, "no answer within the timeout")
                self._fail(client, error, now, connected=False)
        if any(now - since > _CONNECT_PATIENCE_S * 10**9 for since in self._connecting.values()):
            self._fatal(f"A client has been connecting for {_CONNECT_PATIENCE_S} s, in vain.")
        self._send_batch(self._replies.settled_ns(now))

    def _send_batch(self, through_ns: int) -> None:
        batch, self._batch = self._batch, Batch()
        batch.through_ns, batch.last_start_ns = through_ns, self._last_start_ns
        if self._performer:
            batch.counters = self._performer.drain()
        self._report(batch)

    def _cancel_all(self) -> None:
        """Cancel the running calls, but count any that got their answer first."""
        replies, cancelling = self._replies, set[Channel]()

        def cancel(session: Channel) -> None:
            # A request that overtakes its call is lost, so it is repeated.
            cancelling.add(session)
            self._errands.start(session.cancel, lambda _: cancelling.remove(session))

        give_up, next_try = self._clock() + _CANCEL_PATIENCE_NS, self._clock() + _TICK_NS // 10
        while replies.decoding or (replies.awaited and self._clock() < give_up):
            self._collect(_TICK_NS // 10)
            if self._clock() >= next_try:
                next_try = self._clock() + _TICK_NS // 10
                for session in {session for _, session in replies.awaited.values()} - cancelling:
                    cancel(session)
        unanswered = [client for client, _ in replies.awaited.values()]
        between_tries = [*self._connecting, *(self._clients[n] for _, n in self._waiting)]
        for client in [*unanswered, *between_tries]:
            if client.underway:
                self._abandoned_ns.append(self._clock() - client.sent_ns)
