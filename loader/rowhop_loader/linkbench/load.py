"""Loads a LinkBench graph, and resets one by generating it again."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from rowhop_core.database import Connection
from rowhop_core.errors import ServerError
from rowhop_core.options import Option
from rowhop_core.progress import Progress, Steps
from rowhop_loader import bulk, fingerprint, manifest, pipeline, upkeep
from rowhop_loader.linkbench import adapting, citus, filling
from rowhop_loader.linkbench.filling import Copied, Filler, OnCopied
from rowhop_loader.linkbench.graph import GraphSpec, ListLengths
from rowhop_loader.linkbench.rows import Generation
from rowhop_loader.manifest import Loaded
from rowhop_loader.partitions import leaves
from rowhop_loader.pipeline import LoadOptions
from rowhop_loader.schema import render, statements

SCHEMA = "linkbench"
TABLES = ["linktable", "counttable", "nodetable"]
ROW_NAMES = {"nodes": "nodetable", "links": "linktable", "counts": "counttable"}
"""For each count of rows in the manifest, its table."""
# Every partition gets a sample of its own, and no plan depends on fine statistics.
_SETTINGS = {"default_statistics_target": "20"}


@dataclass(frozen=True, kw_only=True)
class Storage(LoadOptions):
    partitions: Annotated[
        int, Option("Hash partitions of each table, or its shards on Citus.", low=1, high=1024)
    ] = 16


def load(
    dsn: str,
    graph: GraphSpec,
    profile: str,
    storage: Storage,
    progress: Progress,
    on_copied: OnCopied = lambda _: None,
    filler: Filler | None = None,
) -> Loaded:
    steps, sharded = Steps(progress), storage.layout == "citus"
    partitions = None if storage.layout == "plain" else storage.partitions
    if storage.free_bytes is not None:  # Counting the rows takes a while, so estimate them first.
        storage.check_space(_least_bytes(graph, _least_rows(graph)))
    rows = Generation(graph).row_counts()
    storage.check_space(_least_bytes(graph, rows))
    with pipeline.started(dsn, SCHEMA, storage, steps) as loading:
        conn, scratch = loading.conn, loading.scratch
        if sharded:
            citus.require(conn)
        with loading.building(**_SETTINGS) as pool:
            pool.execute([render("linkbench/tables", "create", None if sharded else partitions)])
            if sharded:
                pool.execute([render("linkbench/citus", "distribute", partitions)])
            with steps.timed("copy", sum(rows.values())):
                counted = partial(_count, progress, on_copied)
                if filler:
                    filler(graph, scratch, storage.jobs, counted)
                else:
                    _copy(conn, pool, scratch, graph, counted)
            warnings = _index(conn, pool, scratch, graph, steps, sharded=sharded)
            size = {"nodes": graph.nodes, "max_degree": graph.max_degree, "seed": graph.seed}
            return loading.publish(
                pool,
                TABLES,
                source={"profile": profile, **size, "partitions": partitions},
                rows={name: rows[table] for name, table in ROW_NAMES.items()},
                warnings=warnings,
                recipe=graph.to_json(),
                then=adapting.adapt_loaded,
            )


def reset(conn: Connection, dsn: str, progress: Progress, jobs: int | None = None) -> Loaded:
    """Requests overwrite and delete loaded rows, so the only way back is to make them again."""
    loaded = manifest.require(conn, SCHEMA)
    steps, graph = Steps(progress), GraphSpec.from_json(loaded.recipe)
    manifest.save(conn, SCHEMA, replace(loaded, resetting=True))
    with bulk.open_pool(dsn, SCHEMA, jobs, **_SETTINGS) as pool:
        names = dict.fromkeys(TABLES + [leaf.name for leaf in leaves(conn, SCHEMA, TABLES)])
        with conn.transaction():
            conn.execute(f"SET LOCAL search_path = {SCHEMA}")
            # One at a time, since Citus passes the whole text of each on to its workers.
            for statement in statements("linkbench/tables", "empty", list(names)):
                conn.execute(statement)
        with steps.timed("copy", sum(loaded.rows.values())):
            _copy(conn, pool, SCHEMA, graph, lambda copied: progress.advance(copied.rows))
        _index(conn, pool, SCHEMA, graph, steps, sharded=loaded.layout == "citus")
        checksums = pipeline.settle(conn, pool, SCHEMA, TABLES, steps)
    if changed := fingerprint.differing(loaded.fingerprint, checksums):
        raise ServerError(
            f"After the reset, {', '.join(changed)} is not as it was loaded. Another client may "
            "be writing. Stop it and reset again, or load again with --replace."
        )
    fresh = replace(loaded, resetting=False, kit_wrote=False, runs=0, requests=0)
    manifest.save(conn, SCHEMA, fresh)
    return Loaded(replace(fresh, steps=steps.seconds), time.monotonic() - steps.began)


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
    conn: Connection, pool: bulk.ConnectionPool, schema: str, graph: GraphSpec, on_copied: OnCopied
) -> None:
    partitions = sum(leaf.name != leaf.table for leaf in leaves(conn, schema, ["linktable"]))
    if partitions >= len(pool):
        filling.by_partition(pool, graph, partitions, on_copied)
    else:
        filling.by_batch(pool, graph, on_copied)


def _index(
    conn: Connection,
    pool: bulk.ConnectionPool,
    schema: str,
    graph: GraphSpec,
    steps: Steps,
    *,
    sharded: bool,
) -> list[str]:
    """Returns any warnings."""
    warnings = []
    sequence = f"pg_get_serial_sequence('{schema}.nodetable', 'id')"
    conn.execute(f"SELECT setval({sequence}, %s, false)", [graph.end_id])
    with steps.timed("index"):
        if sharded:
            for statement in statements("linkbench/citus", "indexes"):
                pool.execute([statement])
        else:
            parts = leaves(conn, schema, TABLES)
            pool.execute(statements("linkbench/indexes", "build", parts))
            partitioned = parts[0].name != parts[0].table
            pool.execute([render("linkbench/indexes", "adopt", parts, partitioned)])
            warnings = upkeep.cluster(pool, [render("linkbench/indexes", "mark_clustered", parts)])
    for warning in warnings:
        steps.progress.note(warning)
    return warnings
