"""The update stream files of a data set, and the simulated time that they span."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, takewhile
from pathlib import Path

from rowhop_core import compression, delimited, fields
from rowhop_core.errors import InputError, bad_line, damaged_line
from rowhop_loader.snb import damage
from rowhop_loader.snb.folders import STREAM, is_packed_copy

_TAIL_BYTES = 1 << 16
_LATEST_MS = 253_402_300_799_999  # The end of the year 9999.
_HAS_TIME = re.compile(r"[0-9]{9}|^\W*[0-9]+\W*\|")


@dataclass(frozen=True)
class Span:
    first_ms: int
    last_ms: int


def files(folder: Path) -> list[Path]:
    """Person streams come first, so that they win a tie in time."""
    paths = [
        file
        for file in folder.iterdir()
        if STREAM.fullmatch(file.name) and not is_packed_copy(file)
    ]
    seen: dict[str, Path] = {}
    for file in paths:
        twin = seen.setdefault(compression.plain_name(file), file)
        if twin != file:
            raise InputError(f"{twin} and {file.name} are one stream. Remove one of the two.")
    return sorted(paths, key=lambda file: ("_person.csv" not in file.name, file.name))


def events(path: Path) -> Iterator[tuple[int, int, str]]:
    """The simulated time, line number and text of each line, checking that time never falls."""
    latest = -(2**63)
    for number, text in _piped(path):
        try:
            time_ms = int(text[: text.index("|")])
        except ValueError:
            if not text.strip("| \t"):
                continue
            cause = f"expected a time in milliseconds and then '|', found {fields.shown(text)}"
            raise bad_line(path, number, cause) from None
        if abs(time_ms) > _LATEST_MS:
            cause = f"{fields.shown(str(time_ms))} is not a time in milliseconds since 1970"
            raise bad_line(path, number, cause)
        if time_ms < latest:
            raise bad_line(path, number, "it is earlier than the line before; streams go by time")
        latest = time_ms
        yield time_ms, number, text


def _piped(path: Path) -> Iterator[tuple[int, str]]:
    """The lines below any title, with '|' between the fields however they were saved."""
    lines = delimited.lines(path)
    head = list(islice(lines, delimited.TITLE_LINES))
    titles = sum(1 for _ in takewhile(lambda line: not _HAS_TIME.search(line[1]), head))
    for dialect, row in delimited.readings(head[titles][1]) if head[titles:] else ():
        if len(row) > 1 and fields.is_whole(row[0].strip('" ')):
            # Only the second field can show a space, since later ones may be empty or free text.
            dialect = replace(dialect, spaced=row[1].startswith(" "))
            body = chain(head[titles:], lines)
            return (
                body if dialect == delimited.DATAGEN else _joined(path, dialect.split(path, body))
            )
    return chain(head, lines)


def _joined(path: Path, rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, str]]:
    for number, row in rows:
        if any("|" in field for field in row):
            raise bad_line(path, number, "a field holds '|', which no update stream may")
        yield number, "|".join(row)


def span(folder: Path) -> Span | None:
    """From the files themselves: updateStream.properties also counts events never written."""
    times = []
    for path in files(folder):
        if first := next(events(path), None):
            times += [first[0], _last_time(path)]
    return Span(min(times), max(times)) if times else None


def warnings_about(folder: Path, whole: Span) -> Iterator[str]:
    """Signs that the streams are not all there, which would leave a run with too few inserts."""
    paths = files(folder)
    names = set(map(compression.plain_name, paths))
    kinds = ["_person.csv", "_forum.csv"]
    twins = {
        name.removesuffix(kinds[0]).removesuffix(kinds[1]) + k for name in names for k in kinds
    }
    for name in sorted(twins - names):
        yield f"{folder} lacks {name}, so its inserts are missing."
    early_ms = whole.last_ms - (whole.last_ms - whole.first_ms) / 10
    for path in paths:
        if "_forum.csv" in path.name and (is_empty(path) or _last_time(path) < early_ms):
            yield f"{path} is empty or ends well before the other streams."
    yield from damage.unended(paths)


def is_empty(path: Path) -> bool:
    return next(events(path), None) is None


def _last_time(path: Path) -> int:
    if not compression.is_packed(path):
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
            whole_lines = file.read().rstrip().split(b"\n")[1:]
        if whole_lines and whole_lines[-1].count(b"|") >= 5:
            time_ms = whole_lines[-1].partition(b"|")[0]
            if time_ms.isdigit() and float(time_ms) <= _LATEST_MS:
                return int(time_ms)
    time_ms_read, number, text = deque(events(path), maxlen=1)[0]
    if text.count("|") < 5:
        raise damaged_line(path, number, "the last line is cut short")
    return time_ms_read
