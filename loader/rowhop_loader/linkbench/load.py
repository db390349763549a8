"""Loads a LinkBench graph, and resets one by generating it again."""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

import numpy as np

from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import ServerError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import bulk, fingerprint, manifest, replacement, room, upkeep
from rowhop_loader.linkbench import adapting, citus, filling
from rowhop_loader.linkbench.filling import Copied, Filler, OnCopied
from rowhop_loader.linkbench.graph import GraphSpec, ListLengths
from rowhop_loader.linkbench.rows import Generation
from rowhop_loader.manifest import Fingerprint, Layout, Loaded, Manifest
from rowhop_loader.partitions import leaves
from rowhop_loader.schema import render, statements

SCHEMA = "linkbench"
TABLES = ["linktable", "counttable", "nodetable"]
DEFAULT_PARTITIONS = 16
# Every partition gets a sample of its own, and no plan depends on fine statistics.
_SETTINGS = {"default_statistics_target": "20"}


@dataclass(frozen=True)
class LoadRequest:
    graph: GraphSpec
    profile: str
    layout: Layout = "partitioned"
    partitions: int = DEFAULT_PARTITIONS
    replace: bool = False
    jobs: int | None = None
    room: int | None = None
    """The free bytes of the server's disk, if they are known."""


def load(
    dsn: str,
    request: LoadRequest,
    progress: Progress,
    on_copied: OnCopied = lambda _: None,
    filler: Filler | None = None,
) -> Loaded:
    started = time.monotonic()
    steps, graph = Steps(progress), request.graph
    partitions = request.partitions if request.layout == "partitioned" else None
    sharded = request.layout == "citus"
    room.check(_least_bytes(graph, _least_rows(graph)), request.room)  # Counting takes a while.
    rows = Generation(graph).row_counts()
    room.check(_least_bytes(graph, rows), request.room)
    with database.exclusive(dsn, SCHEMA) as conn:
        if sharded:
            citus.require(conn)
        replacement.check_target(conn, SCHEMA, may_replace=request.replace)
        with (
            replacement.scratch_schema(conn, dsn, SCHEMA) as scratch,
            bulk.crew(dsn, scratch, request.jobs, **_SETTINGS) as crew,
        ):
            crew.execute([render("linkbench/tables", "create", partitions)])
            if sharded:
                crew.execute([render("linkbench/citus", "distribute", request.partitions)])
            with steps.timed("copy", sum(rows.values())):
                counted = partial(_count, progress, on_copied)
                if filler:
                    filler(graph, scratch, request.jobs, counted)
                else:
                    _copy(conn, crew, scratch, graph, counted)
            checksums = _finish(conn, crew, scratch, graph, steps, sharded=sharded)
            loaded = Manifest(
                layout=request.layout,
                loaded_at=datetime.now(UTC).isoformat(timespec="seconds"),
                source={
                    "profile": request.profile,
                    "nodes": graph.nodes,
                    "max_degree": graph.max_degree,
                    "seed": graph.seed,
                    "partitions": request.partitions if sharded else partitions,
                },
                rows={
                    "nodes": rows["nodetable"],
                    "links": rows["linktable"],
                    "counts": rows["counttable"],
                },
                steps=steps.seconds,
                fingerprint=checksums,
                index_bytes=upkeep.index_bytes(conn, scratch),
                recipe=graph.to_json(),
            )
            adapt = partial(adapting.adapt_loaded, loaded=loaded)
            loaded = replacement.publish(conn, scratch, SCHEMA, loaded, then=adapt)
    return Loaded(loaded, time.monotonic() - started)


def reset(conn: Connection, dsn: str, progress: Progress, jobs: int | None = None) -> Loaded:
    """Requests overwrite and delete loaded rows, so the only way back is to make them again."""
    started = time.monotonic()
    loaded = manifest.require(conn, SCHEMA)
    steps, graph = Steps(progress), GraphSpec.from_json(loaded.recipe)
    manifest.save(conn, SCHEMA, replace(loaded, resetting=True))
    with bulk.crew(dsn, SCHEMA, jobs, **_SETTINGS) as crew:
        names = dict.fromkeys(TABLES + [leaf.name for leaf in leaves(conn, SCHEMA, TABLES)])
        with conn.transaction():
            conn.execute(f"SET LOCAL search_path = {SCHEMA}")
            # One at a time, since Citus passes the whole text of each on to its workers.
            for statement in statements("linkbench/tables", "empty", list(names)):
                conn.execute(statement)
        with steps.timed("copy", sum(loaded.rows.values())):
            _copy(conn, crew, SCHEMA, graph, lambda copied: progress.advance(copied.rows))
        found = _finish(conn, crew, SCHEMA, graph, steps, sharded=loaded.layout == "citus")
    if changed := fingerprint.differing(loaded.fingerprint, found):
        raise ServerError(
            f"After the reset, {', '.join(changed)} is not as it was loaded. Another client may "
            "be writing. Stop it and reset again, or load again with --replace."
        )
    fresh = replace(loaded, resetting=False, kit_wrote=False, runs=0, requests=0)
    manifest.save(conn, SCHEMA, fresh)
    return Loaded(replace(fresh, steps=steps.seconds), time.monotonic() - started)


def _least_rows(graph: GraphSpec) -> dict[str, int]:
    """From a sample of the nodes, which cannot tell how many long lists there are."""
    ids = np.arange(graph.start_id, graph.end_id, max(1, graph.nodes // 100_000) | 1)
    lengths = np.minimum(ListLengths(graph).of_all_types(ids), 1000)
    each = 0.9 * graph.nodes / len(ids)
    return {
        "nodetable": graph.nodes * graph.generate_nodes,
        "linktable": int(each * lengths.sum()),
        "counttable": int(each * np.count_nonzero(lengths)),
    }


def _least_bytes(graph: GraphSpec, rows: dict[str, int]) -> float:
    each = {
        "nodetable": 75 + min(graph.node_payload.median_bytes, 2000),
        "linktable": 150 + 2 * min(graph.link_payload.median_bytes, 254),
        "counttable": 95,
    }
    return sum(count * each[table] for table, count in rows.items())


def _count(progress: Progress, on_copied: OnCopied, copied: Copied) -> None:
    on_copied(copied)
    progress.advance(copied.rows)


def _copy(
    conn: Connection, crew: bulk.Crew, schema: str, graph: GraphSpec, on_copied: OnCopied
) -> None:
    partitions = sum(leaf.name != leaf.table for leaf in leaves(conn, schema, ["linktable"]))
    if partitions >= len(crew):
        filling.by_partition(crew, graph, partitions, on_copied)
    else:
        filling.by_batch(crew, graph, on_copied)


def _finish(
    conn: Connection, crew: bulk.Crew, schema: str, graph: GraphSpec, steps: Steps, *, sharded: bool
) -> Fingerprint:
    sequence = f"pg_get_serial_sequence('{schema}.nodetable', 'id')"
    conn.execute(f"SELECT setval({sequence}, %s, false)", [graph.end_id])
    with steps.timed("index"):
        if sharded:
            for statement in statements("linkbench/citus", "indexes"):
                crew.execute([statement])
        else:
            parts = leaves(conn, schema, TABLES)
            crew.execute(statements("linkbench/indexes", "build", parts))
            partitioned = parts[0].name != parts[0].table
            crew.execute([render("linkbench/indexes", "adopt", parts, partitioned)])
    with steps.timed("vacuum"):
        upkeep.vacuum(conn, crew, schema, TABLES)
    with steps.timed("analyze"):
        upkeep.analyze(conn, crew, schema, TABLES)
    with steps.timed("checksum"):
        return fingerprint.take(crew, schema, TABLES)
