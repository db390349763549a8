"""Loads a LinkBench graph, and resets one by generating it again."""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from rowhop_loader import bulk, database, fingerprint, manifest, replacement, upkeep
from rowhop_loader.database import Connection
from rowhop_loader.errors import ServerError
from rowhop_loader.linkbench import filling, routing
from rowhop_loader.linkbench.filling import Copied, OnCopied
from rowhop_loader.linkbench.graph import GraphSpec
from rowhop_loader.linkbench.rows import Generation
from rowhop_loader.manifest import Fingerprint, Layout, Loaded, Manifest
from rowhop_loader.partitions import leaves
from rowhop_loader.progress import Progress, Steps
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


def load(
    dsn: str, request: LoadRequest, progress: Progress, on_copied: OnCopied = lambda _: None
) -> Loaded:
    started = time.monotonic()
    steps, graph = Steps(progress), request.graph
    partitions = request.partitions if request.layout == "partitioned" else None
    rows = Generation(graph).row_counts()
    with database.exclusive(dsn, SCHEMA) as conn:
        replacement.check_target(conn, SCHEMA, may_replace=request.replace)
        with (
            replacement.scratch_schema(conn, dsn, SCHEMA) as scratch,
            bulk.crew(dsn, scratch, request.jobs, **_SETTINGS) as crew,
        ):
            crew.execute([render("linkbench/tables", "create", partitions)])
            checksums = _fill(conn, crew, scratch, graph, sum(rows.values()), steps, on_copied)
            loaded = Manifest(
                layout=request.layout,
                loaded_at=datetime.now(UTC).isoformat(timespec="seconds"),
                source={
                    "profile": request.profile,
                    "nodes": graph.nodes,
                    "max_degree": graph.max_degree,
                    "seed": graph.seed,
                    "partitions": partitions,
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
            adapt = partial(routing.routed, partitions=partitions)
            loaded = replacement.publish(conn, scratch, SCHEMA, loaded, adapt)
    return Loaded(loaded, time.monotonic() - started)


def reset(conn: Connection, dsn: str, progress: Progress, jobs: int | None = None) -> Loaded:
    """Requests overwrite and delete loaded rows, so the only way back is to make them again."""
    started = time.monotonic()
    loaded = manifest.require(conn, SCHEMA)
    steps, graph = Steps(progress), GraphSpec.from_json(loaded.recipe)
    manifest.save(conn, SCHEMA, replace(loaded, resetting=True))
    with bulk.crew(dsn, SCHEMA, jobs, **_SETTINGS) as crew:
        names = dict.fromkeys(TABLES + [leaf.name for leaf in leaves(conn, SCHEMA, TABLES)])
        crew.execute([render("linkbench/tables", "empty", list(names))])
        found = _fill(conn, crew, SCHEMA, graph, sum(loaded.rows.values()), steps, lambda _: None)
    if changed := fingerprint.differing(loaded.fingerprint, found):
        raise ServerError(
            f"After the reset, {', '.join(changed)} is not as it was loaded. Another client may "
            "be writing. Stop it and reset again, or load again with --replace."
        )
    fresh = replace(loaded, resetting=False, kit_wrote=False, runs=0, requests=0)
    manifest.save(conn, SCHEMA, fresh)
    return Loaded(replace(fresh, steps=steps.seconds), time.monotonic() - started)


def _fill(
    conn: Connection,
    crew: bulk.Crew,
    schema: str,
    graph: GraphSpec,
    rows: int,
    steps: Steps,
    on_copied: OnCopied,
) -> Fingerprint:
    def counted(copied: Copied) -> None:
        on_copied(copied)
        steps.progress.advance(copied.rows)

    partitions = sum(leaf.name != leaf.table for leaf in leaves(conn, schema, ["linktable"]))
    with steps.timed("copy", rows):
        if partitions >= len(crew):
            filling.by_partition(crew, graph, partitions, counted)
        else:
            filling.by_batch(crew, graph, counted)
        sequence = f"pg_get_serial_sequence('{schema}.nodetable', 'id')"
        conn.execute(f"SELECT setval({sequence}, %s, false)", [graph.end_id])
    with steps.timed("index"):
        parts = leaves(conn, schema, TABLES)
        crew.execute(statements("linkbench/indexes", "build", parts))
        crew.execute([render("linkbench/indexes", "adopt", parts, partitions)])
    with steps.timed("vacuum"):
        upkeep.vacuum(conn, crew, schema, TABLES)
    with steps.timed("analyze"):
        upkeep.analyze(conn, crew, schema, TABLES)
    with steps.timed("checksum"):
        return fingerprint.take(crew, schema, TABLES)
