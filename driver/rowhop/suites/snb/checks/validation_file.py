"""Reads and writes the official validation files: `<arguments JSON>|<answer JSON>` on each line."""

import json
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from rowhop.suites.snb import arguments as kinds
from rowhop.suites.snb.checks import older_validation
from rowhop.suites.snb.operations import INSERTS, OPERATIONS, ROW_LIMITS, Argument, Operation
from rowhop_core import delimited
from rowhop_core.errors import bad_line, damaged_line
from rowhop_core.fields import epoch_ms

MAX_LINE_BYTES = 64 << 20

# No field names the operation; the set of keys does. These reads give their ids odd keys for that.
_ID_KEYS = {
    **{f"IC{n}": [f"personIdQ{n}"] for n in range(1, 13)},
    **{f"IC{n}": [f"person1IdQ{n}StartNode", f"person2IdQ{n}EndNode"] for n in (13, 14)},
    **{f"IS{n}": [f"personIdSQ{n}"] for n in (1, 2, 3)},
    "IS4": ["messageIdContent"],
    "IS5": ["messageIdCreator"],
    "IS6": ["messageForumId"],
    "IS7": ["messageRepliesId"],
}
# The official driver declares these two for INS7.
_RESPELT = {
    "tagIdauthorPersonIds": "authorPersonId",
    "tagreplyToCommentIdIds": "replyToCommentId",
}


def keys_of(operation: Operation) -> list[str]:
    ids = _ID_KEYS.get(operation.name, [])
    return ids + [argument.name for argument in operation.arguments[len(ids) :]]


_BY_KEYS = {frozenset(keys_of(operation)): operation for operation in OPERATIONS.values()}


class Case(NamedTuple):
    line: int
    operation: Operation
    arguments: list[Any]
    expected: list[dict[str, object]]
    """The rows of the answer; none for an insert."""
    after: str | None = None
    """For a read that the kit made up, the kind of insert that it is there to show."""


def cases(path: Path) -> Iterator[Case]:
    decoder = json.JSONDecoder()
    for line, text in delimited.lines(path, max_bytes=MAX_LINE_BYTES):
        if text := text.strip():
            try:
                given, end = decoder.raw_decode(text)
                bar, answer = text[end:].lstrip()[:1], text[end:].lstrip()[1:]
                if bar != "|":
                    raise ValueError("expected the arguments, then '|' and the answer")
                yield _case(line, given, json.loads(answer))
            except json.JSONDecodeError as error:
                cause = f"expected <arguments JSON>|<answer JSON> ({error.msg})"
                raise damaged_line(path, line, cause) from None
            except (ValueError, RecursionError) as error:
                raise bad_line(path, line, str(error)) from None


def write(path: Path, made: Iterable[Case]) -> None:
    with path.open("x", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{as_line(case)}\n" for case in made)


def as_line(case: Case) -> str:
    operation, given = case.operation, dict[str, object]()
    for key, argument, value in zip(
        keys_of(operation), operation.arguments, case.arguments, strict=True
    ):
        if argument.kind is kinds.PAIRS:
            value = [{"organizationId": one, "year": year} for one, year in value]
        given[key] = epoch_ms(value) if isinstance(value, date) else value
    if operation.name in ROW_LIMITS:
        given["limit"] = ROW_LIMITS[operation.name]
    answer: object = "-1" if operation.category == INSERTS else case.expected
    if operation.one_row and case.expected:
        answer = case.expected[0]
    parts = (
        json.dumps(part, ensure_ascii=False, separators=(",", ":")) for part in (given, answer)
    )
    return "|".join(part.replace("|", "\\u007c") for part in parts)


def _case(line: int, given: object, answer: object) -> Case:
    if isinstance(given, list):
        given, answer = older_validation.with_keys(given, answer, keys_of)
    if not isinstance(given, dict):
        raise ValueError("the arguments are neither a JSON object nor an array")
    values = {_RESPELT.get(key, str(key)): value for key, value in given.items() if key != "limit"}
    operation = _BY_KEYS.get(frozenset(values))
    if operation is None:
        raise ValueError(f"no operation of Interactive v1 has the keys {', '.join(sorted(given))}")
    limit = ROW_LIMITS.get(operation.name)
    if given.get("limit", limit) != limit:
        raise ValueError(f"limit is {given['limit']}, but that of {operation.name} is {limit}")
    arguments = [
        _argument(key, argument, values[key])
        for key, argument in zip(keys_of(operation), operation.arguments, strict=True)
    ]
    if operation.category == INSERTS:
        return Case(line, operation, arguments, [])
    rows = [answer] if isinstance(answer, dict) else answer
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError("the answer is neither an object nor an array of objects")
    return Case(line, operation, arguments, rows)


def _argument(key: str, argument: Argument, value: Any) -> object:
    kind = argument.kind
    try:
        if kind is kinds.PAIRS:
            return [[_scalar(kinds.ID, v[k]) for k in ("organizationId", "year")] for v in value]
        if kind in (kinds.IDS, kinds.TEXTS):
            if not isinstance(value, list):
                raise ValueError("expected an array")
            return [_scalar(kinds.ID if kind is kinds.IDS else kinds.TEXT, v) for v in value]
        return _scalar(kind, value)
    except (TypeError, KeyError):
        raise ValueError(f"key {key}: expected an array of organizationId and year") from None
    except ValueError as error:
        raise ValueError(f"key {key}: {error}") from None


def _scalar(kind: kinds.Kind, value: object) -> object:
    if kind is kinds.TEXT:
        if not isinstance(value, str):
            raise ValueError("expected a string")
        value.encode()  # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    return kind.parse(str(value))
