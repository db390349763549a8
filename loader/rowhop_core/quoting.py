"""Tells a file in which a program quoted some texts from one whose quotation marks are text.

Datagen quotes nothing. pandas, DuckDB, Spark and COPY quote only the texts that need it, and leave
the header as it is, so only the whole file shows which of the two it is.
"""

import re
from collections import Counter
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


def shown_by(marked: Iterable[list[str]], rows: Iterable[list[str]]) -> Quoting | None:
    """The way that explains every quotation mark, if a text needed them or a column has them all.

    `marked` are those of the `rows` that hold a quotation mark.
    """
    possible, needed = list(_KNOWN), False
    for field in chain.from_iterable(marked):
        if '"' in field:
            possible = [way for way in possible if way.quoted.fullmatch(field)]
            if not possible:
                return None
            needed = needed or field == '""' or '"' in field[1:-1]
    return possible[0] if needed or _has_quoted_column(rows) else None


def _has_quoted_column(rows: Iterable[list[str]]) -> bool:
    """Whether a column has two texts or more, and all are quoted, as with COPY's FORCE_QUOTE."""
    quoted, bare = Counter[int](), set[int]()
    for row in rows:
        for at, field in enumerate(row):
            if field.startswith('"'):
                quoted[at] += 1
            elif field:
                bare.add(at)
        if len(bare) >= len(row) > 1:
            return False
    return any(count > 1 for at, count in quoted.items() if at not in bare)


def looks_quoted(field: str) -> bool:
    return any(way.quoted.fullmatch(field) for way in _KNOWN)
