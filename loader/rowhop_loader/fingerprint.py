"""A checksum of table contents, which shows a write whoever made it and however."""

from collections import Counter
from collections.abc import Mapping

import psycopg

from rowhop_core.database import Connection, quoted
from rowhop_loader.bulk import ConnectionPool
from rowhop_loader.manifest import Fingerprint
from rowhop_loader.partitions import Leaf, leaves

# Any other type is wrapped in an array. Hashing whole rows as records takes three times as long.
_HASHES = {
    "bigint": "hashint8extended({}, {})",
    "integer": "hashint4extended({}, {})",
    "smallint": "hashint2extended({}, {})",
    "boolean": "hashint4extended({}::integer, {})",
    "text": "hashtextextended({}, {})",
}


def take(
    pool: ConnectionPool, schema: str, tables: list[str], where: Mapping[str, str] = {}
) -> Fingerprint:
    """Read every row, or those that meet a table's condition in `where`.

    The result depends on neither their order nor the partitioning.
    """

    def plan(conn: Connection) -> tuple[list[Leaf], dict[str, str]]:
        return leaves(conn, schema, tables), {t: _row_hash(conn, quoted(schema, t)) for t in tables}

    [(parts, hashes)] = pool.run([plan])
    results = pool.execute(
        f"SELECT count(*), coalesce(sum({hashes[part.table]}), 0)"
        f" FROM ONLY {quoted(schema, part.name)} WHERE {where.get(part.table, 'true')}"
        for part in parts
    )
    counts: Counter[str] = Counter()
    sums: Counter[str] = Counter()
    for part, [(count, checksum)] in zip(parts, results, strict=True):
        counts[part.table] += count
        sums[part.table] += int(checksum)
    return {table: f"{counts[table]}:{sums[table] % 2**64:016x}" for table in tables}


def row_count(checksum: str) -> int:
    return int(checksum.partition(":")[0])


def row_counts(pool: ConnectionPool, schema: str, tables: list[str]) -> Counter[str]:
    """The rows that `take` would count."""
    [parts] = pool.run([lambda conn: leaves(conn, schema, tables)])
    results = pool.execute(f"SELECT count(*) FROM ONLY {quoted(schema, p.name)}" for p in parts)
    counts: Counter[str] = Counter()
    for part, [(count,)] in zip(parts, results, strict=True):
        counts[part.table] += count
    return counts


def _row_hash(conn: Connection, table: str) -> str:
    columns = conn.execute(
        "SELECT quote_ident(attname), atttypid::regtype::text FROM pg_attribute"
        " WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
        [table],
    )
    terms = []
    for seed, (name, kind) in enumerate(columns, start=1):
        if kind not in _HASHES and not _is_hashable(conn, kind):
            name, kind = f"{name}::text", "text"
        value = name if kind in _HASHES or kind.endswith("[]") else f"ARRAY[{name}]"
        hashed = _HASHES.get(kind, "hash_array_extended({}, {})").format(value, seed)
        terms.append(f"coalesce({hashed}, {seed})")
    # Without the outer hash, the sum would miss two rows that swapped a value.
    return f"hashint8extended({' # '.join(terms)}, 0)"


def _is_hashable(conn: Connection, kind: str) -> bool:
    """Such types as json and point, and many of an extension's, are not."""
    array = kind if kind.endswith("[]") else f"{kind}[]"
    try:
        with conn.transaction():
            conn.execute(f"SELECT hash_array_extended('{{}}'::{array}, 0)")
    except (psycopg.errors.UndefinedFunction, psycopg.errors.UndefinedObject):
        return False
    return True


def differing(one: Fingerprint, other: Fingerprint) -> list[str]:
    return sorted(table for table in one if one[table] != other.get(table))
