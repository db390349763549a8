"""Spreads work over processes, and takes the results in order with only a few in memory."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing import resource_tracker
from types import ModuleType
from typing import TypeVar

from rowhop_core.errors import RowhopError

A = TypeVar("A")
R = TypeVar("R")

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_HIDING = threading.RLock()


class Processes:
    """A context manager. With one job, the work is done in this process."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _prepare)

    def __enter__(self) -> "Processes":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[A], R], arguments: Iterable[A]) -> Iterator[R]:
        if self._jobs == 1:
            yield from map(function, arguments)
            return
        running: deque[Future[R]] = deque()
        try:
            for argument in arguments:
                running.append(self._submit(function, argument))
                if len(running) > self._jobs + 1:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenProcessPool:
            raise RowhopError(
                "A worker process died, perhaps for want of memory. Try fewer --jobs."
            ) from None

    def _submit(self, function: Callable[[A], R], argument: A) -> Future[R]:
        with signals_blocked([signal.SIGINT, signal.SIGHUP]), main_script_hidden():
            return self._pool.submit(function, argument)


@contextmanager
def signals_blocked(numbers: Iterable[int] = SIGNALS) -> Iterator[None]:
    """A new worker inherits the mask. A terminal signals it too, but only this process may act."""
    start_tracker()  # Starting it within the block would lift the mask.
    with _masked(numbers):
        yield


@contextmanager
def signals_noted(note: Callable[[], None]) -> Iterator[None]:
    """Turn an interrupt into a call of `note`, so that it cannot strike in mid-count."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    heeded = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = [signal.signal(number, lambda *_: note()) for number in heeded]
    try:
        yield
    finally:
        for number, handler in zip(heeded, before, strict=True):
            signal.signal(number, handler)


@contextmanager
def main_script_hidden() -> Iterator[None]:
    """A new worker would first run the user's script, which may start workers in its turn."""
    with _HIDING:
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = script


def start_tracker() -> None:
    """The helper of `multiprocessing` shields itself from SIGINT and SIGTERM, but not from SIGHUP.

    The first lock or queue starts it, so call this before making any.
    """
    with _masked([signal.SIGHUP]):
        resource_tracker.ensure_running()


@contextmanager
def _masked(numbers: Iterable[int]) -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
