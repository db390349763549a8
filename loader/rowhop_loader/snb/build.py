"""Takes a recognised data set through staging to finished tables in a scratch schema."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import psycopg
from psycopg.rows import TupleRow

from rowhop_core import fields
from rowhop_core.database import Connection
from rowhop_core.errors import InputError
from rowhop_loader import bulk, partitions
from rowhop_loader.bulk import ConnectionPool
from rowhop_loader.pipeline import Loading
from rowhop_loader.snb import faults, staging
from rowhop_loader.snb.datagen import DataSet
from rowhop_loader.snb.tables import GROWING, sql, statements

_SORTED = ["message", "likes", "membership"]


@dataclass(frozen=True)
class Built:
    rows: dict[str, int]
    """Rows read, by the stem of Datagen's files."""
    ranges_by: str | None


def build(loading: Loading, pool: ConnectionPool, data: DataSet) -> Built:
    steps, rows = loading.steps, _copy(loading, pool, data)
    try:
        with steps.timed("derive"):
            span = _derive(pool, data)
        with steps.timed("cluster"):
            ranges_by = _create_tables(loading, pool, data, span)
            _fill(loading, pool, data)
        with steps.timed("index"):
            _create_indexes(loading, pool, rows)
    except psycopg.IntegrityError:
        faults.refuse_any(pool, data)
        raise
    except psycopg.DataError:
        faults.reparse(data)
        raise
    pool.execute([sql("staging", "drop_all", list(data.sources.values()))])
    return Built(rows, ranges_by)


def input_views(loading: Loading, pool: ConnectionPool, data: DataSet) -> dict[str, int]:
    """Stage the files for another's SQL, which cannot be relied on to notice a fault in them."""
    rows = _copy(loading, pool, data)
    try:
        with loading.steps.timed("check"):
            pool.execute(statements("staging", "uniform_shapes", list(data.sources.values())))
            faults.refuse_any(pool, data, threads=statements("transform", "derive")[0])
            pool.execute([sql("input", "views", data.serializer.composite)])
    except psycopg.DataError:
        faults.reparse(data)
        raise
    return rows


def _copy(loading: Loading, pool: ConnectionPool, data: DataSet) -> dict[str, int]:
    sources, steps = list(data.sources.values()), loading.steps
    with steps.timed("copy", staging.total_bytes(data)):
        pool.execute([sql("staging", "raw_tables", sources)])
        rows = staging.copy_all(pool, data, steps.progress.advance)
        pool.execute(sql("staging", "analyze", source) for source in sources)
        [[(mirrored,)]] = pool.execute([sql("staging", "drop_mirrored_friendships")])
    rows["person_knows_person"] -= mirrored
    if not rows["person"]:
        raise InputError(f"{data.sources['person'].parts[0].path} holds no persons.")
    return rows


def _derive(pool: ConnectionPool, data: DataSet) -> list[datetime]:
    """Make the work tables, and check the data meanwhile; return its first and last time."""
    pool.execute(statements("staging", "uniform_shapes", list(data.sources.values())))
    unique_ids, *checks = faults.checks(data)
    work = map(bulk.job, [*statements("transform", "derive"), sql("transform", "date_span")])
    jobs: list[Callable[[Connection], list[TupleRow] | None]] = [unique_ids, *work]
    [span] = pool.run([*jobs, *checks])[len(jobs) - 1] or []
    return list(span)


def _create_tables(
    loading: Loading, pool: ConnectionPool, data: DataSet, span: list[datetime]
) -> str | None:
    conn, scratch, layout = loading.conn, loading.scratch, loading.options.layout
    pool.execute([sql("tables", "create", layout)])
    ranges_by = None
    if layout == "partitioned":
        last = [fields.from_epoch_ms(data.stream_span.last_ms)] if data.stream_span else []
        bounds = partitions.month_bounds(min(span + last), max(span + last))
        ranges_by = partitions.create_ranges(conn, scratch, "message", "created_at", bounds)
    pool.execute([sql("tables", "skip_statistics")])
    pool.execute(sql("indexes", "added", table) for table in GROWING)
    return ranges_by


def _fill(loading: Loading, pool: ConnectionPool, data: DataSet) -> None:
    leaves = partitions.leaves(loading.conn, loading.scratch, ["message"])
    ranges = [leaf for leaf in leaves if leaf.name != "message_default"]
    pool.execute(
        [
            *(sql("transform", "fill_message", leaf) for leaf in ranges),
            sql("transform", "fill_likes"),
            sql("transform", "fill_membership"),
            *statements("transform", "fill_small_tables", data.serializer.composite),
        ]
    )


def _check_counts(rows: dict[str, int], conn: Connection) -> None:
    [(*kept, tagged)] = conn.execute(sql("transform", "kept"))
    likes = rows["person_likes_post"] + rows["person_likes_comment"]
    if kept != [rows["post"] + rows["comment"], tagged, likes]:
        raise psycopg.IntegrityError("some replies, tags or likes belong to no message")


def _create_indexes(loading: Loading, pool: ConnectionPool, rows: dict[str, int]) -> None:
    """Also checks, meanwhile, that no row that was read has been lost."""
    layout = loading.options.layout
    leaves = partitions.leaves(loading.conn, loading.scratch, _SORTED)
    # One index of one partition at a time keeps every connection busy to the end.
    builds = [s for leaf in leaves for s in statements("indexes", leaf.table, leaf.name, layout)]
    builds += statements("indexes", "small_tables")
    check: Callable[[Connection], object] = partial(_check_counts, rows)
    pool.run([check, *map(bulk.job, builds)])
    if layout == "partitioned":
        # These only adopt the indexes that the partitions now have.
        pool.execute(sql("indexes", table, table, layout) for table in _SORTED)
    loading.mark_clustered(pool, [sql("indexes", "mark_clustered", leaves)])
