"""The shared counter that hands out tasks in order, and tells when earlier ones are done."""

from collections.abc import Callable
from multiprocessing.context import SpawnContext
from multiprocessing.synchronize import Lock
from typing import Any

_NOTHING = 2**63 - 1


class Tickets:
    """Shared by all worker processes of one host."""

    def __init__(self, context: SpawnContext, clients: int, *, shared: bool) -> None:
        # The next ticket, then for each client the ticket that others may be waiting for.
        slots = context.RawArray("q", [0] + [_NOTHING] * clients)
        self.__setstate__((context.Lock() if shared else None, slots))

    def __getstate__(self) -> tuple[Lock | None, Any]:
        return self._shared

    def __setstate__(self, shared: tuple[Lock | None, Any]) -> None:
        self._shared = lock, array = shared
        # Both are several times faster than `with lock` and the array's own indexing.
        self._acquire: Callable[[], object] = lock.acquire if lock else int
        self._release: Callable[[], object] = lock.release if lock else int
        self._slots = memoryview(array).cast("B").cast("q")
        self._all_done_below = 0

    @property
    def claimed(self) -> int:
        return self._slots[0]

    def claim(self, client: int) -> int:
        """The next ticket. Later tasks can wait for it until the client releases it."""
        slots = self._slots
        self._acquire()
        slots[client + 1] = ticket = slots[0]
        slots[0] = ticket + 1
        self._release()
        return ticket

    def release(self, client: int) -> None:
        self._slots[client + 1] = _NOTHING

    def done_through(self, ticket: int) -> bool:
        """Whether every ticket up to this one has been released."""
        if ticket >= self._all_done_below:
            self._acquire()
            self._all_done_below = min(self._slots)
            self._release()
        return ticket < self._all_done_below
