"""Compares a routine's rows with an expected answer, by the official validator's rules."""

import json
from datetime import date
from typing import Any, NamedTuple, TypeAlias

from rowhop.engine.contract import Rows
from rowhop.suites.snb.operations import Operation
from rowhop_core.fields import epoch_ms

_AFFILIATIONS = ("friendUniversities", "friendCompanies")
_UNORDERED = ("friendEmails", "friendLanguages", "tagNames", *_AFFILIATIONS)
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


def first_difference(operation: Operation, expected: list[Row], rows: Rows) -> Difference | None:
    actual = official_form(operation, rows)
    if len(expected) != len(actual):
        return Difference(None, "number of rows", len(expected), len(actual))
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
    if field == "minutesLatency" and isinstance(one, int) and isinstance(other, int):
        return abs(one - other) <= 1  # For the leap second of 2012.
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
