"""Lets a command call the requests, writes too, and leaves the graph as it was."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rowhop.engine.contract import Arguments, Statement
from rowhop.runner import own_queries
from rowhop.runner.own_queries import OwnQueries
from rowhop.suites.linkbench import calling, own_sql
from rowhop.suites.linkbench.options import Calls
from rowhop.suites.linkbench.workload.statements import STATEMENTS
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import ServerError
from rowhop_loader import bulk, manifest, upkeep
from rowhop_loader.linkbench.load import SCHEMA, TABLES
from rowhop_loader.manifest import Manifest


@dataclass(frozen=True)
class Rehearsal:
    conn: Connection
    dsn: str = field(repr=False)
    loaded: Manifest
    own: OwnQueries
    way: calling.Way

    def sql(self, operation: str, arguments: Arguments) -> str:
        """What a run would send."""
        return self.own.sql.get(operation) or self.way.statement_for(operation, arguments).sql

    def routine_sql(self, longer: Statement) -> str | None:
        """The same for a call with optional arguments. None if the user's SQL takes no such."""
        usual, name = STATEMENTS[longer.operation], longer.operation.lower()
        text = self.own.sql.get(usual.operation, usual.sql)
        called = re.search(rf"(\w+)\.{name}\(", text)
        if not called or text != usual.sql.replace(SCHEMA, called[1]):
            return None
        takes_them = database.scalar(
            self.conn,
            "SELECT 1 FROM pg_proc"
            " WHERE pronamespace = %s::regnamespace AND proname = %s AND pronargs >= %s",
            *(called[1], name, len(longer.parameter_types)),
        )
        return longer.sql.replace(SCHEMA, called[1]) if takes_them else None

    @contextmanager
    def rolled_back(self) -> Iterator[None]:
        """Undoes all that the block writes, and takes back the node ids that it draws."""
        conn = self.conn
        with conn.transaction(force_rollback=True):
            # Once altered, a sequence is a copy of this transaction's own, which a rollback drops.
            name = database.scalar(
                conn, "SELECT pg_get_serial_sequence('linkbench.nodetable', 'id')"
            )
            conn.execute(f"ALTER SEQUENCE {name} INCREMENT BY 1")
            yield
        if not self.loaded.kit_wrote:
            # Even a write that is rolled back slows the reads of its page, until a vacuum.
            with bulk.open_pool(self.dsn, SCHEMA, jobs=1) as pool:
                upkeep.vacuum(conn, pool, SCHEMA, TABLES)


@contextmanager
def started(dsn: str, queries: Path | None, calls: Calls | None = None) -> Iterator[Rehearsal]:
    """Takes the lock, and installs any SQL of the user's as a run does."""
    with database.exclusive(dsn, SCHEMA) as conn:
        loaded = manifest.require(conn, SCHEMA)
        if loaded.resetting:
            raise ServerError("A reset was interrupted. Finish it with `rowhop linkbench reset`.")
        if loaded.layout == "citus":
            raise ServerError(
                "This command does not work on Citus, where the node ids that it draws could not "
                "be taken back. Try the same SQL in another database, on a small load with "
                "--layout plain."
            )
        way = calling.choose(conn, loaded, calls, has_queries=bool(queries))
        statements = list(STATEMENTS.values())
        with own_queries.installed(conn, dsn, SCHEMA, queries, statements, own_sql.fit) as own:
            yield Rehearsal(conn, dsn, loaded, own, way)
