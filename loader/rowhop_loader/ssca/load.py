"""Loads a generated R-MAT graph or an edge list, in memory that does not grow with the edges."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeAlias

from rowhop_core.database import Connection
from rowhop_core.distributions import Integers
from rowhop_core.errors import InputError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import binary_copy, bulk, pipeline
from rowhop_loader.copying import StoppedError, copy_blocks
from rowhop_loader.manifest import Loaded
from rowhop_loader.partitions import leaves
from rowhop_loader.pipeline import Loading, LoadOptions
from rowhop_loader.schema import render, statements
from rowhop_loader.ssca import edge_format, file_graph
from rowhop_loader.ssca.edge_format import EdgeList
from rowhop_loader.ssca.edge_reader import EdgeReader
from rowhop_loader.ssca.file_graph import FileGraph
from rowhop_loader.ssca.rmat import Rmat

Batches: TypeAlias = Iterable[tuple[Integers, Integers, Integers]]
"""Of sources, targets and weights."""

SCHEMA = "ssca"
TABLES = ["edge"]
_PARTITIONS = 4
_EDGES_PER_BATCH = 1 << 16
_JOBS = 256
_BYTES_PER_EDGE = 140


@dataclass(frozen=True)
class LoadRequest(LoadOptions):
    graph: Rmat = field(default_factory=Rmat)
    edge_list: EdgeList = field(default_factory=EdgeList)

    def __post_init__(self) -> None:
        if self.edge_list.edges and self.graph != Rmat(seed=self.graph.seed):
            raise InputError(
                "--scale and --edge-factor describe a generated graph. Leave them out, or --edges."
            )

    @property
    def partitions(self) -> int:
        return _PARTITIONS if self.layout == "partitioned" else 0


def load(dsn: str, request: LoadRequest, progress: Progress) -> Loaded:
    if request.layout == "citus":
        raise InputError("Citus refuses the kernels' recursive queries. Use another --layout.")
    if request.edge_list.edges:
        return _load_file(dsn, request.edge_list.edges, request, progress)
    steps, graph = Steps(progress), request.graph
    request.check_space(graph.edges * _BYTES_PER_EDGE)
    with pipeline.started(dsn, SCHEMA, request, steps) as loading, loading.building() as pool:
        pool.execute([render("ssca/tables", "create", request.partitions)])
        with steps.timed("copy", graph.edges):
            share, every = max(_EDGES_PER_BATCH, graph.edges // _JOBS), range(graph.edges)
            parts = (_drawn(graph, every[at : at + share]) for at in every[::share])
            edges = sum(pool.run(partial(_copy, part, pool, progress) for part in parts))
        _cluster(loading, pool, request.partitions)
        rows = {"vertices": graph.vertices, "edges": edges}
        return loading.publish(pool, TABLES, source=asdict(graph), rows=rows)


def _drawn(graph: Rmat, numbers: range) -> Batches:
    for at in range(0, len(numbers), _EDGES_PER_BATCH):
        yield graph.draw(numbers[at : at + _EDGES_PER_BATCH])


def _load_file(dsn: str, path: Path, request: LoadRequest, progress: Progress) -> Loaded:
    steps, options, seed = Steps(progress), request.edge_list, request.graph.seed
    form = edge_format.detect(path, options)
    for note in form.notes:
        progress.note(note)
    reader = EdgeReader(form, options.weight_factor, seed)
    with pipeline.started(dsn, SCHEMA, request, steps) as loading, loading.building() as pool:
        pool.execute([render("ssca/tables", "create", request.partitions)])
        with steps.timed("copy"):
            with path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            pool.run([partial(_copy, reader.batches(), pool, progress)])
            if form.text_ids:
                pool.run([partial(_copy_names, reader.numbers, pool)])
            if options.undirected:
                pool.execute([render("ssca/edge_list", "add_reverses")])
        with steps.timed("count"):
            counts = pool.execute(statements("ssca/edge_list", "counts"))
        [(edges, loops, repeated)], [(vertices, lowest, highest, two_steps)], weights = counts
        min_weight, budget = file_graph.suitable_parameters(weights, two_steps / edges)
        _cluster(loading, pool, request.partitions)
        graph = FileGraph(
            file=str(path.resolve()),
            sha256=sha256,
            text_ids=form.text_ids,
            lowest_id=lowest,
            highest_id=highest,
            weight_column=None if form.columns.weight is None else form.columns.weight + 1,
            weight_factor=options.weight_factor,
            seed=seed,
            lowest_weight=weights[0][0],
            highest_weight=weights[-1][0],
            undirected=options.undirected,
            loops=loops,
            repeated=repeated,
            min_weight=min_weight,
            budget=budget,
        )
        tables = [*TABLES, "vertex_name"] if form.text_ids else TABLES
        rows = {"vertices": vertices, "edges": edges}
        return loading.publish(pool, tables, source=asdict(graph), rows=rows)


def _copy(batches: Batches, pool: bulk.ConnectionPool, progress: Progress, conn: Connection) -> int:
    rows = 0
    for sources, targets, weights in batches:
        blocks = binary_copy.encode(len(sources), [(8, sources), (8, targets), (4, weights)])
        rows += copy_blocks(conn, "COPY drawn FROM STDIN (FORMAT binary)", blocks, pool.stopping)
        progress.advance(len(sources))
    return rows


def _copy_names(numbers: dict[str, int], pool: bulk.ConnectionPool, conn: Connection) -> None:
    conn.execute(render("ssca/edge_list", "create_names"))
    with conn.configured(), conn.cursor().copy("COPY vertex_name (name, id) FROM STDIN") as copy:
        for row in numbers.items():
            if pool.stopping.is_set():
                raise StoppedError
            copy.write_row(row)


def _cluster(loading: Loading, pool: bulk.ConnectionPool, partitions: int) -> None:
    with loading.steps.timed("cluster"):
        tables = leaves(loading.conn, loading.scratch, TABLES)
        pool.execute(render("ssca/tables", "fill", leaf) for leaf in tables)
        loading.mark_clustered(pool, (render("ssca/tables", "mark_clustered", t) for t in tables))
        on_parent = [render("ssca/tables", "index", "edge")] if partitions else []
        pool.execute(["DROP TABLE drawn", *on_parent])
