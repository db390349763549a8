"""Turns the lines of the update streams into inserts, in the order of simulated time."""

import heapq
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rowhop.suites.snb.operations import INSERTS, Operation, in_category
from rowhop_core import delimited
from rowhop_core.errors import bad_line
from rowhop_core.fields import shown
from rowhop_loader.snb import streams

_BY_TYPE = {operation.name[3:]: operation for operation in in_category(INSERTS)}
_COLUMNS = {
    operation: (
        [argument.name for argument in operation.arguments],
        [argument.kind.parse for argument in operation.arguments],
    )
    for operation in _BY_TYPE.values()
}


class Update(NamedTuple):
    """One line, parsed only as far as its order needs. No two tie on the first three fields."""

    time_ms: int
    file_number: int
    line: int
    path: Path
    operation: Operation
    text: str

    def arguments(self) -> list[Any]:
        names, parsers = _COLUMNS[self.operation]
        values = self.text.split("|")
        if not any(values[len(names) :]):
            del values[len(names) :]  # Datagen's endlineSeparator, or a spreadsheet's padding.
        if len(values) != len(names):
            cause = (
                f"found {len(values) + 3} fields, but {self.operation.name} has {len(names) + 3}"
            )
            raise bad_line(self.path, self.line, cause)
        return delimited.parse_fields(self.path, self.line, names, parsers, values)

    def id_at(self, position: int) -> int:
        """One argument, for much less than parsing them all."""
        try:
            return int(self.text.split("|", position + 1)[position])
        except (ValueError, IndexError):
            return int(self.arguments()[position])  # Raises the error that names the line.


def merged(files: Sequence[Path], selected: Sequence[str]) -> Iterator[Update]:
    chosen = {operation for operation in _BY_TYPE.values() if operation.name in selected}
    return heapq.merge(*(_updates(path, number, chosen) for number, path in enumerate(files)))


def count_lines(files: Sequence[Path]) -> int:
    total = 0
    for path in files:
        with delimited.opened(path) as file:
            total += sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
    return total


def _updates(path: Path, file_number: int, chosen: set[Operation]) -> Iterator[Update]:
    for time_ms, line, text in streams.events(path):
        try:
            _, _, kind, rest = text.split("|", 3)
            operation = _BY_TYPE[kind.strip()]
        except (ValueError, KeyError):
            cause = (
                f"{shown(text)} lacks an operation from 1 to 8 in its third field, or its values"
            )
            raise bad_line(path, line, cause) from None
        if operation in chosen:
            yield Update(time_ms, file_number, line, path, operation, rest)
