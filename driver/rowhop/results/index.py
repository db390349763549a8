"""The list of past runs: SQLite, or a team's PostgreSQL. Run folders are the source of truth."""

import json
import os
import socket
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from rowhop.config import addresses
from rowhop.results import record as records
from rowhop.results import stored
from rowhop.results.run import Run
from rowhop.results.trend import Result
from rowhop_core import urls
from rowhop_core.errors import InputError, RowhopError, ServerError
from rowhop_core.home import home

FORMAT_VERSION = 1

_TABLES = sa.MetaData()
_FORMAT = sa.Table("rowhop_index", _TABLES, sa.Column("format_version", sa.Integer, nullable=False))
_RUNS = sa.Table(
    "rowhop_runs",
    _TABLES,
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("machine", "folder")),
    sa.Column("run_id", sa.Text, nullable=False, index=True),
    sa.Column("started_at", sa.Text, nullable=False, index=True),
    *(
        sa.Column(name, sa.Text)
        for name in ("workload", "status", "label", "isolation", "layout", "pooler", "server")
    ),
    *(sa.Column(name, sa.BigInteger) for name in ("clients", "failed", "retries")),
    *(sa.Column(name, sa.Double) for name in ("duration_s", "throughput_ops_s", "on_time_share")),
    sa.Column("result", sa.Text),
)
_RESULT = _RUNS.c.result
"""A `Result` as JSON. The first release lacks this column and can ignore it, so the format is 1."""
_CREATION_LOCK = 0x726F77696478  # "rowidx"


@dataclass(frozen=True)
class Wanted:
    equal: Mapping[str, object]
    label: str | None = None
    since: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)

    def is_among(self, tags: Mapping[str, str]) -> bool:
        return self.tags.items() <= tags.items()


class Index:
    def __init__(self, conn: sa.Connection, *, has_results: bool) -> None:
        self._conn = conn
        self._columns = [c for c in _RUNS.columns if has_results or c is not _RESULT]
        self._here = _RUNS.c.machine == socket.gethostname()

    def add(self, run: Run) -> None:
        row = {column.name: getattr(run, column.name, None) for column in _RUNS.columns} | {
            "machine": socket.gethostname(),
            "layout": run.data.layout,
            "pooler": run.pooler.mode,
            "server": run.server.version,
            "result": json.dumps(Result.of(run).as_json()),
        }
        self._conn.execute(_RUNS.delete().where(self._here, _RUNS.c.folder == row["folder"]))
        self._conn.execute(_RUNS.insert().values({c.name: row[c.name] for c in self._columns}))

    def rebuild(self, roots: Iterable[Path], read: Callable[[Path], Run]) -> list[str]:
        """Read this machine's listed runs again, and all under `roots`; return any problems."""
        listed = self._conn.scalars(sa.select(_RUNS.c.folder).where(self._here)).all()
        folders = {Path(name) for name in listed if Path(name, records.NAME).is_file()}
        folders |= {folder.resolve() for root in roots for folder in records.folders_under(root)}
        self._conn.execute(_RUNS.delete().where(self._here))
        problems = []
        for folder in sorted(folders):
            try:
                self.add(read(folder))
            except InputError as error:
                problems.append(str(error))
        return problems

    def find(self, wanted: Wanted, limit: int | None = None) -> list[dict[str, Any]]:
        """Newest first."""
        rows = (row | {"tags": result.tags if result else {}} for row, result in self._rows(wanted))
        return list(islice((row for row in rows if wanted.is_among(row["tags"])), limit))

    def results(self, wanted: Wanted, read: Callable[[Path], Run]) -> tuple[list[Result], int]:
        """Of the complete runs, oldest first; and for how many there is none.

        Where an older rowhop wrote the row, the result is read from the run's folder.
        """
        results, lacking = dict[str, Result](), 0
        for row, kept in self._rows(replace(wanted, equal={**wanted.equal, "status": "complete"})):
            if not (result := kept or _from_its_folder(row, read)):
                lacking += 1
            elif wanted.is_among(result.tags):
                results[result.run_id] = result  # A copy of a folder is no repeat.
        return list(reversed(results.values())), lacking

    def _rows(self, wanted: Wanted) -> Iterator[tuple[dict[str, Any], Result | None]]:
        query = sa.select(*self._columns)
        query = query.where(*(_RUNS.c[name] == value for name, value in wanted.equal.items()))
        if wanted.label is not None:
            query = query.where(_RUNS.c.label.icontains(wanted.label, autoescape=True))
        if wanted.since:
            query = query.where(_RUNS.c.started_at >= wanted.since)
        query = query.order_by(_RUNS.c.started_at.desc(), _RUNS.c.run_id.desc())
        for row in map(dict, self._conn.execute(query).mappings().all()):
            kept = row.pop(_RESULT.name, None)
            yield row, Result.model_validate(json.loads(kept)) if kept else None


def _from_its_folder(row: Mapping[str, Any], read: Callable[[Path], Run]) -> Result | None:
    with suppress(InputError, OSError):
        if (run := read(Path(row["folder"]))).run_id == row["run_id"]:
            return Result.of(run)
    return None


@contextmanager
def opened(url: str | None) -> Iterator[Index]:
    """One transaction on the named index, that of ROWHOP_INDEX, or else the one in the home."""
    url = url or os.environ.get("ROWHOP_INDEX", "")
    address = _address(url)
    shared = address.get_backend_name() == "postgresql"
    patience = {"connect_timeout": 10} if shared else {"timeout": 30}
    engine = sa.create_engine(address, connect_args=patience, poolclass=sa.NullPool)
    try:
        with engine.begin() as conn:
            # Two first runs may end at the same moment.
            conn.exec_driver_sql(
                f"SELECT pg_advisory_xact_lock({_CREATION_LOCK})" if shared else "BEGIN IMMEDIATE"
            )
            _prepare(conn)
            yield Index(conn, has_results=_add_results(conn))
    except sa.exc.DBAPIError as error:
        name = f"database {address.database}" if shared else address.database
        remedy = "Check the URL." if shared else "Delete it, then run `rowhop runs --rebuild DIR`."
        cause = " ".join(str(error.orig).split())
        cause = urls.safe_cause(f"{name}: {cause}", url, addresses.INDEX_CUTS_AT)
        raise ServerError(f"The index of runs cannot be used: {cause}. {remedy}") from None
    finally:
        engine.dispose()


def locate(name: str | None, url: str | None) -> Path:
    """The folder of a run, given by its folder or its id; or that of the latest."""
    if name is not None:
        given = Path(name).parent if Path(name).name == records.NAME else Path(name)
        for folder in (given, "results" / given):
            if folder.is_dir():
                return folder
    with opened(url) as index:
        wanted = {"machine": socket.gethostname()} if name is None else {"run_id": name}
        rows = index.find(Wanted(wanted))
    for row in rows:
        path = Path(row["folder"], records.NAME)
        if path.is_file() and stored.read_json(path).get("run_id") == row["run_id"]:
            return Path(row["folder"])
    if name is None:
        raise InputError("There is no run yet. Make one, or name a run's folder.")
    if rows:
        raise InputError(
            f"Run {name} was in {rows[0]['folder']} on {rows[0]['machine']}. Name its folder."
        )
    raise InputError(f"{name} is neither a run's folder nor its id. `rowhop runs` lists the ids.")


def remember(run: Run, url: str | None) -> str | None:
    """Add a run; return a warning if that failed, which must not cost the run."""
    try:
        with opened(url) as index:
            index.add(run)
    except (RowhopError, OSError) as error:
        return f"The run is not in the index. {error}"
    return None


def _address(url: str | None) -> sa.URL:
    if not url:
        home().mkdir(parents=True, exist_ok=True)
        return sa.URL.create("sqlite", database=str(home() / "runs.sqlite"))
    addresses.check_index(url)
    try:
        address = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        address = None
    # An unescaped password would end up in the host's name, which errors quote.
    if address and "@" not in f"{address.host}{address.database}":
        if address.get_backend_name() in ("postgresql", "postgres"):
            return address.set(drivername="postgresql+psycopg")
        if address.drivername == "sqlite" and address.database:
            return address
    raise InputError(
        "The index (--index or ROWHOP_INDEX) is not shown, as it may hold a password, but it is "
        "neither sqlite:///PATH nor postgresql://user@host/dbname with special characters encoded."
    )


def _prepare(conn: sa.Connection) -> None:
    tables = sa.inspect(conn)
    if tables.has_table(_FORMAT.name):
        version = conn.scalar(sa.select(_FORMAT.c.format_version))
        if version != FORMAT_VERSION:
            raise ServerError(f"The index of runs has format {version}. Upgrade rowhop.")
    elif tables.has_table(_RUNS.name):
        raise ServerError(
            f"There is a table {_RUNS.name} that rowhop did not create. Use another --index."
        )
    else:
        _TABLES.create_all(conn)
        conn.execute(_FORMAT.insert().values(format_version=FORMAT_VERSION))


def _add_results(conn: sa.Connection) -> bool:
    """Whether the table has that column now. Only its owner can add it to an older one."""
    if any(column["name"] == _RESULT.name for column in sa.inspect(conn).get_columns(_RUNS.name)):
        return True
    with suppress(sa.exc.ProgrammingError), conn.begin_nested():
        conn.exec_driver_sql(f"ALTER TABLE {_RUNS.name} ADD COLUMN {_RESULT.name} text")
        return True
    return False
