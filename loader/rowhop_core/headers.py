"""Tells from the head of a file how it is written: its separator, title rows and columns."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from rowhop_core.delimited import SEPARATORS, TITLE_LINES, Table, lines
from rowhop_core.errors import InputError, bad_line
from rowhop_core.fields import is_whole, shown


def recognise(path: Path, *choices: Sequence[str], any_header: bool = False) -> Table:
    """Find out how a file is written, and which of the possible headers it has.

    With `any_header`, a first line of the right width but other names means the usual order.
    """
    head = [line for line in islice(lines(path), TITLE_LINES) if line[1].strip()]
    if not head:
        raise InputError(f"{path} is empty, without even a header. Get a fresh copy.")
    widest_first = sorted(map(tuple, choices), key=len, reverse=True)
    for number, text in head:
        for separator in SEPARATORS:
            for headers in widest_first:
                if table := _by_name(path, number, text, separator, headers):
                    return table
    for headers in widest_first:
        if table := _by_position(path, head, headers, any_header=any_header):
            return table
    number, text = head[0]
    expected = " or ".join("|".join(headers) for headers in choices)
    raise bad_line(path, number, f"the header is {shown(text)}; expected {expected}")


def _by_name(
    path: Path, number: int, text: str, separator: str, headers: tuple[str, ...]
) -> Table | None:
    found = _loosely_split(text, separator)
    padded = not found[-1].strip()
    while found and not found[-1].strip():
        found.pop()
    # A name that repeats, such as Person.id, keeps its order.
    remaining: list[str | None] = [_plain(name) for name in found]
    order = []
    for name in map(_plain, headers):
        if name not in remaining:
            return None
        order.append(remaining.index(name))
        remaining[order[-1]] = None
    others = [name for name, left in zip(found, remaining, strict=True) if left is not None]
    if any(_plain(name) in map(_plain, headers) or not name.isprintable() for name in others):
        return None
    if separator == "|" and found[0].startswith('"'):
        raise InputError(
            f"{path}, line {number}: the fields are quoted, but between '|' a quotation mark is "
            "text. Save the file without quotes, or with commas, semicolons or tabs."
        )
    spaced = _is_spaced(text, separator)
    return Table(path, headers, separator, number, tuple(order), padded, spaced, tuple(others))


def _is_spaced(text: str, separator: str) -> bool:
    """Whether a space follows every separator, and none comes before one."""
    count = text.count(separator)
    return 0 < count == text.count(f"{separator} ") and f" {separator}" not in text


def _plain(name: str) -> str:
    return re.sub(r'[\s_"]', "", name).lower()


def _by_position(
    path: Path, head: list[tuple[int, str]], headers: tuple[str, ...], *, any_header: bool
) -> Table | None:
    """Every table starts with an id, so the data begins at the first line that does."""
    for at, (number, text) in enumerate(head):
        for separator in SEPARATORS:
            row = _loosely_split(text, separator)
            if len(row) == len(headers) and is_whole(row[0]):
                above = [text for _, text in head[:at]]
                # A title has neither the columns of a header nor the numbers of a damaged row.
                is_header = any(text.count(separator) + 1 == len(headers) for text in above)
                if (is_header and not any_header) or any(
                    t.strip('" ')[:1].isdigit() for t in above
                ):
                    return None
                order, spaced = tuple(range(len(row))), _is_spaced(text, separator)
                return Table(path, headers, separator, number - 1, order, False, spaced)
    return None


def _loosely_split(text: str, separator: str) -> list[str]:
    if separator != "|":
        with suppress(csv.Error):
            return next(csv.reader([text], delimiter=separator))
    return text.split(separator)
