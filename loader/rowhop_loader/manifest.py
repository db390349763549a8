"""The database's own record of what was loaded, kept in `<schema>.manifest`."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar

from psycopg.errors import ObjectNotInPrerequisiteState
from psycopg.types.json import Jsonb

from rowhop_core.database import Connection, scalar
from rowhop_core.errors import ServerError
from rowhop_loader import replication

T = TypeVar("T")

FORMAT_VERSION = 1

Layout: TypeAlias = Literal["partitioned", "plain", "citus"]
Fingerprint: TypeAlias = dict[str, str]
"""For each table, its row count and a checksum of its rows."""
WriteCounts: TypeAlias = dict[str, tuple[str, int, int, int]]
"""For each table, the rows inserted, updated and deleted, as the server counts them. They follow a
checksum that changes with the table's files and columns, and whenever the counting starts anew."""

Facts: TypeAlias = dict[str, Any]
"""JSON from the database, whose keys belong to the data set."""

_COMMENT = "What rowhop loaded into this schema."


@dataclass(frozen=True)
class Manifest:
    """A new field goes last and has a default, so that older databases and programs work."""

    layout: Layout
    loaded_at: str
    source: Facts
    """Where the data came from."""
    rows: dict[str, int]
    steps: dict[str, float]
    fingerprint: Fingerprint
    index_bytes: dict[str, int]
    objects: dict[str, list[str]] = field(default_factory=dict)
    """The tables and routines that the kit created, which are all that it may drop."""
    definitions: dict[str, str] = field(default_factory=dict)
    routines: str = ""
    """Checksums of each routine and index as created, and of the release's routine files."""
    warnings: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    """The tables that a reset could not restore."""
    kit_wrote: bool = False
    """Set before the kit's first write, and cleared when a reset is complete."""
    left_by_kit: Fingerprint | None = None
    """The data as the kit's last writer left it; None if that command did not get so far."""
    recipe: Facts = field(default_factory=dict)
    """For generated data, all that is needed to generate it again."""
    runs: int = 0
    requests: int = 0
    """For data that runs do not reset: the runs since the load, and their requests."""
    resetting: bool = False
    """Set while a reset has the tables half filled."""
    format_version: int = FORMAT_VERSION
    validated: list[str] = field(default_factory=list)
    """Each operation of a user's that has passed a validation, with the checksum of its SQL."""
    added_by_kit: Fingerprint | None = None
    """In place of `left_by_kit`, where the added rows can be read alone: their checksums."""
    write_counts: WriteCounts = field(default_factory=dict)
    """As they were when each table was last known to be as loaded."""


@dataclass(frozen=True)
class Loaded:
    manifest: Manifest
    seconds: float


def create(conn: Connection, schema: str, manifest: Manifest) -> None:
    conn.execute(
        f"CREATE TABLE {schema}.manifest (document jsonb NOT NULL);"
        f" COMMENT ON TABLE {schema}.manifest IS '{_COMMENT}'"
    )
    conn.execute(f"INSERT INTO {schema}.manifest VALUES (%s)", [Jsonb(asdict(manifest))])
    replication.identify_rows(conn, schema)


def save(conn: Connection, schema: str, manifest: Manifest) -> None:
    update, document = f"UPDATE {schema}.manifest SET document = %s", [Jsonb(asdict(manifest))]
    try:
        with conn.transaction():
            conn.execute(update, document)
    except ObjectNotInPrerequisiteState:  # The first release loaded it, and it is published.
        replication.identify_rows(conn, schema)
        conn.execute(update, document)
    replication.mend(conn, schema, list(manifest.fingerprint))


def find(conn: Connection, schema: str) -> Manifest | None:
    """The manifest, or None if the kit has loaded nothing there."""
    comment = "SELECT obj_description(to_regclass(%s), 'pg_class')"
    if scalar(conn, comment, f"{schema}.manifest") != _COMMENT:
        return None
    document = scalar(conn, f"SELECT document FROM {schema}.manifest")
    if document is None:
        return None
    version = document.get("format_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ServerError(
            f"Schema {schema} was loaded by a newer rowhop (format {version}; "
            f"this one reads up to {FORMAT_VERSION}). Upgrade rowhop."
        )
    return validated(Manifest, document, schema)


def validated(kind: type[T], document: object, schema: str, *within: str) -> T:
    """The manifest, or the part of it under these keys, as a dataclass. Skips unknown fields."""
    from pydantic import TypeAdapter, ValidationError  # Worker processes must not import it.

    try:
        return TypeAdapter(kind).validate_python(document)
    except ValidationError as invalid:
        [first, *_] = invalid.errors()
        place = ".".join(map(str, [*within, *first["loc"]])) or "the document"
        raise ServerError(
            f"Table {schema}.manifest is damaged ({place}: {first['msg']}). Restore it from a "
            f"backup, or drop schema {schema} and load again."
        ) from None


def every(conn: Connection) -> dict[str, Manifest]:
    """The manifests of the database that this role may read, by their schemas."""
    query = (
        "SELECT relnamespace::regnamespace::text FROM pg_class WHERE relname = 'manifest'"
        " AND has_schema_privilege(relnamespace, 'USAGE')"
        " AND has_table_privilege(oid, 'SELECT') ORDER BY 1"
    )
    return {schema: loaded for (schema,) in conn.execute(query) if (loaded := find(conn, schema))}


def require(conn: Connection, schema: str, load_command: str = "") -> Manifest:
    manifest = find(conn, schema)
    if manifest is None:
        raise ServerError(
            f"No {schema} data is loaded in database {conn.info.dbname}. "
            f"Load some first with `{load_command or f'rowhop {schema} load'}`."
        )
    return manifest
