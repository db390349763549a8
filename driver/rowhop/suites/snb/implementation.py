"""What the SNB driver needs of a design of tables and SQL. It knows the data in no other way."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Protocol, TypeAlias

from rowhop.engine.contract import Statement
from rowhop.suites.snb.operations import Entity
from rowhop_core.database import Connection
from rowhop_core.progress import Progress, Steps
from rowhop_loader.consistency import Finding
from rowhop_loader.manifest import Loaded, Manifest
from rowhop_loader.snb.load import LoadRequest, Opened

Named: TypeAlias = Literal["country", "first_name", "tag", "tag_class"]


class Implementation(Protocol):
    """Every `conn` that its methods get holds the lock on `schema`, unless it only reads."""

    schema: str
    """Holds its manifest and its routines. An audit discloses the indexes and comments there."""

    @property
    def statements(self) -> Mapping[str, Statement]:
        """By the name of the operation. `Operation.statement` makes one."""

    def load(self, dsn: str, request: LoadRequest, files: Opened) -> Loaded:
        """Fill its tables from Datagen's files, and save a manifest."""

    def ensure_fresh(self, conn: Connection, dsn: str, progress: Progress) -> Manifest:
        """Undo the kit's own writes; refuse data that anybody else has written to."""

    def reset(self, conn: Connection, dsn: str, steps: Steps) -> dict[str, int]:
        """Remove every row added since the load; return their number for each table."""

    def before_writing(self, conn: Connection) -> None:
        """Record that the writes which follow are the kit's own."""

    def after_writing(
        self, conn: Connection, dsn: str, progress: Progress, *, hurry: bool = False
    ) -> None:
        """Record how the kit left the data, if that is possible. It must not raise."""

    def warnings(self, conn: Connection) -> list[str]:
        """Why its fresh data would be slower to read than it need be."""

    def rows_of(self, kind: Entity | Named) -> str:
        """SQL to follow FROM. An `Entity` has the columns id and created_at, the others name."""

    def check_consistency(self, dsn: str, progress: Progress) -> list[Finding]:
        """Recompute its derived data, and follow its references."""

    def look_up_insert(self, operation: str) -> str:
        """A query of the insert's parameters: no row if it is absent, else whether it is whole."""

    def sql_folders(self) -> Mapping[str, Path]:
        """All its SQL, by the name that each folder gets in an audit's bundle."""
