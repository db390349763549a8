"""Whether the requests go straight to the tables or through the routines, and with what SQL."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rowhop.engine.contract import Arguments, Statement
from rowhop.suites.linkbench.options import Calls
from rowhop.suites.linkbench.workload.statements import STATEMENTS
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError
from rowhop_core.session_setup import SessionSetup
from rowhop_loader import definitions
from rowhop_loader.linkbench.adapting import MOST_PLANNED_PARTITIONS
from rowhop_loader.linkbench.hashing import partition_of
from rowhop_loader.linkbench.key_use import KEY_COLUMNS
from rowhop_loader.linkbench.load import SCHEMA, TABLES
from rowhop_loader.manifest import Manifest
from rowhop_loader.partitions import leaves
from rowhop_loader.schema import render

# What the routines set for themselves at each call.
_SETTINGS = {"plan_cache_mode": "force_generic_plan", "enable_seqscan": "off", "enable_sort": "off"}
_SAMPLED_IDS = np.arange(100) ** 6
# The lowest bit of tgtype marks a trigger for each row, which partitions inherit.
_GUARDED = """
SELECT relname FROM pg_class AS c
WHERE relnamespace = to_regnamespace(%s) AND relkind = 'p' AND (
    relrowsecurity OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid)
    OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 1 = 0))
"""


@dataclass(frozen=True)
class Way:
    name: Calls
    statements: Mapping[str, Statement]
    setup: SessionSetup = field(default_factory=SessionSetup)
    warnings: tuple[str, ...] = ()

    def statement_for(self, operation: str, arguments: Arguments) -> Statement:
        """What a run sends for this call."""
        statement = self.statements[operation]
        if not statement.forms:
            return statement
        [form] = partition_of(np.array([arguments[0]]), len(statement.forms)).tolist()
        return statement.forms[int(form)]


def choose(
    conn: Connection,
    loaded: Manifest,
    wanted: Calls | None,
    *,
    has_queries: bool,
    prepared: bool = True,
) -> Way:
    """Direct statements, unless the user or the data asks for the routines.

    `prepared` says whether the clients' route keeps prepared statements.
    """
    if wanted == "routines":
        return Way("routines", STATEMENTS)
    obstacle = "--queries replaces routines" if has_queries else _obstacle(conn, loaded)
    if not (obstacle or prepared):
        obstacle = "the pooler keeps no prepared statements"
    if not obstacle:
        return direct(loaded.source["partitions"])
    if wanted:
        raise InputError(f"--calls direct is not possible here: {obstacle}. Leave it out.")
    warning = (
        f"The requests go through the routines, since {obstacle}. Compare this run with one that "
        "has --calls routines."
    )
    return Way("routines", STATEMENTS, warnings=(warning,))


def needs_routines(load: Mapping[str, object]) -> bool:
    """Whether the keys of a load already show that its runs cannot send direct statements."""
    partitions, layout = str(load.get("partitions")), load.get("layout")
    too_many = partitions.isdecimal() and int(partitions) > MOST_PLANNED_PARTITIONS
    return layout == "citus" or (too_many and layout != "plain")


def direct(partitions: int | None) -> Way:
    def on_each_partition(routine: Statement) -> Statement:
        keyed = partitions and routine.operation != "ADD_NODE"
        parts = [f"_h{number}" for number in range(partitions or 0)] if keyed else [""]
        texts = (render("linkbench/direct", routine.operation.lower(), part) for part in parts)
        forms = [replace(routine, sql=text.strip(), form=n) for n, text in enumerate(texts)]
        return replace(forms[0], forms=tuple(forms)) if keyed else forms[0]

    statements = {name: on_each_partition(routine) for name, routine in STATEMENTS.items()}
    return Way("direct", statements, SessionSetup(_SETTINGS))


def _obstacle(conn: Connection, loaded: Manifest) -> str | None:
    partitions, now = loaded.source["partitions"], definitions.take(conn, SCHEMA)
    if loaded.layout == "citus":
        return "Citus sends only a routine whole to its shard"
    if (partitions or 0) > MOST_PLANNED_PARTITIONS:
        return f"there are over {MOST_PLANNED_PARTITIONS} partitions to prepare statements for"
    for name, checksum in loaded.definitions.items():
        if name.startswith("routine ") and now.get(name) != checksum:
            return f"{name} has been changed"
    if partitions and not _partitioned_as_loaded(conn, partitions):
        return "the tables are not partitioned as the load left them"
    if table := database.scalar(conn, _GUARDED, SCHEMA):
        return f"{table} has a policy, rule or trigger that its partitions do not have"
    return None


def _partitioned_as_loaded(conn: Connection, partitions: int) -> bool:
    """A read of the wrong partition would be quick, and find nothing."""
    bounds = {leaf.name: leaf.condition.partition(", ")[2] for leaf in leaves(conn, SCHEMA, TABLES)}
    expected = {
        f"{table}_h{number}": f"{partitions}, {number}, {column})"
        for table, column in KEY_COLUMNS.items()
        for number in range(partitions)
    }
    query = (
        "SELECT bool_and(satisfies_hash_partition(%s::regclass, %s, part, id))"
        " FROM unnest(%s::bigint[], %s::integer[]) AS sample (id, part)"
    )
    sample = _SAMPLED_IDS.tolist(), partition_of(_SAMPLED_IDS, partitions).tolist()
    return bounds == expected and all(
        database.scalar(conn, query, f"{SCHEMA}.{table}", partitions, *sample) for table in TABLES
    )
