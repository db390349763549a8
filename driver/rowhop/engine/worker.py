"""A worker process: connects its clients, then runs each phase that the coordinator sends."""

import gc
import os
from contextlib import ExitStack, closing, suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from threading import Thread

import psycopg

from rowhop.engine import errands
from rowhop.engine.client import Client
from rowhop.engine.composed import Connections
from rowhop.engine.connections import Sessions, on_standby
from rowhop.engine.loop import Loop
from rowhop.engine.messages import Assignment, Fatal, Phase
from rowhop.engine.tickets import Tickets
from rowhop_core.errors import RowhopError


def main(assignment: Assignment, tickets: Tickets, pipe: Connection) -> None:
    """Runs with SIGINT and SIGTERM blocked: it ends when told to, or when the pipe closes."""
    # A thread does the sending, so that a busy coordinator never holds up a timed call.
    outbox: SimpleQueue[object] = SimpleQueue()
    sender = Thread(target=_send_all, args=(outbox, pipe), daemon=True)
    sender.start()
    try:
        with ExitStack() as stack:
            target, performer = assignment.target, None
            if target.composition:
                reader = on_standby(target, assignment.process)
                performer = target.composition.performer(partial(Connections, reader))

            def connect(number: int) -> Client:
                sessions = Sessions(target, assignment.workload.statements, number, performer)
                return Client(number, stack.enter_context(closing(sessions)))

            clients = errands.together(connect, assignment.clients)
            loop = Loop(assignment, clients, tickets, outbox.put, performer)
            gc.freeze()  # Keeps later collections short.
            loop.flush_statistics()
            outbox.put(loop.idle())
            with suppress(EOFError, ConnectionError):
                while isinstance(phase := pipe.recv(), Phase):
                    if phase.is_slice:
                        _move_to_core(assignment.process)
                    outbox.put(loop.run(phase, pipe.fileno()))
    except (RowhopError, psycopg.Error, OSError) as error:
        outbox.put(Fatal(str(error)))
    finally:
        outbox.put(None)
        sender.join()


def _move_to_core(number: int) -> None:
    """The scheduler would leave one side's process on a busier core than the other's for seconds.

    So both start each slice on the same one, and are free to leave it.
    """
    if hasattr(os, "sched_setaffinity"):
        allowed = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [allowed[number % len(allowed)]])
        os.sched_setaffinity(0, allowed)


def _send_all(outbox: SimpleQueue[object], pipe: Connection) -> None:
    with suppress(OSError):
        while (message := outbox.get()) is not None:
            pipe.send(message)
