"""On a Dask worker's machine: starts that host's worker processes, and holds their messages.

It is a process of its own, since a Dask worker may have no children of `multiprocessing`. It ends
with that worker, or once the coordinator falls silent.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from typing import NamedTuple, TypeAlias

from rowhop.engine.local import LocalWorkers
from rowhop.engine.messages import Assignment, Fatal

Mail: TypeAlias = list[tuple[int, object]]
"""Messages, each with the index of its worker process. None says that the process is gone."""

_SILENCE_S = 15
_relays: dict[str, Connection] = {}
"""By run. Dask gives a function no other place to leave something for the next call."""


class Reply(NamedTuple):
    mail: Mail
    claimed: int


def start(run: str, assignments: Sequence[Assignment]) -> None:
    ours, theirs = Pipe()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-m", __name__, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        )
    threading.Thread(target=_forget, args=(run, process), daemon=True).start()
    _relays[run] = ours
    ours.send(assignments)


def exchange(run: str, mail: Mail, ceiling: int) -> Reply:
    _relays[run].send((mail, ceiling))
    return Reply(*_relays[run].recv())


def stop(run: str) -> None:
    """Returns once the processes have ended."""
    with suppress(KeyError, EOFError, OSError), _relays.pop(run) as control:
        control.send(None)
        control.recv()


def _forget(run: str, process: subprocess.Popen[bytes]) -> None:
    process.wait()
    _relays.pop(run, None)


def _serve(control: Connection) -> None:
    with closing(LocalWorkers(control.recv())) as workers:
        workers.start()
        alive, inbox = list(workers.pipes), Mail()
        give_up = time.monotonic() + _SILENCE_S
        while time.monotonic() < give_up:
            ready = wait([control, *alive], timeout=1)
            for pipe in [pipe for pipe in alive if pipe in ready]:
                index = workers.pipes.index(pipe)
                try:
                    inbox.append((index, pipe.recv()))
                except (EOFError, OSError):
                    alive.remove(pipe)
                    inbox += [(index, Fatal(workers.loss(index))), (index, None)]
            if control in ready:
                if (request := control.recv()) is None:
                    return
                mail, workers.tickets.ceiling = request
                for index, message in mail:
                    with suppress(OSError):
                        workers.pipes[index].send(message)
                control.send((inbox, workers.tickets.claimed))
                inbox, give_up = [], time.monotonic() + _SILENCE_S


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        _serve(Connection(int(sys.argv[1])))
