"""Reads text files of rows: Datagen's own, and the same files as editors save them."""

import codecs
import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from io import BufferedIOBase, BufferedReader, RawIOBase
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from rowhop_core import compression, dates, quoting
from rowhop_core.errors import InputError, bad_line, damaged_line

T = TypeVar("T")

MAX_LINE_BYTES = 4 << 20
"""Enough for SNB's longest text, 1 MB."""
TITLE_LINES = 10
MAX_SETTINGS_BYTES = 1 << 20


class _WithNewlines(RawIOBase):
    """A file whose lines end in a carriage return alone, as some Mac programs save them."""

    def __init__(self, file: BufferedIOBase) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        block = self._file.read(len(buffer)).replace(b"\r", b"\n")
        buffer[: len(block)] = block
        return len(block)


@contextmanager
def opened(path: Path) -> Iterator[BufferedIOBase]:
    """The bytes of a file, unpacked if its name says that it is compressed."""
    try:
        with compression.unpacked(path) as file:
            head = file.peek(1 << 12)
            old_mac = b"\r" in head[:-1] and b"\n" not in head
            yield BufferedReader(_WithNewlines(file)) if old_mac else file
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (*compression.DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise InputError(f"{path} is truncated or damaged ({error}). Get a fresh copy.") from None


def lines(
    path: Path, start: int = 0, end: int | None = None, max_bytes: int = MAX_LINE_BYTES
) -> Iterator[tuple[int, str]]:
    """Each line with its number, without its line end or a byte order mark.

    `start` and `end` are byte offsets at which lines begin.
    """
    with opened(path) as file:
        number = position = 0
        while position < start and (skipped := file.read(min(start - position, 1 << 20))):
            number += skipped.count(b"\n")
            position += len(skipped)
        while (end is None or position < end) and (raw := file.readline(max_bytes + 1)):
            number += 1
            position += len(raw)
            if len(raw) > max_bytes:
                raise bad_line(path, number, f"the line is longer than {max_bytes >> 20} MiB")
            try:
                text = raw.removeprefix(codecs.BOM_UTF8).decode()
            except UnicodeDecodeError:
                raise InputError(
                    f"{path}, line {number}: the text is not UTF-8. Save the file as UTF-8."
                ) from None
            yield number, text.removesuffix("\n").removesuffix("\r")


def settings_bytes(path: Path) -> bytes:
    """All of a file of settings, without any byte order mark."""
    with opened(path) as file:
        raw = file.read(MAX_SETTINGS_BYTES + 1)
    if len(raw) > MAX_SETTINGS_BYTES:
        raise InputError(f"{path} is larger than 1 MiB, which no settings are. Check the path.")
    return raw.removeprefix(codecs.BOM_UTF8)


def settings_text(path: Path) -> str:
    """All of a file of settings, in a format that must be UTF-8."""
    raw = settings_bytes(path)
    try:
        return raw.decode()
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the text is not UTF-8. Save it as UTF-8.") from None


@dataclass(frozen=True)
class Dialect:
    """How the fields of a line are separated."""

    separator: str = "|"
    spaced: bool = False
    """Whether a space follows each separator."""
    quoted: bool = False
    """Whether fields between '|' may be quoted, as those between other separators always may."""

    @property
    def keeps_quotes(self) -> bool:
        return self.separator == "|" and not self.quoted

    def split(
        self, path: Path, numbered: Iterable[tuple[int, str]]
    ) -> Iterator[tuple[int, list[str]]]:
        """Each row's fields, with the number of its last line."""
        if self.keeps_quotes:
            # Datagen quotes nothing, and its text holds stray quotation marks.
            for number, text in numbered:
                yield number, (text.replace("| ", "|") if self.spaced else text).split("|")
            return
        number = 0

        def texts() -> Iterator[str]:
            nonlocal number
            for line in numbered:
                number = line[0]
                yield line[1] + "\n"

        csv.field_size_limit(MAX_LINE_BYTES)
        rows = csv.reader(
            texts(), delimiter=self.separator, skipinitialspace=self.spaced, strict=True
        )
        try:
            for row in rows:
                yield number, row
        except csv.Error as error:
            raise bad_line(path, number, str(error)) from None


DATAGEN = Dialect()


def readings(line: str) -> Iterator[tuple[Dialect, list[str]]]:
    """Each dialect that a line may be in, likeliest first, with the fields that it then has."""
    for separator in "|\t;,":
        fields = line.split(separator)
        spaced = all(a[-1:] != " " and b[:1] == " " for a, b in pairwise(fields))
        # A line of Datagen's starts with a name or a number, and never with a quotation mark.
        quoted = (
            separator == "|" and line.startswith('"') and line.partition("|")[0].count('"') == 2
        )
        dialect = Dialect(separator, spaced and separator in line, quoted)
        if separator != "|" or quoted:
            with suppress(csv.Error):
                fields = next(csv.reader([line], delimiter=separator))
        yield dialect, fields


@dataclass(frozen=True)
class Table:
    """A file of rows, and how it is written."""

    path: Path
    headers: tuple[str, ...]
    dialect: Dialect
    header_line: int
    """0 if there is no header."""
    order: tuple[int, ...]
    """Where each expected column stands in the file."""
    padded: bool = False
    """Whether each line ends in one more separator, as with Datagen's endlineSeparator."""
    others: tuple[str, ...] = ()
    """The names of any further columns, which are not read."""

    @property
    def is_plain(self) -> bool:
        """Whether lines can go to COPY as they are."""
        in_order = self.order == tuple(range(len(self.order)))
        return self.dialect == DATAGEN and self.header_line == 1 and in_order and not self.others

    @cached_property
    def some_quoted(self) -> quoting.Quoting | None:
        """How texts are quoted although the header is not. May read the whole file."""
        if not self.dialect.keeps_quotes:
            return None

        def rows_holding(part: str) -> Iterator[list[str]]:
            found = (line for line in lines(self.path) if part in line[1])
            rows = self.dialect.split(self.path, found)
            return (row for number, row in rows if number > self.header_line)

        return quoting.shown_by(rows_holding('"'), rows_holding("|"))

    def rows(self, start: int = 0, end: int | None = None) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number, and its fields in the expected order. Skips blank rows."""
        width = len(self.order) + len(self.others)
        body = (line for line in lines(self.path, start, end) if line[0] > self.header_line)
        for number, row in self.dialect.split(self.path, body):
            if not any(map(str.strip, row)):
                continue
            if len(row) < width or any(row[width:]):
                expected = f"{width} ({'|'.join(self.headers + self.others)})"
                cause = f"found {len(row)} fields, expected {expected}"
                if self.dialect.keeps_quotes and any(text.startswith('"') for text in row):
                    cause += "; a quoted text may hold '|' or a line end only under a quoted header"
                raise (damaged_line if len(row) < width else bad_line)(self.path, number, cause)
            if '"' in "".join(row) and (way := self.some_quoted):
                row = list(map(way.undo, row))
            yield number, [row[position] for position in self.order]

    def values(
        self, parsers: Sequence[Callable[[str], T]], start: int = 0, end: int | None = None
    ) -> Iterator[tuple[int, list[T]]]:
        """Like `rows`, with each field parsed."""
        parsers = [self._with_date_order(at, parser) for at, parser in enumerate(parsers)]
        for number, fields in self.rows(start, end):
            yield number, parse_fields(self.path, number, self.headers, parsers, fields)

    def _with_date_order(self, at: int, parser: Callable[[str], T]) -> Callable[[str], T]:
        """A date such as 01/02/2010 takes the order that the other dates of its column show."""

        @cache
        def orders() -> set[dates.Order]:
            return set(filter(None, (dates.order_shown_by(row[at]) for _, row in self.rows())))

        def parse(text: str) -> T:
            try:
                return parser(text)
            except dates.AmbiguousDateError:
                if len(orders()) != 1:
                    raise
                return parser(dates.year_first(text, *orders()))

        return parse


def parse_fields(
    path: Path,
    number: int,
    names: Sequence[str],
    parsers: Sequence[Callable[[str], T]],
    fields: Sequence[str],
) -> list[T]:
    values: list[T] = []
    try:
        for parser, field in zip(parsers, fields, strict=True):
            values.append(parser(field))
    except ValueError as error:
        raise bad_line(path, number, f"column {names[len(values)]}: {error}") from None
    return values
