"""The worker processes of one machine."""

import multiprocessing
import pickle
import time
from collections.abc import Sequence
from contextlib import nullcontext
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from rowhop.engine import worker
from rowhop.engine.messages import Assignment
from rowhop.engine.tickets import Tickets
from rowhop_core.processes import main_script_hidden, signals_blocked

_SPAWN = multiprocessing.get_context("spawn")


class LocalWorkers:
    head_start_ns = 20_000_000
    """How long before its start a phase is sent, so that every worker has it in time."""
    slice_head_start_ns = 2_000_000

    def __init__(self, assignments: Sequence[Assignment]) -> None:
        first = assignments[0]
        self.tickets = Tickets(_SPAWN, first.clients.stop, first.share, len(assignments))
        self.pipes: list[Connection] = []
        self._processes: list[BaseProcess] = []
        self._assignments = assignments

    def start(self) -> None:
        defined_in_script = b"__main__" in pickle.dumps(self._assignments[0])
        with signals_blocked(), nullcontext() if defined_in_script else main_script_hidden():
            for assignment in self._assignments:
                ours, theirs = _SPAWN.Pipe()
                process = _SPAWN.Process(
                    target=worker.main, args=(assignment, self.tickets, theirs), daemon=True
                )
                process.start()
                theirs.close()
                self.pipes.append(ours)
                self._processes.append(process)

    def loss(self, index: int) -> str:
        """What to tell the user once that pipe has closed."""
        process = self._processes[index]
        process.join(1)
        return (
            f"Worker process {process.pid} died (exit code {process.exitcode}). "
            "What it measured in its last tenth of a second is lost."
        )

    def is_silent(self, index: int) -> bool:
        """A local process that is lost always closes its pipe."""
        return False

    def close(self) -> None:
        for pipe in self.pipes:
            pipe.close()
        give_up = time.monotonic() + 2
        for process in self._processes:
            process.join(max(0, give_up - time.monotonic()))
            process.kill()
            process.join()
