"""The kit's own implementation: tables with derived data, and a routine for each operation."""

from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from psycopg.rows import class_row

from rowhop.engine.contract import Statement
from rowhop.suites.snb.implementation import Implementation, Named
from rowhop.suites.snb.landmarks import Around, Backdrop, Landmarks
from rowhop.suites.snb.operations import INSERTS, OPERATIONS, Entity
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.progress import Progress
from rowhop_loader import consistency, manifest, upkeep
from rowhop_loader.manifest import Loaded
from rowhop_loader.snb import load as loading
from rowhop_loader.snb import reset, tables

T = TypeVar("T")

_SUBSETS = {
    "post": "SELECT id, created_at FROM {}.message WHERE parent_id IS NULL",
    "comment": "SELECT id, created_at FROM {}.message WHERE parent_id IS NOT NULL",
    "country": "SELECT name FROM {}.place WHERE type = 'country'",
    "first_name": "SELECT first_name AS name FROM {}.person",
}


class Tuned(Implementation):
    name = "tuned"
    description = (
        "The default: partitioned, clustered tables with derived data, and tuned routines."
    )

    def __init__(self, schema: str = tables.SCHEMA) -> None:
        self.schema, self.freshness = schema, reset.freshness(schema)

    def load(self, dsn: str, request: loading.LoadRequest, files: loading.Opened) -> Loaded:
        return loading.load(dsn, request, files, self.schema)

    @cached_property
    def statements(self) -> dict[str, Statement]:
        # Each routine's file has its name, such as ic1_friends_by_name.sql.
        stems = [p.stem for folder in self.sql_folders().values() for p in folder.glob("*.sql")]
        routines = {stem.partition("_")[0].upper(): stem for stem in stems}
        statements = {}
        for name, operation in OPERATIONS.items():
            verb = "CALL" if operation.category == INSERTS else "SELECT * FROM"
            places = ", ".join(f"${n + 1}" for n in range(len(operation.arguments)))
            statements[name] = operation.statement(
                f"{verb} {self.schema}.{routines[name]}({places})"
            )
        return statements

    def warnings(self, conn: Connection) -> list[str]:
        unvacuumed = upkeep.vacuum_warnings(conn, self.schema, tables.ALL)
        return [*unvacuumed, *reset.order_warnings(conn, self.schema)]

    def rows_of(self, kind: Entity | Named) -> str:
        if kind in _SUBSETS:
            return f"({_SUBSETS[kind].format(self.schema)}) AS {kind}"
        return f"{self.schema}.{kind}"

    def landmarks(self, conn: Connection) -> Landmarks:
        def one(kind: type[T], macro: str, person: int) -> T:
            with conn.configured(), conn.cursor(row_factory=class_row(kind)) as cursor:
                [row] = cursor.execute(tables.sql("landmarks", macro, self.schema), {"id": person})
                return row

        rows = conn.execute(tables.sql("landmarks", "persons", self.schema))
        persons = list(dict.fromkeys(person for (person,) in rows))
        starts = [one(Around, "around", person) for person in persons]
        return Landmarks(starts, one(Backdrop, "backdrop", persons[0]))

    def check_consistency(self, dsn: str, progress: Progress) -> list[consistency.Finding]:
        with database.connect(dsn) as conn:
            loaded = manifest.require(conn, self.schema).fingerprint
        return consistency.check(dsn, self.schema, progress, "friend_list" in loaded)

    def look_up_insert(self, operation: str) -> str:
        types = self.statements[operation].parameter_types
        return tables.sql("written", "look_up", operation, types)

    def sql_folders(self) -> dict[str, Path]:
        root = Path(str(files("rowhop_loader") / "sql"))
        return {kind: root / kind / "snb" for kind in ("schema", "queries", "procedures")}
