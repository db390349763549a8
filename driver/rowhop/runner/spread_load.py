"""Shares a LinkBench load out among a Dask cluster's hosts, a stretch of ids at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

import psycopg

from rowhop.engine.cluster import Cluster, Host
from rowhop_loader import bulk
from rowhop_loader.errors import ServerError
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
    with closing(Cluster(scheduler)) as cluster:

        def fill(graph: GraphSpec, schema: str, jobs: int | None, on_copied: OnCopied) -> None:
            every, failed = range(graph.start_id, graph.end_id), Event()
            size = min(_MOST_IDS, -(-len(every) // (_TURNS_FOR_EACH * len(cluster.hosts))))
            starts = iter(range(0, len(every), size))

            def work(host: Host) -> None:
                try:
                    while not failed.is_set() and (at := next(starts, None)) is not None:
                        job = (dsn, schema, graph, every[at : at + size], jobs or host.threads)
                        for copied in cluster.call(host.address, _copy, *job):
                            on_copied(copied)
                except BaseException:
                    failed.set()
                    raise

            with ThreadPoolExecutor(len(cluster.hosts)) as pool:
                try:
                    list(pool.map(work, cluster.hosts))
                finally:
                    failed.set()

        yield fill


def _copy(dsn: str, schema: str, graph: GraphSpec, ids: range, jobs: int) -> list[Copied]:
    """Runs on a host."""
    copied: list[Copied] = []
    try:
        with bulk.crew(dsn, schema, jobs) as crew:
            filling.by_batch(crew, graph, copied.append, ids)
    except psycopg.Error as error:
        raise ServerError(f"PostgreSQL says: {error}. Check the server's log.") from None
    return copied
