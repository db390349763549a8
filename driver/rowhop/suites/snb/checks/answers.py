"""Compares a routine's rows with an expected answer, by the official validator's rules."""

import json
from datetime import date
from typing import Any, NamedTuple, TypeAlias

from rowhop.engine.contract import Rows
from rowhop.suites.snb.operations import Operation
from rowhop_core.fields import epoch_ms

_AFFILIATIONS = ("friendUniversities", "friendCompanies")
_UNORDERED = ("friendEmails", "friendLanguages", "tagNames", *_AFFILIATIONS)
_MINUTES = "minutesLatency"
_ABSENT = "(no such field)"


Row: TypeAlias = dict[str, object]


class Difference(NamedTuple):
    row: int | None
    """Counted from 1; None if it concerns the whole answer."""
    field: str
    expected: object
    actual: object


def official_form(operation: Operation, rows: Rows) -> list[Row]:
    """Rows as a validation file spells them."""
    return [
        {field: _value(field, value) for field, value in zip(operation.result, row, strict=False)}
        for row in rows
    ]


def has_one_order(operation: Operation, rows: list[Row]) -> bool:
    """IS7 may give the replies that one person wrote at one instant in any order."""
    if operation.name != "IS7":
        return True
    return len({(row["commentCreationDate"], row["replyAuthorId"]) for row in rows}) == len(rows)


def first_difference(
    operation: Operation, expected: list[Row], rows: Rows, *, exact: bool = False
) -> Difference | None:
    """Unless it is `exact`, IC7's minutes may be one off, as LDBC allows for a leap second."""
    actual = official_form(operation, rows)
    if len(expected) != len(actual):
        return Difference(None, "number of rows", len(expected), len(actual))
    for wanted, returned in zip(expected, actual, strict=True):
        one, other = wanted.get(_MINUTES), returned.get(_MINUTES)
        if not exact and type(one) is int and type(other) is int and abs(one - other) <= 1:
            returned[_MINUTES] = one
    if operation.name == "IC14":
        # Paths of equal weight may come in any order, but the weights keep theirs.
        weights = (
            [{"pathWeight": r.get("pathWeight")} for r in side] for side in (expected, actual)
        )
        by_path = (sorted(side, key=_path) for side in (expected, actual))
        return _compare(*weights) or _compare(*by_path)
    return _compare(expected, actual)


def _compare(expected: list[Row], actual: list[Row]) -> Difference | None:
    for number, (wanted, returned) in enumerate(zip(expected, actual, strict=True), start=1):
        for field in returned | wanted:
            one, other = wanted.get(field, _ABSENT), returned.get(field, _ABSENT)
            if not _same(field, one, other):
                return Difference(number, field, one, other)
    return None


def _same(field: str, one: object, other: object) -> bool:
    if field in _UNORDERED and isinstance(one, list) and isinstance(other, list):
        return sorted(map(_canonical, one)) == sorted(map(_canonical, other))
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def _value(field: str, value: Any) -> Any:
    if isinstance(value, date):
        return epoch_ms(value)
    if field in _AFFILIATIONS and value:
        return [
            {"organizationName": name, "year": int(year), "placeName": place}
            for name, year, place in value
        ]
    return value


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True)


def _path(row: Row) -> str:
    return _canonical(row.get("personIdsInPath"))
