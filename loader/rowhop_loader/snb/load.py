"""Loads a Datagen folder or archive, replacing earlier data only once all has gone well."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, TypeAlias

from rowhop_core.database import Connection
from rowhop_core.errors import InputError, ServerError
from rowhop_core.home import home
from rowhop_core.options import Option
from rowhop_core.progress import Progress, Steps
from rowhop_loader import archive, pipeline
from rowhop_loader.manifest import Facts, Loaded, Manifest
from rowhop_loader.pipeline import LoadOptions
from rowhop_loader.schema import install_routines
from rowhop_loader.snb import datagen, shapes, staging, tables
from rowhop_loader.snb.build import build
from rowhop_loader.snb.datagen import DataSet
from rowhop_loader.snb.synthetic import generate as generating

SAMPLE_PREFIX = "demo-sf"
_BYTES_PER_FILE_BYTE = 2
"""The finished tables alone take about this much; staging comes on top."""


Updates: TypeAlias = Annotated[
    Path | None, Option("The folder of update streams.", default_text="found with the data")
]
Parameters: TypeAlias = Annotated[
    Path | None,
    Option("The folder of substitution parameters.", default_text="found with the data"),
]

SHIPPED = ("tuned", "textbook", "age")
ImplementationName: TypeAlias = Annotated[
    str,
    Option(
        f"Whose tables and SQL to use: {', '.join(SHIPPED)}, or a folder of your own.",
        metavar="NAME|DIR",
        path_unless=SHIPPED,
        follows_load=True,
        compared=False,  # A run records the name and the files, wherever their folder is.
    ),
]


@dataclass(frozen=True)
class LoadRequest(LoadOptions):
    path: Annotated[
        Path | None, Option("A Datagen folder or archive.", form="argument", alternative="data")
    ] = None
    data_home: Path = field(default_factory=lambda: home() / "data")
    """Where an archive is unpacked, or data is generated. Later runs read the streams there."""
    updates: Updates = None
    parameters: Parameters = None
    generate: Annotated[
        float | None,
        Option(
            "Load synthetic data of this scale factor.",
            low=generating.SMALLEST,
            high=generating.LARGEST,
            form="key only",
        ),
    ] = None
    implementation: ImplementationName = "tuned"

    def __post_init__(self) -> None:
        if self.layout == "citus":
            raise InputError(
                "SNB cannot run on Citus, which refuses recursive queries on distributed tables "
                "and has no snapshot across shards, while most SNB reads span many. Use another "
                "--layout."
            )
        if self.path is None and self.generate is None:
            raise InputError('The load needs path = "…", or generate = a scale factor.')


@dataclass(frozen=True)
class Opened:
    """A request's files, unpacked and recognised, but not yet loaded."""

    path: Path
    folder: Path
    data: DataSet
    steps: Steps


@contextmanager
def opened(request: LoadRequest, progress: Progress) -> Iterator[Opened]:
    """For a look at the files before `load`. An error in the block removes an unpacked copy."""
    path = request.path or sample(request.generate or 0, request.data_home, progress)
    steps = Steps(progress)
    with _unpacked(path, request.data_home, steps) as folder:
        data = datagen.recognise(folder, request.updates, request.parameters)
        yield Opened(path, folder, data, steps)


def sample(scale: float, data_home: Path, progress: Progress) -> Path:
    """The folder of a synthetic network, generated the first time."""
    request = generating.GenerateRequest(scale, data_home / f"{SAMPLE_PREFIX}{scale:g}")
    if not generating.is_generated(request):
        shutil.rmtree(request.out, ignore_errors=True)
        generating.generate(request, progress)
    return request.out


def load(dsn: str, request: LoadRequest, files: Opened, schema: str = tables.SCHEMA) -> Loaded:
    """Load the kit's own tables and routines."""

    def finish_routines(conn: Connection, _: Manifest) -> None:
        if schema != tables.SCHEMA:
            install_routines(conn, tables.SCHEMA, partial(re.sub, r"\bsnb\.", f"{schema}."))
        conn.execute(tables.sql("triggers", "create", schema))

    with started(dsn, schema, request, files) as loading:
        with loading.building(**_sort_memory(staging.total_bytes(files.data))) as pool:
            built = build(loading, pool, files.data)
            loaded = loading.publish(
                pool,
                tables.ALL,
                source=source(files) | {"ranges_by": built.ranges_by},
                rows=counted(built.rows),
                warnings=files.data.warnings,
                then=finish_routines,
            )
        tidy_unpacked(request, files.data, loaded.manifest, loading.earlier)
    return loaded


@contextmanager
def started(
    dsn: str, schema: str, request: LoadRequest, files: Opened
) -> Iterator[pipeline.Loading]:
    with pipeline.started(dsn, schema, request, files.steps) as loading:
        if (encoding := loading.conn.info.parameter_status("server_encoding")) != "UTF8":
            raise ServerError(
                f"Database {loading.conn.info.dbname} is encoded in {encoding}, and SNB's texts "
                "are in many scripts. Name one that was created with ENCODING 'UTF8'."
            )
        request.check_space(_BYTES_PER_FILE_BYTE * staging.total_bytes(files.data))
        for warning in files.data.warnings:
            files.steps.progress.note(warning)
        yield loading


def source(files: Opened) -> Facts:
    data = files.data
    return {
        "path": str(files.path.resolve()),
        "serializer": data.serializer.name,
        "date_formatter": data.date_formatter,
        "updates": data.updates and str(data.updates),
        "parameters": data.parameters and str(data.parameters),
        "unpacked": None if files.folder == files.path else str(files.folder),
        "synthetic": data.synthetic,
        "ranges_by": None,
    }


def counted(rows_by_stem: dict[str, int]) -> dict[str, int]:
    return {name: rows_by_stem[stem] for name, stem in shapes.COUNTED.items()}


def _sort_memory(file_bytes: int) -> dict[str, str]:
    """Small runs sort fastest, as long as one pass merges them. Hash tables keep their 512 MB."""
    megabytes = min(max(32, (file_bytes >> 20) // 32), 256)
    return {"work_mem": f"{megabytes}MB", "hash_mem_multiplier": f"{512 / megabytes:.2f}"}


@contextmanager
def _unpacked(path: Path, data_home: Path, steps: Steps) -> Iterator[Path]:
    if not path.is_file():
        yield path
        return
    data_home.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="snb-", dir=data_home)).resolve()
    try:
        with steps.timed("unpack", path.stat().st_size):
            archive.unpack(path, folder, steps.progress.advance)
        yield folder
    except BaseException as error:
        shutil.rmtree(folder)
        if isinstance(error, InputError):
            message = str(error).replace(f"{folder}/", f"{path}:")
            raise InputError(message.replace(str(folder), str(path))) from None
        raise


def tidy_unpacked(
    request: LoadRequest, data: DataSet, loaded: Manifest, earlier: Manifest | None
) -> None:
    """Delete the kit's own copies that no run will read: the new tables, and the earlier set."""
    if loaded.source["unpacked"]:
        for table in data.sources.values():
            for part in table.parts:
                part.path.unlink()
    if earlier and earlier.source.get("unpacked"):
        old = Path(earlier.source["unpacked"])
        in_use = any(p and p.is_relative_to(old) for p in (data.updates, data.parameters))
        if old.parent == request.data_home.resolve() and not in_use:
            shutil.rmtree(old, ignore_errors=True)
