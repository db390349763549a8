"""Tells a file in which a program quoted some texts from one whose quotation marks are text.

Datagen quotes nothing. pandas, DuckDB, Spark and COPY quote only the texts that need it, and leave
the header as it is, so only the whole file shows which of the two it is.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain


@dataclass(frozen=True)
class Quoting:
    """One way to write a quotation mark inside a quoted text."""

    quoted: re.Pattern[str]
    escape: re.Pattern[str]

    def undo(self, field: str) -> str:
        return self.escape.sub(r"\1", field[1:-1]) if field.startswith('"') else field


_KNOWN = (
    Quoting(re.compile(r'"(?:[^"]|"")*+"'), re.compile(r'"(")')),
    Quoting(re.compile(r'"(?:[^"\\]|\\.)*+"'), re.compile(r'\\(["\\])')),
)


def shown_by(rows: Iterable[list[str]]) -> Quoting | None:
    """The way that explains every quotation mark, if some text also needed its quotes."""
    possible, needed = list(_KNOWN), False
    for field in chain.from_iterable(rows):
        if '"' in field:
            possible = [way for way in possible if way.quoted.fullmatch(field)]
            if not possible:
                return None
            needed = needed or field == '""' or '"' in field[1:-1]
    return possible[0] if needed else None


def looks_quoted(field: str) -> bool:
    return any(way.quoted.fullmatch(field) for way in _KNOWN)
