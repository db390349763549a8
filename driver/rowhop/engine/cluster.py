"""A Dask cluster as a set of hosts to call functions on. Only this module imports Dask."""

import asyncio
import logging
import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, TypeVar

from rowhop.config import addresses
from rowhop_core import database
from rowhop_core.errors import InputError, RowhopError, ServerError

T = TypeVar("T")

_CONNECT_TIMEOUT_S = 10
_PINGS = 10
SILENCE_S = 10
"""A host that is cut off closes no connection, so it counts as lost after this long."""


class HostLostError(ServerError):
    exit_status = 1


def silent(host: "Host") -> HostLostError:
    return HostLostError(f"Dask worker {host.address} was lost: no answer in {SILENCE_S} s.")


@dataclass(frozen=True)
class Host:
    address: str
    threads: int
    monotonic_offset_ns: int
    clock_offset_ms: float
    """How far its wall clock is ahead of this machine's."""
    uncertainty_ms: float
    """Of both offsets: half the shortest round trip."""


class Cluster:
    """Calls go to one named worker, outside Dask's task graph, which would run a lost one again."""

    def __init__(self, scheduler: str, dsn: str) -> None:
        addresses.check_scheduler(scheduler)
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'rowhop[cluster]'.") from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client: Any = Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ServerError(
                f"Cannot reach the Dask scheduler: {error}. Check --scheduler, and that it runs."
            ) from None
        try:
            workers = sorted(self._client.nthreads().items())
            if not workers:
                raise ServerError(f"{scheduler} has no workers. Start one with `dask worker`.")
            self.hosts = [self._greet(address, threads) for address, threads in workers]
            self._check_same_database(dsn)
        except BaseException:
            self.close()
            raise

    def call(self, address: str, function: Callable[..., T], *arguments: object) -> T:
        try:
            request = pickle.dumps((function, arguments))
            answer = self._client.run(_answer, request, workers=[address])[address]
        except RowhopError:
            raise
        except Exception as error:  # Dask passes on whatever its transport or the worker raised.
            raise HostLostError(
                f"Dask worker {address} was lost, or lacks rowhop ({type(error).__name__}: "
                f"{error}). Its work is not repeated."
            ) from None
        result: T = pickle.loads(answer)
        return result

    def close(self) -> None:
        self._client.close(timeout=2)

    def _check_same_database(self, dsn: str) -> None:
        ours = _identity(dsn)
        for host in self.hosts:
            if self.call(host.address, _identity, dsn) != ours:
                raise ServerError(
                    f"On Dask worker {host.address}, the connection string leads to another "
                    "server. Give --dsn a host name that means the same everywhere."
                )

    def _greet(self, address: str, threads: int) -> Host:
        if (theirs := self.call(address, version, "rowhop")) != version("rowhop"):
            raise ServerError(
                f"Dask worker {address} has rowhop {theirs}. Install {version('rowhop')} there."
            )
        trips = []
        for _ in range(_PINGS):
            sent = _clocks()
            there = self.call(address, _clocks)
            half_ns = (time.monotonic_ns() - sent[0]) // 2
            trips.append((half_ns, there[0] - sent[0] - half_ns, there[1] - sent[1] - half_ns))
        half_ns, monotonic_ns, wall_ns = min(trips)
        return Host(
            address, threads, monotonic_ns, round(wall_ns / 1e6, 3), round(half_ns / 1e6, 3)
        )


def _identity(dsn: str) -> object:
    with database.connect(dsn) as conn:
        return conn.execute("SELECT pg_postmaster_start_time(), current_database()").fetchone()


def _clocks() -> tuple[int, int]:
    return time.monotonic_ns(), time.time_ns()


async def _answer(request: bytes) -> bytes:
    """Runs in the worker, off its event loop."""
    function, arguments = pickle.loads(request)
    return pickle.dumps(await asyncio.to_thread(function, *arguments))
