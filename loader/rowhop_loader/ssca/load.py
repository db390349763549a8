"""Generates an R-MAT graph and loads it, in memory that does not grow with its size."""

from dataclasses import asdict, dataclass, field
from functools import partial

from rowhop_core.database import Connection
from rowhop_core.errors import InputError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import binary_copy, bulk, pipeline
from rowhop_loader.copying import copy_blocks
from rowhop_loader.manifest import Loaded
from rowhop_loader.partitions import leaves
from rowhop_loader.pipeline import LoadOptions
from rowhop_loader.schema import render
from rowhop_loader.ssca.rmat import Rmat

SCHEMA = "ssca"
TABLES = ["edge"]
_PARTITIONS = 4
_EDGES_PER_BATCH = 1 << 16
_JOBS = 256
_BYTES_PER_EDGE = 140


@dataclass(frozen=True)
class LoadRequest(LoadOptions):
    graph: Rmat = field(default_factory=Rmat)


def load(dsn: str, request: LoadRequest, progress: Progress) -> Loaded:
    if request.layout == "citus":
        raise InputError("Citus refuses the kernels' recursive queries. Use another --layout.")
    steps, graph = Steps(progress), request.graph
    request.check_space(graph.edges * _BYTES_PER_EDGE)
    partitions = _PARTITIONS if request.layout == "partitioned" else 0
    with pipeline.started(dsn, SCHEMA, request, steps) as loading, loading.building() as pool:
        pool.execute([render("ssca/tables", "create", partitions)])
        with steps.timed("copy", graph.edges):
            share, every = max(_EDGES_PER_BATCH, graph.edges // _JOBS), range(graph.edges)
            parts = (every[at : at + share] for at in every[::share])
            edges = sum(pool.run(partial(_copy, graph, part, pool, progress) for part in parts))
        with steps.timed("cluster"):
            tables = leaves(loading.conn, loading.scratch, TABLES)
            pool.execute(render("ssca/tables", "fill", leaf) for leaf in tables)
            on_parent = [render("ssca/tables", "index", "edge")] if partitions else []
            pool.execute(["DROP TABLE drawn", *on_parent])
        rows = {"vertices": graph.vertices, "edges": edges}
        return loading.publish(pool, TABLES, source=asdict(graph), rows=rows)


def _copy(
    graph: Rmat, numbers: range, pool: bulk.ConnectionPool, progress: Progress, conn: Connection
) -> int:
    rows = 0
    for at in range(0, len(numbers), _EDGES_PER_BATCH):
        sources, targets, weights = graph.draw(numbers[at : at + _EDGES_PER_BATCH])
        blocks = binary_copy.encode(len(sources), [(8, sources), (8, targets), (4, weights)])
        rows += copy_blocks(conn, "COPY drawn FROM STDIN (FORMAT binary)", blocks, pool.stopping)
        progress.advance(len(sources))
    return rows
