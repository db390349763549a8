"""Puts a validation line of the official drivers before 1.0 into the form of the later ones.

Those wrote the operation's class and its arguments as one array, and each row as another.
"""

from collections.abc import Callable
from typing import Any

from rowhop.suites.snb import arguments as kinds
from rowhop.suites.snb.official import CLASSES
from rowhop.suites.snb.operations import INSERTS, OPERATIONS, ROW_LIMITS, Operation
from rowhop_core.fields import is_whole

_BY_CLASS = {class_name: OPERATIONS[name] for name, class_name in CLASSES.items()}
_AFFILIATION = ["organizationName", "year", "placeName"]


def with_keys(
    given: list[Any], answer: Any, keys_of: Callable[[Operation], list[str]]
) -> tuple[dict[str, object], object]:
    """Raises ValueError with the cause."""
    class_name, *values = given or [""]
    operation = _BY_CLASS.get(str(class_name).rpartition(".")[2])
    if operation is None:
        raise ValueError(f"{class_name!r} is not the class of an operation of Interactive v1")
    keys = keys_of(operation) + ["limit"] * (operation.name in ROW_LIMITS)
    arguments = _named(keys, values, f"the arguments of {operation.name}")
    for key, argument in zip(keys, operation.arguments, strict=False):
        if argument.kind is kinds.PAIRS and isinstance(pairs := arguments[key], list):
            arguments[key] = [
                {"organizationId": pair.get("id"), **pair} if isinstance(pair, dict) else pair
                for pair in pairs
            ]
    if operation.category == INSERTS or not isinstance(answer, list):
        return arguments, answer
    return arguments, [_row(operation, row) for row in ([answer] if operation.one_row else answer)]


def _row(operation: Operation, values: object) -> dict[str, Any]:
    row = _named(operation.result, values, f"a row of {operation.name}")
    for key in ("friendUniversities", "friendCompanies"):
        if isinstance(listed := row.get(key), list):
            row[key] = [_named(_AFFILIATION, one, key) for one in listed]
            for one in row[key]:  # Some connectors gave the year as text.
                if isinstance(one["year"], str) and is_whole(one["year"]):
                    one["year"] = int(one["year"])
    return row


def _named(keys: list[str], values: object, what: str) -> dict[str, Any]:
    if not isinstance(values, list) or len(values) != len(keys):
        raise ValueError(f"for {what}, expected an array of {', '.join(keys)}")
    return dict(zip(keys, values, strict=True))
