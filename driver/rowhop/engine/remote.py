"""Worker processes on a Dask cluster's hosts, behind pipes like those of local ones."""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from threading import Event, Thread

from rowhop.engine import relay
from rowhop.engine.cluster import SILENCE_S, Cluster, Host, silent
from rowhop.engine.messages import Assignment, Fatal, Idle, Phase
from rowhop.engine.tickets import NO_LIMIT
from rowhop.results.samples import Batch
from rowhop_core.errors import RowhopError

_PAUSE_S = 0.05
_LEAST_LEAD = 100
_START_PATIENCE_S = 60


class RemoteWorkers:
    head_start_ns = slice_head_start_ns = 500_000_000

    def __init__(self, cluster: Cluster, assignments: Sequence[Assignment]) -> None:
        self._cluster, self._assignments = cluster, assignments
        pairs = [Pipe() for _ in assignments]
        self.pipes = [ours for ours, _ in pairs]
        self._far_ends = [theirs for _, theirs in pairs]
        first = assignments[0]
        self._hosts = cluster.hosts[: first.share.hosts]
        # Without a clock, only this keeps the hosts' shares of the mix in step.
        self._in_step = first.share.ordered and not first.workload.scheduled
        self._claimed = [0] * len(self._hosts)
        self._heard = [time.monotonic() + _START_PATIENCE_S] * len(self._hosts)
        self._closing = Event()
        self._threads = [
            Thread(target=self._bridge, args=pair, daemon=True) for pair in enumerate(self._hosts)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def loss(self, index: int) -> str:
        host = self._hosts[self._assignments[index].share.host]
        return str(silent(host)) if self.is_silent(index) else f"A process on {host.address} died."

    def is_silent(self, index: int) -> bool:
        """Whether that worker process's host has stopped answering."""
        return time.monotonic() - self._heard[self._assignments[index].share.host] > SILENCE_S

    def close(self) -> None:
        self._closing.set()
        for pipe in self.pipes:
            pipe.close()
        give_up = time.monotonic() + 5
        for number, thread in enumerate(self._threads):  # Process n is on host n, if there is one.
            if thread.is_alive() and not self.is_silent(number):
                thread.join(max(0, give_up - time.monotonic()))

    def _bridge(self, number: int, host: Host) -> None:
        assignments = [a for a in self._assignments if a.share.host == number]
        ends, run = [self._far_ends[a.process] for a in assignments], secrets.token_hex(8)
        try:
            self._cluster.call(host.address, relay.start, run, assignments)
            self._carry(number, run, ends)
        except RowhopError as error:
            for end in ends:
                with suppress(OSError):
                    end.send(Fatal(str(error)))
        except (EOFError, OSError):
            pass  # The coordinator has closed its ends.
        finally:
            for end in ends:
                end.close()
            with suppress(RowhopError):
                self._cluster.call(host.address, relay.stop, run)

    def _carry(self, number: int, run: str, ends: list[Connection]) -> None:
        host, slowest = self._hosts[number], 0
        while not self._closing.is_set():
            ready = wait([end for end in ends if not end.closed], _PAUSE_S)
            mail: relay.Mail = [
                (index, _shifted(end.recv(), host.monotonic_offset_ns))
                for index, end in enumerate(ends)
                if end in ready
            ]
            # A lead of a few rounds' progress never holds up the slowest host.
            before, slowest = slowest, min(self._claimed)
            ceiling = slowest + _LEAST_LEAD + 3 * (slowest - before) if self._in_step else NO_LIMIT
            reply = self._cluster.call(host.address, relay.exchange, run, mail, ceiling)
            self._claimed[number], self._heard[number] = reply.claimed, time.monotonic()
            for index, message in reply.mail:
                if message is None:
                    ends[index].close()
                else:
                    ends[index].send(_shifted(message, -host.monotonic_offset_ns))


def _shifted(message: object, by_ns: int) -> object:
    """Move its times to another clock. Both ends of a latency move alike, so it stays exact."""
    if isinstance(message, Phase):
        return replace(message, start_ns=message.start_ns + by_ns, end_ns=message.end_ns + by_ns)
    if isinstance(message, Idle):
        free_ns = message.free_ns and message.free_ns + by_ns
        return replace(message, ended_ns=message.ended_ns + by_ns, free_ns=free_ns)
    if isinstance(message, Batch):
        return message.shifted(by_ns)
    return message
