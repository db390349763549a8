"""Serves the driver from a folder of SQL."""

import shlex
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import psycopg

from rowhop.engine.contract import Statement
from rowhop.runner import calls
from rowhop.suites.snb.folder import operations
from rowhop.suites.snb.folder.files import SETTINGS_FILE, Folder
from rowhop.suites.snb.implementation import Implementation, Named
from rowhop.suites.snb.operations import INSERTS, Entity
from rowhop.suites.snb.results import FolderUsed
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError
from rowhop_core.progress import Progress, Steps
from rowhop_core.session_setup import SessionSetup
from rowhop_loader import fingerprint, manifest, upkeep
from rowhop_loader.bulk import ConnectionPool
from rowhop_loader.consistency import Finding
from rowhop_loader.definitions import checksum
from rowhop_loader.manifest import Loaded, Manifest
from rowhop_loader.snb import scripted
from rowhop_loader.snb.freshness import Freshness, Undone
from rowhop_loader.snb.load import LoadRequest, Opened
from rowhop_loader.sql_files import SqlFile

_KINDS = {"message": "'post', 'comment'"}
_NAMES = ("country", "first_name", "tag", "tag_class")


class FromFolder(Implementation):
    def __init__(self, folder: Folder, given: str, *, shipped: bool) -> None:
        self._folder, self._shipped = folder, shipped
        self.name, self.schema, self.lacks = folder.name, folder.schema, folder.lacks
        self.description = folder.declared.description
        self.flags = f" --implementation {shlex.quote(given)}"
        self._found_by = given if shipped else str(folder.path.resolve())
        failure = (
            f"After {folder.path / 'reset.sql'}, the rows of {{tables}} are not those of the load. "
            "Either it does not undo all that the inserts do, or somebody changed loaded rows."
        )
        self.freshness = Freshness(self.schema, self._undo, self.flags, failure)

    @cached_property
    def setup(self) -> SessionSetup:
        declared = self._folder.declared
        settings = {name.lower(): str(value) for name, value in declared.settings.items()}
        settings["search_path"] = f"{self.schema}, {settings.get('search_path') or 'public'}"
        first = SqlFile(Path(), declared.on_connect.replace("@schema@", self.schema)).parts
        return SessionSetup(settings, first[0].text if first else "")

    @cached_property
    def statements(self) -> dict[str, Statement]:
        return operations.statements(self._folder)

    @cached_property
    def folder_used(self) -> FolderUsed:
        declared = self._folder.declared
        return FolderUsed(
            path=None if self._shipped else self._found_by,
            checksums=self._folder.checksums,
            extensions=declared.extensions,
            lacks=self._folder.lacks,
            notes=declared.notes,
        )

    @property
    def texts(self) -> dict[str, str]:
        return self._folder.texts

    @cached_property
    def own_checksums(self) -> dict[str, str]:
        if self._shipped:  # The kit's own tests validate it.
            return {}
        folder = self._folder
        # Any call may reach any routine, and every answer depends on the load and the settings.
        common = "".join(file.text for file in [*folder.load, *folder.routines])
        common += repr(self.setup)
        return {name: checksum(common + file.text) for name, file in folder.operations.items()}

    def load(self, dsn: str, request: LoadRequest, files: Opened) -> Loaded:
        folder = self._folder

        def finish(conn: Connection) -> None:
            operations.install(conn, folder)
            with conn.transaction(force_rollback=True):  # An error would otherwise follow a run.
                for part in folder.parts_of("reset.sql"):
                    part.execute(conn)

        scripts = scripted.Scripts(
            self.schema,
            folder.declared.extensions,
            self.setup,
            folder.path / SETTINGS_FILE,
            folder.load,
            folder.parts_of("drop.sql"),
            {"implementation": self._found_by, "load_files": self._load_checksums},
            finish,
        )
        return scripted.load_by(scripts, dsn, request, files)

    def ready(self, conn: Connection) -> Manifest:
        loaded = super().ready(conn)
        differing = loaded.source.get("load_files", {}).items() ^ self._load_checksums.items()
        if differing:
            changed: str | None = min(differing)[0]
        else:
            installed = {name for (name,) in conn.execute("SELECT extname FROM pg_extension")}
            changed = SETTINGS_FILE if set(self._folder.declared.extensions) - installed else None
        if changed:
            raise InputError(
                f"The tables in schema {self.schema} were not made by {self._folder.path} as it "
                f"is now: {changed} differs. Load again with `rowhop snb load "
                f"{shlex.quote(loaded.source['path'])} --replace{self.flags}`."
            )
        self.set_up(conn)
        with conn.transaction():
            return operations.install(conn, self._folder)

    def set_up(self, conn: Connection) -> None:
        with scripted.blaming(self._folder.path / SETTINGS_FILE):
            super().set_up(conn)
            conn.execute("SELECT")  # Behind a pooler, they come with each statement.

    def warnings(self, conn: Connection) -> list[str]:
        tables = list(manifest.require(conn, self.schema).fingerprint)
        unlogged = [
            f"Table {name} is unlogged, so its writes skip the WAL and would not survive a crash."
            for name in upkeep.unlogged_tables(conn, self.schema)
        ]
        return [*upkeep.vacuum_warnings(conn, self.schema, tables), *unlogged]

    def rows_of(self, kind: Entity | Named) -> str:
        table, kinds = "rowhop_names" if kind in _NAMES else "rowhop_ids", _KINDS.get(kind)
        return f"(SELECT * FROM {self.schema}.{table} WHERE kind IN ({kinds or repr(kind)})) AS t"

    def place_of_error(self, operation: str, error: psycopg.Error) -> str | None:
        return operations.place_of(self._folder, operation, error)

    def check_consistency(self, dsn: str, progress: Progress) -> list[Finding]:
        parts, findings = self._folder.parts_of("consistency.sql"), []
        if not parts:
            progress.note(f"{self._folder.path} has no consistency.sql, so it is not checked.")
        with Steps(progress).timed("check"), database.connect(dsn) as conn:
            self.set_up(conn)
            conn.read_only = True
            for part in parts:
                with conn.transaction():
                    rows = part.execute(conn)
                if not rows or any(len(row) < 2 or type(row[1]) is not int for row in rows):
                    raise part.refusal("return the check's name and its number of violations.")
                example = f"the query in {part.path}, line {part.line}"
                findings += [
                    Finding(f"{self.schema}.{name}", count, example if count else None)
                    for name, count, *_ in rows
                ]
        return findings

    def look_up_insert(self, operation: str) -> str:
        inserts = [name for name, one in self.statements.items() if one.category == INSERTS]
        queries = self._folder.parts_of("written.sql")
        if len(queries) != len(inserts):
            raise InputError(
                f"The crash test needs {self._folder.path / 'written.sql'} with a query for each "
                f"of {', '.join(inserts)}, and it has {len(queries)}. See the textbook's."
            )
        return calls.with_casts(
            replace(self.statements[operation], sql=queries[inserts.index(operation)].text)
        )

    def sql_folders(self) -> dict[str, Path]:
        return {f"{self.name}/{name}": self._folder.path / name for name in self.texts}

    @property
    def _load_checksums(self) -> dict[str, str]:
        return {n: one for n, one in self._folder.checksums.items() if n.startswith("load/")}

    def _undo(self, conn: Connection, pool: ConnectionPool, steps: Steps, _: bool) -> Undone:
        loaded = manifest.require(conn, self.schema).fingerprint
        with steps.timed("delete"):
            counts = fingerprint.row_counts(pool, self.schema, list(loaded))
            with conn.transaction():
                for part in self._folder.parts_of("reset.sql"):
                    part.execute(conn)
        return Undone({t: counts[t] - fingerprint.row_count(loaded[t]) for t in loaded})
