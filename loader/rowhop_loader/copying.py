"""Streams bytes into COPY at the server's pace."""

import select
from collections.abc import Iterable
from threading import Event

from rowhop_core.database import Connection


class StoppedError(Exception):
    """Another job of the pool failed, or the user interrupted."""


def copy_blocks(conn: Connection, statement: str, blocks: Iterable[bytes], stopping: Event) -> int:
    """Run one COPY FROM STDIN, holding one block at a time; return the rows stored."""
    with conn.configured(), conn.cursor() as cursor:
        with cursor.copy(statement) as copy:
            for block in blocks:
                copy.write(block)
                # libpq would otherwise buffer all that the server has not yet taken.
                while not stopping.is_set() and conn.pgconn.flush():
                    readable, _, _ = select.select([conn], [conn], [], 0.1)
                    if readable:
                        conn.pgconn.consume_input()
                if stopping.is_set():
                    raise StoppedError
        return cursor.rowcount
