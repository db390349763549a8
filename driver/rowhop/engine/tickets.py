"""The shared counter that hands out tasks in order, and tells when earlier ones are done."""

from contextlib import nullcontext
from ctypes import Array, c_longlong
from dataclasses import dataclass
from multiprocessing.context import SpawnContext
from multiprocessing.synchronize import Lock

NO_LIMIT = 2**63 - 1
_NEXT, _CEILING, _CLIENTS = range(3)


@dataclass(frozen=True)
class Share:
    """The tasks of one host among several. They are dealt out in turn, except that the writes of
    an ordered workload all go to the first host, whose counter then knows every dependency."""

    host: int = 0
    hosts: int = 1
    ordered: bool = False

    def owns(self, ticket: int, *, writes: bool) -> bool:
        return self.host == (0 if self.ordered and writes else ticket % self.hosts)

    @property
    def stride(self) -> int:
        return 1 if self.ordered else self.hosts


class Tickets:
    """All worker processes of one host share this counter."""

    def __init__(self, context: SpawnContext, clients: int, share: Share, processes: int) -> None:
        # After the first two, for each client the ticket that others may be waiting for.
        slots = context.RawArray("q", [share.host % share.stride] + [NO_LIMIT] * (1 + clients))
        self.__setstate__((context.Lock() if processes > 1 else None, slots, share.stride))

    def __getstate__(self) -> tuple[Lock | None, "Array[c_longlong]", int]:
        return self._shared

    def __setstate__(self, shared: tuple[Lock | None, "Array[c_longlong]", int]) -> None:
        self._shared = shared
        self._lock, array, self._stride = shared
        self._slots = memoryview(array).cast("B").cast("q")  # Faster than the array's own indexing.
        self._all_done_below = 0

    @property
    def claimed(self) -> int:
        return self._slots[_NEXT]

    @property
    def ceiling(self) -> int:
        """Later tickets wait until the other hosts catch up."""
        return self._slots[_CEILING]

    @ceiling.setter
    def ceiling(self, ticket: int) -> None:
        self._slots[_CEILING] = ticket

    def claim(self, client: int) -> int:
        """The next ticket. Later tasks can wait for it until the client releases it."""
        slots = self._slots
        if lock := self._lock:
            lock.acquire()  # Several times faster than `with lock`.
        slots[_CLIENTS + client] = ticket = slots[_NEXT]
        slots[_NEXT] = ticket + self._stride
        if lock:
            lock.release()
        return ticket

    def release(self, client: int) -> None:
        self._slots[_CLIENTS + client] = NO_LIMIT

    def done_through(self, ticket: int) -> bool:
        """Whether every ticket up to this one has been released."""
        if ticket >= self._all_done_below:
            with self._lock or nullcontext():
                self._all_done_below = min(self._slots[_NEXT], *self._slots[_CLIENTS:])
        return ticket < self._all_done_below
