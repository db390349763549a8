"""What the SNB driver needs of a design of tables and SQL. It knows the data in no other way."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Protocol, TypeAlias

import psycopg

from rowhop.engine.contract import Statement
from rowhop.suites.snb.operations import Entity
from rowhop.suites.snb.results import FolderUsed
from rowhop_core.database import Connection
from rowhop_core.progress import Progress
from rowhop_core.session_setup import SessionSetup
from rowhop_loader import manifest
from rowhop_loader.consistency import Finding
from rowhop_loader.manifest import Loaded, Manifest
from rowhop_loader.snb.freshness import Freshness
from rowhop_loader.snb.load import LoadRequest, Opened

Named: TypeAlias = Literal["country", "first_name", "tag", "tag_class"]


class Implementation(Protocol):
    """Every `conn` that its methods get holds the lock on `schema`, unless it only reads."""

    name: str
    description: str
    schema: str
    """Holds its manifest and its routines. An audit discloses the indexes and comments there."""
    freshness: Freshness
    """Resets it, and knows who has written to it. Call `ready` first."""
    flags: str = ""
    """What must follow a command to choose it."""
    lacks: Mapping[str, str] = {}
    """For each operation that it does not have, the reason."""

    @property
    def statements(self) -> Mapping[str, Statement]:
        """By the name of the operation. `Operation.statement` makes one."""

    @property
    def setup(self) -> SessionSetup:
        """What its statements need of a connection."""
        return SessionSetup()

    @property
    def folder_used(self) -> FolderUsed | None:
        return None

    @property
    def texts(self) -> Mapping[str, str]:
        """The files that a run keeps a copy of."""
        return {}

    @property
    def own_checksums(self) -> Mapping[str, str]:
        """For each operation that needs validating, a checksum of what its answers rest on."""
        return {}

    def load(self, dsn: str, request: LoadRequest, files: Opened) -> Loaded:
        """Fill its tables from Datagen's files, and save a manifest."""

    def ready(self, conn: Connection) -> Manifest:
        """Refuse unless it is loaded, and make its statements work, on `conn` too."""
        return manifest.require(conn, self.schema, f"rowhop snb load{self.flags}")

    def set_up(self, conn: Connection) -> None:
        """Give a connection its `setup`."""
        conn.set_up(self.setup)

    def warnings(self, conn: Connection) -> list[str]:
        """What would make figures from its fresh data mislead."""

    def rows_of(self, kind: Entity | Named) -> str:
        """SQL to follow FROM. An `Entity` has the columns id and created_at, the others name."""

    def place_of_error(self, operation: str, error: psycopg.Error) -> str | None:
        """The file and line at which a call failed."""
        return None

    def check_consistency(self, dsn: str, progress: Progress) -> list[Finding]:
        """Recompute its derived data, and follow its references."""

    def look_up_insert(self, operation: str) -> str:
        """A query of the insert's parameters: no row if it is absent, else whether it is whole."""

    def sql_folders(self) -> Mapping[str, Path]:
        """All its SQL, by the name that each folder or file gets in an audit's bundle."""
