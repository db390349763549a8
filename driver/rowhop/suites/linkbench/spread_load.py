"""Shares a LinkBench load out among a Dask cluster's hosts, a stretch of ids at a time."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from threading import Event, Thread

import psycopg

from rowhop.engine.cluster import SILENCE_S, Cluster, Host, silent
from rowhop_core.errors import ServerError
from rowhop_loader import bulk
from rowhop_loader.linkbench import filling
from rowhop_loader.linkbench.filling import Copied, Filler, OnCopied
from rowhop_loader.linkbench.graph import GraphSpec

_MOST_IDS = 200_000
_TURNS_FOR_EACH = 4


@contextmanager
def filler(scheduler: str | None, dsn: str) -> Iterator[Filler | None]:
    if scheduler is None:
        yield None
        return
    with closing(Cluster(scheduler, dsn)) as cluster:
        yield partial(_fill, cluster, dsn)


def _fill(
    cluster: Cluster, dsn: str, graph: GraphSpec, schema: str, jobs: int | None, on_copied: OnCopied
) -> None:
    every, over, errors = range(graph.start_id, graph.end_id), Event(), list[Exception]()
    size = min(_MOST_IDS, -(-len(every) // (_TURNS_FOR_EACH * len(cluster.hosts))))
    starts = iter(range(0, len(every), size))
    heard = dict.fromkeys(cluster.hosts, time.monotonic())

    def work(host: Host) -> None:
        while not over.is_set() and (at := next(starts, None)) is not None:
            job = (dsn, schema, graph, every[at : at + size], jobs or host.threads)
            for copied in cluster.call(host.address, _copy, *job):
                on_copied(copied)

    def listen(host: Host) -> None:
        while not over.wait(1):
            cluster.call(host.address, int)
            heard[host] = time.monotonic()

    def guarded(task: Callable[[Host], None], host: Host) -> None:
        try:
            task(host)
        except Exception as error:  # Raised below.
            errors.append(error)

    # Daemons, since a call to a silent host never returns.
    workers, listeners = (
        [Thread(target=guarded, args=(task, host), daemon=True) for host in cluster.hosts]
        for task in (work, listen)
    )
    try:
        for thread in workers + listeners:
            thread.start()
        while not errors and any(thread.is_alive() for thread in workers):
            time.sleep(0.05)
            errors += [silent(h) for h, at in heard.items() if time.monotonic() - at > SILENCE_S]
        if errors:
            raise errors[0]
    finally:
        over.set()


def _copy(dsn: str, schema: str, graph: GraphSpec, ids: range, jobs: int) -> list[Copied]:
    """Runs on a host."""
    copied: list[Copied] = []
    try:
        with bulk.open_pool(dsn, schema, jobs) as pool:
            filling.by_batch(pool, graph, copied.append, ids)
    except psycopg.Error as error:
        raise ServerError(f"PostgreSQL says: {error}. Check the server's log.") from None
    return copied
