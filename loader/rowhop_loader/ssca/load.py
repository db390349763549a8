"""Generates an R-MAT graph and loads it, in memory that does not grow with its size."""

import time
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import partial

from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import binary_copy, bulk, fingerprint, replacement, room, upkeep
from rowhop_loader.copying import copy_blocks
from rowhop_loader.manifest import Layout, Loaded, Manifest
from rowhop_loader.partitions import leaves
from rowhop_loader.schema import render
from rowhop_loader.ssca.rmat import Rmat

SCHEMA = "ssca"
TABLES = ["edge"]
_PARTITIONS = 4
_EDGES_PER_BATCH = 1 << 16
_JOBS = 256
_BYTES_PER_EDGE = 140


@dataclass(frozen=True)
class LoadRequest:
    graph: Rmat
    layout: Layout = "partitioned"
    replace: bool = False
    jobs: int | None = None
    room: int | None = None


def load(dsn: str, request: LoadRequest, progress: Progress) -> Loaded:
    if request.layout == "citus":
        raise InputError("Citus refuses the kernels' recursive queries. Use another --layout.")
    started, steps, graph = time.monotonic(), Steps(progress), request.graph
    room.check(graph.edges * _BYTES_PER_EDGE, request.room)
    partitions = _PARTITIONS if request.layout == "partitioned" else 0
    with database.exclusive(dsn, SCHEMA) as conn:
        replacement.check_target(conn, SCHEMA, may_replace=request.replace)
        with (
            replacement.scratch_schema(conn, dsn, SCHEMA) as scratch,
            bulk.crew(dsn, scratch, request.jobs) as crew,
        ):
            crew.execute([render("ssca/tables", "create", partitions)])
            with steps.timed("copy", graph.edges):
                share, every = max(_EDGES_PER_BATCH, graph.edges // _JOBS), range(graph.edges)
                parts = (every[at : at + share] for at in every[::share])
                rows = sum(crew.run(partial(_copy, graph, part, crew, progress) for part in parts))
            with steps.timed("cluster"):
                crew.execute(
                    render("ssca/tables", "fill", leaf) for leaf in leaves(conn, scratch, TABLES)
                )
                crew.execute(
                    [
                        "DROP TABLE drawn",
                        *[render("ssca/tables", "index", "edge")] * bool(partitions),
                    ]
                )
            with steps.timed("vacuum"):
                upkeep.vacuum(conn, crew, scratch, TABLES)
            with steps.timed("analyze"):
                upkeep.analyze(conn, crew, scratch, TABLES)
            with steps.timed("checksum"):
                checksums = fingerprint.take(crew, scratch, TABLES)
            built = Manifest(
                layout=request.layout,
                loaded_at=datetime.now(UTC).isoformat(timespec="seconds"),
                source=asdict(graph),
                rows={"vertices": graph.vertices, "edges": rows},
                steps=steps.seconds,
                fingerprint=checksums,
                index_bytes=upkeep.index_bytes(conn, scratch),
            )
            built = replacement.publish(conn, scratch, SCHEMA, built)
    return Loaded(built, time.monotonic() - started)


def _copy(
    graph: Rmat, numbers: range, crew: bulk.Crew, progress: Progress, conn: Connection
) -> int:
    rows = 0
    for at in range(0, len(numbers), _EDGES_PER_BATCH):
        sources, targets, weights = graph.draw(numbers[at : at + _EDGES_PER_BATCH])
        blocks = binary_copy.encode(len(sources), [(8, sources), (8, targets), (4, weights)])
        rows += copy_blocks(conn, "COPY drawn FROM STDIN (FORMAT binary)", blocks, crew.stopping)
        progress.advance(len(sources))
    return rows
