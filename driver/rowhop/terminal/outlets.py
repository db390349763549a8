"""Output that can neither fail nor block the command, wherever it goes."""

import errno
import io
import os
import select
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from queue import SimpleQueue
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

BRIEF_WAIT_S = 2
"""How long to wait at the end for output that nobody may ever read."""


class Outlet(io.RawIOBase):
    """A thread of its own does the writing, since a pipe or a terminal can stop taking any.

    After the first failure it writes nothing more, so that a file has no hole in its middle.
    """

    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor, self.name = descriptor, name
        self._terminal = os.isatty(descriptor)
        self._error: OSError | None = None
        self._queue: SimpleQueue[bytes | threading.Event] = SimpleQueue()
        threading.Thread(target=self._write_all, daemon=True).start()

    def as_text(self, encoding: str) -> TextIO:
        return io.TextIOWrapper(self, encoding, "backslashreplace", write_through=True)

    def write(self, data: "ReadableBuffer") -> int:
        self._queue.put(copy := bytes(data))
        return len(copy)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._terminal

    def fileno(self) -> int:
        return self._descriptor

    def drain(self, patience_s: float | None = None) -> None:
        """Wait until all that it was given is written, or lost."""
        self._queue.put(reached := threading.Event())
        reached.wait(patience_s)

    @property
    def loss(self) -> str | None:
        """What to tell the user. A reader that went away, as `head` does, has lost nothing."""
        if self._error is None or self._error.errno == errno.EPIPE or self._terminal:
            return None
        return f"{self.name} is incomplete: {self._error.strerror}."

    def _write_all(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        while True:
            item = self._queue.get()
            if isinstance(item, threading.Event):
                item.set()
                continue
            while item and not self._error:
                try:
                    item = item[os.write(self._descriptor, item) :]
                except BlockingIOError:
                    select.select([], [self._descriptor], [])
                except OSError as error:
                    self._error = error


@contextmanager
def standard_streams(stdout: TextIO, stderr: TextIO) -> Iterator[tuple[Outlet, Outlet]]:
    """Puts outlets in their place: a single one if both go to one place, to keep their order."""
    results = Outlet(stdout.fileno(), "Standard output")
    shared = os.path.sameopenfile(stdout.fileno(), stderr.fileno())
    messages = results if shared else Outlet(stderr.fileno(), "Standard error")
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(results.as_text(stdout.encoding)))
        stack.enter_context(redirect_stderr(messages.as_text(stderr.encoding)))
        try:
            yield results, messages
        except BaseException:
            results.drain(BRIEF_WAIT_S)
            messages.drain(BRIEF_WAIT_S)
            raise
