"""Signs of damage that do not prove it. They become warnings, of the load and of every run."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from itertools import islice
from pathlib import Path

from rowhop_core import compression, fields, quoting
from rowhop_core.delimited import Table
from rowhop_core.errors import InputError
from rowhop_loader.snb.shapes import Shape

_SAMPLED_ROWS = 2000
_PLAUSIBLE_MS = range(*(fields.epoch_ms(date(year, 1, 1)) for year in (1980, 2100)))


def uneven_parts(parts: Mapping[str, Collection[str]]) -> Iterator[str]:
    """Datagen cuts all tables alike, so a table with fewer parts has probably lost one."""
    [(usual, _)] = Counter(map(frozenset, parts.values())).most_common(1)
    for stem, present in parts.items():
        if lacking := usual.difference(present):
            yield (
                f"{stem} lacks part {', '.join(sorted(lacking))}, which most tables have. "
                "If a file went missing, its rows are missing from this load."
            )


def unended(paths: Iterable[Path]) -> Iterator[str]:
    """Datagen ends every line. A packed file needs no such test, since it has a checksum."""
    for path in paths:
        if not compression.is_packed(path) and (size := path.stat().st_size):
            with path.open("rb") as file:
                file.seek(size - 1)
                if file.read() not in b"\r\n":
                    yield (
                        f"{path.name} ends in mid-line. If it was cut short, rows are missing and "
                        "its last value is wrong."
                    )


def unread_columns(parts: Iterable[Table]) -> Iterator[str]:
    for part in parts:
        if part.others:
            yield f"{part.path.name} has columns that are not loaded: {', '.join(part.others)}."


def quoted_texts(shape: Shape, parts: Iterable[Table]) -> Iterator[str]:
    """Texts that look quoted by a program, in a file that does not prove it."""
    for part in islice((part for part in parts if part.dialect.keeps_quotes), 1):
        with suppress(InputError):  # The load names a bad row.
            for number, row in islice(part.rows(), _SAMPLED_ROWS):
                for column, text in zip(shape.columns, row, strict=True):
                    is_odd = '"' in text[1:-1] or column.name == "url"
                    if is_odd and quoting.looks_quoted(text) and not part.some_quoted:
                        yield (
                            f"{part.path.name}, line {number}: {column.header} looks quoted, but "
                            "the rest of the file does not, so its quotation marks are loaded as "
                            "text. If a program added them, save the file with every field quoted."
                        )
                        return


def first_row(shape: Shape, row: list[str] | None) -> Iterator[str]:
    if row is None:
        yield f"{shape.stem} has no rows."
        return
    for column, text in zip(shape.columns, row, strict=True):
        is_epoch_time = column.kind == "time" and fields.is_epoch(text)
        if is_epoch_time and int(text) not in _PLAUSIBLE_MS:
            yield (
                f"{shape.stem} starts with a {column.header} of {text}, which is not between "
                "1980 and 2100. Times are read as milliseconds since 1970."
            )
