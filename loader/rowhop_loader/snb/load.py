"""Loads a Datagen folder or archive, replacing earlier data only once all has gone well."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from rowhop_core import database
from rowhop_core.errors import InputError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import archive, bulk, fingerprint, replacement, room, upkeep
from rowhop_loader.manifest import Layout, Loaded, Manifest
from rowhop_loader.snb import datagen, shapes, staging, tables
from rowhop_loader.snb.build import build
from rowhop_loader.snb.datagen import DataSet

_BYTES_PER_FILE_BYTE = 2
"""The finished tables alone take about this much; staging comes on top."""


@dataclass(frozen=True)
class LoadRequest:
    path: Path
    unpack_into: Path
    """Where an archive is unpacked. Its streams and parameters stay there, for later runs."""
    layout: Layout = "partitioned"
    replace: bool = False
    updates: Path | None = None
    parameters: Path | None = None
    jobs: int | None = None
    room: int | None = None
    """The free bytes of the server's disk, if they are known."""


@dataclass(frozen=True)
class Opened:
    """A request's files, unpacked and recognised, but not yet loaded."""

    folder: Path
    data: DataSet
    steps: Steps
    seconds: float


@contextmanager
def opened(request: LoadRequest, progress: Progress) -> Iterator[Opened]:
    """For a look at the files before `load`. An error in the block removes an unpacked copy."""
    started, steps = time.monotonic(), Steps(progress)
    with _unpacked(request, steps, needed=request.path.is_file()) as folder:
        yield Opened(folder, _recognise(request, folder), steps, time.monotonic() - started)


def load(dsn: str, request: LoadRequest, progress: Progress, files: Opened | None = None) -> Loaded:
    started = time.monotonic()
    data: DataSet | None
    if files:
        started, steps, data = started - files.seconds, files.steps, files.data
    else:
        steps = Steps(progress)
        data = None if request.path.is_file() else _recognise(request, request.path)
    unpacked = (
        nullcontext(files.folder) if files else _unpacked(request, steps, needed=data is None)
    )
    with database.exclusive(dsn, tables.SCHEMA) as conn:
        earlier = replacement.check_target(conn, tables.SCHEMA, may_replace=request.replace)
        with unpacked as folder:
            data = data or _recognise(request, folder)
            file_bytes = staging.total_bytes(data)
            room.check(_BYTES_PER_FILE_BYTE * file_bytes, request.room)
            for warning in data.warnings:
                progress.note(warning)
            with (
                replacement.scratch_schema(conn, dsn, tables.SCHEMA) as scratch,
                bulk.crew(dsn, scratch, request.jobs, **_sort_memory(file_bytes)) as crew,
            ):
                built = build(conn, crew, scratch, data, request.layout, steps)
                with steps.timed("checksum"):
                    checksums = fingerprint.take(crew, scratch, tables.ALL)
                manifest = Manifest(
                    layout=request.layout,
                    loaded_at=datetime.now(UTC).isoformat(timespec="seconds"),
                    source={
                        "path": str(request.path.resolve()),
                        "serializer": data.serializer.name,
                        "date_formatter": data.date_formatter,
                        "updates": data.updates and str(data.updates),
                        "parameters": data.parameters and str(data.parameters),
                        "unpacked": None if folder == request.path else str(folder),
                        "synthetic": data.synthetic,
                        "ranges_by": built.ranges_by,
                    },
                    rows={name: built.rows[stem] for name, stem in shapes.COUNTED.items()},
                    steps=steps.seconds,
                    warnings=list(data.warnings),
                    fingerprint=checksums,
                    index_bytes=upkeep.index_bytes(conn, scratch),
                )
                manifest = replacement.publish(conn, scratch, tables.SCHEMA, manifest)
        _tidy_unpacked(request, data, manifest, earlier)
    return Loaded(manifest, time.monotonic() - started)


def _sort_memory(file_bytes: int) -> dict[str, str]:
    """Small runs sort fastest, as long as one pass merges them. Hash tables keep their 512 MB."""
    megabytes = min(max(32, (file_bytes >> 20) // 32), 256)
    return {"work_mem": f"{megabytes}MB", "hash_mem_multiplier": f"{512 / megabytes:.2f}"}


def _recognise(request: LoadRequest, folder: Path) -> DataSet:
    return datagen.recognise(folder, request.updates, request.parameters)


@contextmanager
def _unpacked(request: LoadRequest, steps: Steps, *, needed: bool) -> Iterator[Path]:
    if not needed:
        yield request.path
        return
    request.unpack_into.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="snb-", dir=request.unpack_into)).resolve()
    try:
        with steps.timed("unpack", request.path.stat().st_size):
            archive.unpack(request.path, folder, steps.progress.advance)
        yield folder
    except BaseException as error:
        shutil.rmtree(folder)
        if isinstance(error, InputError):
            message = str(error).replace(f"{folder}/", f"{request.path}:")
            raise InputError(message.replace(str(folder), str(request.path))) from None
        raise


def _tidy_unpacked(
    request: LoadRequest, data: DataSet, loaded: Manifest, earlier: Manifest | None
) -> None:
    """Delete the kit's own copies that no run will read: the new tables, and the earlier set."""
    if loaded.source["unpacked"]:
        for source in data.sources.values():
            for part in source.parts:
                part.path.unlink()
    if earlier and earlier.source["unpacked"]:
        old = Path(earlier.source["unpacked"])
        in_use = any(p and p.is_relative_to(old) for p in (data.updates, data.parameters))
        if old.parent == request.unpack_into.resolve() and not in_use:
            shutil.rmtree(old, ignore_errors=True)
