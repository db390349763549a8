"""Tells from the head of a file how it is written: its separator, title rows and columns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

from rowhop_core.delimited import DATAGEN, TITLE_LINES, Dialect, Table, lines, readings
from rowhop_core.errors import InputError
from rowhop_core.fields import is_whole, shown

_RESPELLINGS = [
    # Neo4j's import tool.
    (r"^[^:]*:(?:start|end)id\((\w+)\)$", r"\1.id"),
    (r"^[^:]*:(start|end)id$", r"\1.id"),
    (r"^[^:]*:id(\(\w+\))?$", "id"),
    (r"^[^:]*:label$", "type"),
    (r":(string|long|int|date|datetime|localdatetime)(\[\])?(\{.*\})?$", ""),
    # Programs that cannot have two columns of one name.
    (r"^([a-z]+)[12]?\.id([.:]?1)?$", r"\1.id"),
]
_OTHER_NAMES = {
    "language": "speaks",
    "joindate": "creationdate",
    **dict.fromkeys(["post.id", "comment.id"], "message.id"),
}
"""What a column may be called in a file that lacks its usual name."""


def recognise(path: Path, *choices: Sequence[str], any_header: bool = False) -> Table:
    """Find out how a file is written, and which of the possible headers it has.

    With `any_header`, a first line of the right width but other names means the usual order.
    """
    head = [line for line in islice(lines(path), TITLE_LINES) if line[1].strip()]
    if not head:
        raise InputError(f"{path} is empty, without even a header. Get a fresh copy.")
    widest_first = sorted(map(tuple, choices), key=len, reverse=True)
    for at, (number, text) in enumerate(head):
        for dialect, names in readings(text):
            for headers, spell in product(widest_first, (_plain, _respelt)):
                if table := _by_name(path, number, dialect, names, headers, spell):
                    return _with_quotes_of(table, head[at + 1 :])
    for headers in widest_first:
        if table := _by_position(path, head, headers, any_header=any_header):
            return table
    number, text = head[0]
    expected = " or ".join("|".join(headers) for headers in choices)
    raise InputError(
        f"{path}, line {number}: the header is {shown(text)}; expected {expected}. "
        "Give the columns those names."
    )


def _with_quotes_of(table: Table, below: list[tuple[int, str]]) -> Table:
    """A quoted id shows that the rows are quoted, although the header is not."""
    if table.dialect == DATAGEN and table.order[0] == 0 and below:
        dialect, _ = next(readings(below[0][1]))
        return replace(table, dialect=replace(DATAGEN, quoted=dialect.quoted))
    return table


def _by_name(
    path: Path,
    number: int,
    dialect: Dialect,
    names: list[str],
    headers: tuple[str, ...],
    spell: Callable[[str], str],
) -> Table | None:
    padded = not names[-1].strip()
    while names and not names[-1].strip():
        names = names[:-1]
    remaining: list[str | None] = [spell(name) for name in names]
    order: list[int] = []
    for name in map(_plain, headers):
        end = ("end.id" if order else "start.id") if name.endswith(".id") else name
        found = next((n for n in (name, _OTHER_NAMES.get(name, name), end) if n in remaining), name)
        places = [at for at, left in enumerate(remaining) if left == found]
        if not places:
            return None
        # A name that repeats, such as Person.id, keeps its order unless its spellings give one.
        order.append(min(places, key=lambda at: _rank(names[at])))
        remaining[order[-1]] = None
    others = [name for name, left in zip(names, remaining, strict=True) if left is not None]
    if any(spell(name) in map(_plain, headers) or not name.isprintable() for name in others):
        return None
    return Table(path, headers, dialect, number, tuple(order), padded, tuple(others))


def _plain(name: str) -> str:
    return re.sub(r'[\s_"]', "", name).lower()


def _respelt(name: str) -> str:
    name = _plain(name)
    for pattern, usual in _RESPELLINGS:
        name = re.sub(pattern, usual, name)
    return name


def _rank(name: str) -> tuple[bool, str]:
    return ":END_ID" in name.upper(), re.sub(r"\D", "", name)


def _by_position(
    path: Path, head: list[tuple[int, str]], headers: tuple[str, ...], *, any_header: bool
) -> Table | None:
    """Every table starts with an id, so the data begins at the first line that does."""
    for at, (number, text) in enumerate(head):
        for dialect, row in readings(text):
            if len(row) == len(headers) and is_whole(row[0]):
                # A title has neither the columns of a header nor the numbers of a damaged row.
                for _, above in head[:at]:
                    is_header = above.count(dialect.separator) + 1 == len(headers)
                    if (is_header and not any_header) or above.strip('" ')[:1].isdigit():
                        return None
                return Table(path, headers, dialect, number - 1, tuple(range(len(row))))
    return None
