"""Copies Datagen's files into staging tables of the same shape, big files in several slices."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice, pairwise
from threading import Event

import numpy as np
import psycopg

from rowhop_core import compression, delimited, fields
from rowhop_core.database import Connection
from rowhop_core.delimited import Table
from rowhop_loader.bulk import ConnectionPool
from rowhop_loader.copying import copy_blocks
from rowhop_loader.snb.datagen import DataSet, Source

SLICE_BYTES = 48 << 20
_BLOCK_BYTES = 1 << 18
_ROWS_PER_BLOCK = 2000
_ISO_TIME = b"|2010-02-14T15:32:10.447+"
_ESCAPES = str.maketrans({"\\": "\\\\", "|": "\\|", "\n": "\\n", "\r": "\\r"})


class _NotCleanError(Exception):
    """The bytes are not as Datagen writes them."""


@dataclass(frozen=True)
class _Slice:
    source: Source
    table: Table
    start: int
    end: int | None
    size: int

    def copy(self, stopping: Event, advance: Callable[[int], None], conn: Connection) -> int:
        """Send the bytes as they are; if that will not do, parse each row and send that."""
        statement = f"COPY raw_{self.source.stem} FROM STDIN (DELIMITER '|', NULL '')"
        shown = 0

        def show(size: int) -> None:
            nonlocal shown
            advance(size)
            shown += size

        try:
            rows = copy_blocks(conn, statement, self._raw_blocks(show), stopping)
        except (_NotCleanError, psycopg.DataError, psycopg.IntegrityError):
            rows = copy_blocks(conn, statement, self._parsed_blocks(), stopping)
        advance(self.size - shown)
        return rows

    def _raw_blocks(self, show: Callable[[int], None]) -> Iterator[bytes]:
        kinds = [column.kind for column in self.source.shape.columns]
        if not self.table.is_plain or "date" in kinds:
            raise _NotCleanError
        iso_times = 0 if self.source.epoch_times else kinds.count("time")
        with delimited.opened(self.table.path) as file:
            if self.start:
                file.seek(self.start)
            else:
                file.readline()
            while block := file.read(
                min(_BLOCK_BYTES, self.end - file.tell()) if self.end else _BLOCK_BYTES
            ):
                if not block.endswith(b"\n"):
                    block += file.readline(delimited.MAX_LINE_BYTES)
                    if not block.endswith(b"\n") and file.read(1):
                        raise _NotCleanError
                if not compression.is_packed(self.table.path):
                    show(len(block))
                yield self._for_copy(block, iso_times)

    def _for_copy(self, block: bytes, iso_times: int) -> bytes:
        if not block.endswith(b"\n"):
            block += b"\n"
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n")
        if self.table.padded:
            block = block.replace(b"|\n", b"\n")
        if b'"' in block and b'|"' in block and self.table.some_quoted:  # One byte is found faster.
            raise _NotCleanError
        # PostgreSQL would also take 01/02/10 or 'now' for a time.
        if iso_times and _count_iso_times(block) != block.count(b"\n") * iso_times:
            raise _NotCleanError
        return block.replace(b"\\", b"\\\\")

    def _parsed_blocks(self) -> Iterator[bytes]:
        parsers = [column.parse for column in self.source.shape.columns]
        rows = self.table.values(parsers, self.start, self.end)
        while batch := list(islice(rows, _ROWS_PER_BLOCK)):
            yield "".join("|".join(map(self._text, row)) + "\n" for _, row in batch).encode()

    def _text(self, value: object) -> str:
        if isinstance(value, datetime) and self.source.epoch_times:
            value = fields.epoch_ms(value)
        return "" if value is None else str(value).translate(_ESCAPES)


def _count_iso_times(block: bytes) -> int:
    """Fields that have Datagen's punctuation in every place. PostgreSQL checks the digits."""
    text = np.frombuffer(block, np.uint8)
    starts = np.flatnonzero(text[len(_ISO_TIME) - 1 :] == _ISO_TIME[-1])
    for place, byte in enumerate(_ISO_TIME[:-1]):
        if not chr(byte).isdigit():
            starts = starts[text[starts + place] == byte]
    return len(starts)


def total_bytes(data: DataSet) -> int:
    return sum(part.path.stat().st_size for s in data.sources.values() for part in s.parts)


def copy_all(pool: ConnectionPool, data: DataSet, advance: Callable[[int], None]) -> dict[str, int]:
    """Fill the `raw_` tables; return the number of rows in each."""
    slices = [
        piece
        for source in data.sources.values()
        for part in source.parts
        for piece in _slices(source, part)
    ]
    # Persons are parsed here, which is slow, so they go first.
    slices.sort(key=lambda piece: (piece.source.stem != "person", -piece.size))

    rows = dict.fromkeys(data.sources, 0)
    counts = pool.run(partial(piece.copy, pool.stopping, advance) for piece in slices)
    for piece, count in zip(slices, counts, strict=True):
        rows[piece.source.stem] += count
    return rows


def _slices(source: Source, table: Table) -> list[_Slice]:
    size = table.path.stat().st_size
    if compression.is_packed(table.path) or not table.is_plain:
        return [_Slice(source, table, 0, None, size)]
    cuts = {0, size}
    with table.path.open("rb") as file:
        for offset in range(SLICE_BYTES, size, SLICE_BYTES):
            file.seek(offset)
            if file.readline(delimited.MAX_LINE_BYTES).endswith(b"\n"):
                cuts.add(file.tell())
    return [_Slice(source, table, a, b, b - a) for a, b in pairwise(sorted(cuts))]
