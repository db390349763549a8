"""Checksums of a schema's routines and indexes, so that a result can say whose SQL it measured."""

import hashlib

from rowhop_core.database import Connection
from rowhop_loader.manifest import Manifest
from rowhop_loader.schema import routine_sources


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def take(conn: Connection, schema: str) -> dict[str, str]:
    rows = conn.execute(
        """
        SELECT 'routine ' || proname,
            md5(string_agg(concat(prosrc, proconfig), '' ORDER BY prosrc COLLATE "C"))
        FROM pg_proc WHERE pronamespace = to_regnamespace(%(schema)s) GROUP BY proname
        UNION ALL
        SELECT 'index ' || c.relname, md5(concat(i.indkey, i.indisunique, i.indpred IS NULL))
        FROM pg_index AS i JOIN pg_class AS c ON c.oid = i.indexrelid
        WHERE c.relnamespace = to_regnamespace(%(schema)s) AND NOT c.relispartition
        """,
        {"schema": schema},
    )
    return dict(rows.fetchall())


def shipped(schema: str) -> str:
    """A checksum of the routines that this release would install."""
    return checksum("".join(routine_sources(schema)))


def warnings(conn: Connection, schema: str, loaded: Manifest) -> list[str]:
    messages = []
    if changed := {name for name, _ in take(conn, schema).items() ^ loaded.definitions.items()}:
        messages.append(
            "The SQL is not the kit's own. Added, changed or dropped since the load: "
            f"{', '.join(sorted(changed))}."
        )
    if loaded.routines != shipped(schema):
        messages.append(
            "The routines are those of the rowhop release that made the load. "
            "Load again with --replace to measure this release's."
        )
    return messages
