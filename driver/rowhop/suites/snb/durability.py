"""After a crash: finds SNB's inserts that were acknowledged but lost, or are there in part."""

from collections.abc import Iterable, Iterator
from itertools import islice

import psycopg

from rowhop.results.samples import Write
from rowhop.runner import calls
from rowhop.suites.snb.implementation import Implementation
from rowhop_core.database import Connection

_AT_ONCE = 2000


def damaged_writes(
    implementation: Implementation, conn: Connection, journal: Iterable[tuple[str, Write]]
) -> Iterator[tuple[str, str]]:
    """Yields "lost" or "partial", and the call. Nothing overwrites an insert's values."""
    implementation.set_up(conn)
    unread = iter(journal)
    while chunk := list(islice(unread, _AT_ONCE)):
        for name in {name for name, _ in chunk}:
            writes = [write for other, write in chunk if other == name]
            with psycopg.RawCursor(conn) as cursor:
                query = implementation.look_up_insert(name)
                cursor.executemany(query, [write.arguments for write in writes], returning=True)
                for write, result in zip(writes, cursor.results(), strict=True):
                    [(whole,)] = result.fetchall() or [(None,)]
                    if whole is False or (whole is None and write.rows is not None):
                        call = calls.as_sql(implementation.statements[name], write.arguments)
                        yield "lost" if whole is None else "partial", call
