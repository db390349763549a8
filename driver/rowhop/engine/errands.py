"""Work that waits for the server, such as connecting or cancelling, done off the timed loop."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Semaphore, Thread
from typing import TypeAlias, TypeVar

A = TypeVar("A")
R = TypeVar("R")

Then: TypeAlias = Callable[[Exception | None], None]
"""Called on the loop's thread when an errand has ended, with its error if it failed."""

_AT_ONCE = 64  # pgbouncer's queue of unaccepted connections holds 128 by default.


def together(work: Callable[[A], R], items: Iterable[A]) -> list[R]:
    """The result for each item. After a failure, work that has not begun is dropped."""
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        return list(threads.map(work, items))


class Errands:
    """Runs each errand on a thread. The descriptor `bell` is readable while one has ended."""

    def __init__(self) -> None:
        self.bell, self._ringer = os.pipe()
        self._ended: SimpleQueue[tuple[Then, Exception | None]] = SimpleQueue()
        self._places = Semaphore(_AT_ONCE)

    def start(self, work: Callable[[], None], then: Then) -> None:
        # A daemon, so that a server that never answers cannot keep the process alive.
        Thread(target=self._run, args=(work, then), daemon=True).start()

    def finish_one(self) -> None:
        """Call this when `bell` is readable."""
        os.read(self.bell, 1)
        then, error = self._ended.get()
        then(error)

    def _run(self, work: Callable[[], None], then: Then) -> None:
        error = None
        with self._places:
            try:
                work()
            except Exception as raised:  # The loop's thread deals with it.
                error = raised
        self._ended.put((then, error))
        os.write(self._ringer, b".")
