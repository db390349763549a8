"""The timed path: one process's clients on one `select` loop."""

import heapq
import time
from collections.abc import Callable, Sequence
from random import Random
from select import select  # epoll would round every wait up to a whole millisecond.
from time import monotonic_ns

from rowhop.engine.client import Client
from rowhop.engine.contract import Performer, Rows, Task
from rowhop.engine.messages import Assignment, Fatal, Held, Idle, Phase
from rowhop.engine.session import (
    CANCELLED,
    CONNECTION_LOST,
    FATAL,
    TIMEOUT_GRACE_S,
    CallError,
    Channel,
)
from rowhop.engine.tickets import Tickets
from rowhop.results.samples import LAGGED, NO_STAMP, SLOWEST_KEPT, Batch, Failure, SlowCall, Write
from rowhop_loader.errors import RowhopError

_TICK_NS = 100_000_000
_DEPENDENCY_POLL_NS = 100_000
_HOST_POLL_NS = 2_000_000
_CANCEL_PATIENCE_NS = 2_000_000_000
_HOPELESS = {
    "53100": " Free some of the server's disk.",
    "53200": " Raise max_pred_locks_per_transaction.",
    FATAL: "",
}
"""The failures that end a run at once, and the remedy for each."""


class Loop:
    """At any moment a client is busy with a call, waiting for a time, or out of the phase."""

    def __init__(
        self,
        assignment: Assignment,
        clients: Sequence[Client],
        tickets: Tickets,
        report: Callable[[Batch | Fatal], None],
        performer: Performer | None = None,
    ) -> None:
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
        self._busy: dict[int, tuple[Client, Channel]] = {}
        self._unsent: set[int] = set()
        self._stopping = False
        self._abandoned = 0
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
        exhausted = all(client.task is None for client in clients)
        claimed, now = self._tickets.claimed, monotonic_ns()
        return Idle(self._share, claimed, held, started, exhausted, now, cpu_s, self._abandoned)

    def flush_statistics(self) -> None:
        for client in self._clients.values() if self._flushes else ():
            for read_only, session in list(client.sessions.by_access.items()):
                try:
                    if not self._stopping:
                        session.flush_statistics()
                except CallError:
                    self._reconnect(client, read_only)

    def run(self, phase: Phase, control: int) -> Idle:
        """Work until the phase ends, or until the descriptor `control` becomes readable.

        No task starts after the end; one that has started runs to its last call.
        """
        self._phase = phase
        self._slowest = [[0] * SLOWEST_KEPT for _ in self._index]
        for client in self._clients.values():
            client.started = 0
        self._waiting = [(phase.start_ns, number) for number in self._clients]
        waiting, busy = self._waiting, self._busy
        cpu_before = time.process_time()
        next_tick = phase.start_ns + _TICK_NS
        while (busy or waiting) and not self._stopping:
            now = monotonic_ns()
            if now >= next_tick:
                self._tick(now)
                next_tick = now + _TICK_NS
            elif waiting and waiting[0][0] <= now:
                self._wake(self._clients[heapq.heappop(waiting)[1]], now)
                if waiting and waiting[0][0] <= now:
                    self._poll(control, 0)  # Replies come before more starts.
            else:
                until = min(next_tick, waiting[0][0]) if waiting else next_tick
                self._poll(control, until - now)
        if self._stopping:
            self._cancel_all()
        idle = self.idle(time.process_time() - cpu_before)
        self._send_batch(idle.ended_ns)
        self.flush_statistics()
        return idle

    def _poll(self, control: int | None, wait_ns: int) -> None:
        busy = self._busy
        watched = [*busy] if control is None else [*busy, control]
        readable, writable, _ = select(watched, self._unsent, (), wait_ns / 1e9)
        # Every reply is timed before any client goes on, so that none waits for another's work.
        answered = []
        for socket in readable if not writable else {*readable, *writable}:
            if socket == control:
                self._stopping = True
                continue
            client, session = busy[socket]
            try:
                if socket in self._unsent and not session.flush():
                    self._unsent.remove(socket)
                rows = session.receive()
            except CallError as error:
                self._drop(socket)
                self._failed_try(client, error)
                continue
            if rows is not None:
                del busy[socket]
                answered.append((client, rows, monotonic_ns()))
        for client, rows, now in answered:
            self._succeed(client, rows, now)

    def _succeed(self, client: Client, rows: Rows, now: int) -> None:
        statement, sent, stamp = client.statement, client.sent_ns, client.stamp
        if not rows and statement.must_return_row:
            self._no_row(client, now)
            return
        operation = self._index[statement.operation]
        if now - sent > self._slowest[operation][0]:
            heapq.heapreplace(self._slowest[operation], now - sent)
            self._batch.slow.append(SlowCall(now - sent, sent, operation, client.arguments))
        if self._journal and not statement.read_only:
            self._batch.writes.append(Write(operation, client.arguments, sent, now, rows))
        more = client.advance(rows)
        self._batch.successes.fromlist(
            [operation, client.due_ns, sent, now, client.number, len(rows), client.mark, stamp]
        )
        if client.conflicts:
            self._count_retries(client, operation)
        if self._stopping:
            return
        if more:
            client.due_ns, client.stamp = now, NO_STAMP
            client.sent_ns = monotonic_ns()
            self._send(client)
        else:
            self._claim(client)
            self._wake(client, monotonic_ns())

    def _no_row(self, client: Client, now: int) -> None:
        """On a standby that may be only lag, which the primary can tell."""
        if client.sessions.reads_a_standby and not self._stopping:
            try:
                client.sessions.switch_reader()
            except RowhopError as error:
                self._fatal(str(error))
            else:
                client.conflicts.append(LAGGED)
                self._send(client)
                return
        self._fail(client, CallError("02000", f"no row for {tuple(client.arguments)}"), now)

    def _claim(self, client: Client) -> None:
        client.underway = False
        try:
            while True:
                client.ticket = self._tickets.claim(client.number)
                task = client.task = self._feed.take(client.ticket, client.number)
                if task and self._shared_order and not self._is_ours(client.ticket, task):
                    continue
                if task is None or not task.awaited:
                    self._tickets.release(client.number)
                if task is None or client.advance(None):
                    return
        except RowhopError as error:
            client.task = None
            self._fatal(str(error))

    def _is_ours(self, ticket: int, task: Task) -> bool:
        return self._share.owns(ticket, writes=task.essential)

    def _wake(self, client: Client, now: int) -> None:
        """Send the client's call if its time has come, or else put it back to wait."""
        task, phase = client.task, self._phase
        if task is None or self._stopping:
            return
        if client.underway:
            self._send(client)
            return
        if now >= phase.end_ns or client.started == phase.tasks_per_client:
            return
        if phase.ticket_limit is not None and client.ticket >= phase.ticket_limit:
            return
        due = (
            now if task.due_us is None else phase.start_ns + (task.due_us - phase.origin_us) * 1000
        )
        if due > now:
            heapq.heappush(self._waiting, (min(due, phase.end_ns), client.number))
        elif task.after >= 0 and not self._tickets.done_through(task.after):
            heapq.heappush(self._waiting, (now + _DEPENDENCY_POLL_NS, client.number))
        elif self._shared_order and client.ticket > self._tickets.ceiling:
            heapq.heappush(self._waiting, (now + _HOST_POLL_NS, client.number))
        else:
            client.underway = True
            client.started += 1
            client.due_ns, client.stamp = due, task.stamp
            client.sent_ns = monotonic_ns()
            self._send(client)

    def _send(self, client: Client) -> None:
        session = client.sessions.by_access[client.statement.read_only]
        try:
            if session.send(client.statement, client.arguments):
                self._unsent.add(session.socket)
        except CallError as error:
            self._failed_try(client, error)
        else:
            self._busy[session.socket] = client, session

    def _drop(self, socket: int) -> None:
        del self._busy[socket]
        self._unsent.discard(socket)

    def _failed_try(self, client: Client, error: CallError) -> None:
        now = monotonic_ns()
        read_only = client.statement.read_only
        if self._stopping and error.code != CONNECTION_LOST:
            self._abandoned += 1
            return
        pause = self._retry.pause_ns(
            error.code, len(client.conflicts) + 1, self._jitter, read_only=read_only
        )
        if error.code == CONNECTION_LOST:
            self._reconnect(client, client.statement.read_only)
        if pause is None or self._stopping or now + pause - client.sent_ns > self._timeout_ns:
            self._fail(client, error, now)
        else:
            client.conflicts.append(error.code)
            heapq.heappush(self._waiting, (now + pause, client.number))

    def _fail(self, client: Client, error: CallError, now: int) -> None:
        assert client.task is not None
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
            self._claim(client)
            heapq.heappush(self._waiting, (now, client.number))

    def _count_retries(self, client: Client, operation: int) -> None:
        self._batch.retries += [(operation, code) for code in client.conflicts]
        client.conflicts.clear()
        if client.sessions.asks_primary:
            client.sessions.switch_reader()

    def _reconnect(self, client: Client, read_only: bool) -> None:
        try:
            if not self._stopping:
                client.sessions.reconnect(read_only)
        except RowhopError as error:
            self._fatal(f"A connection was lost. {error}")

    def _fatal(self, message: str) -> None:
        self._stopping = True
        self._report(Fatal(message))

    def _tick(self, now: int) -> None:
        for socket, (client, session) in list(self._busy.items()):
            overdue = now - client.sent_ns > self._timeout_ns + TIMEOUT_GRACE_S * 10**9
            if overdue and not self._stopping and not select([socket], (), (), 0)[0]:
                self._drop(socket)
                session.cancel()
                self._reconnect(client, client.statement.read_only)
                self._fail(client, CallError(CANCELLED, "no answer within the timeout"), now)
        self._send_batch(now)

    def _send_batch(self, now: int) -> None:
        batch, self._batch = self._batch, Batch()
        batch.through_ns = now
        if self._performer:
            batch.counters = self._performer.drain()
        self._report(batch)

    def _cancel_all(self) -> None:
        """Cancel the running calls, but count any that got their answer first."""
        give_up = monotonic_ns() + _CANCEL_PATIENCE_NS
        while self._busy and monotonic_ns() < give_up:
            self._poll(None, _TICK_NS // 10)
            for _, session in self._busy.values():
                if monotonic_ns() < give_up:
                    session.cancel()
        self._abandoned += len(self._busy)
        self._abandoned += sum(self._clients[number].underway for _, number in self._waiting)
