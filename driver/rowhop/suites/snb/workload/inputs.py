"""Reads a run's small inputs: substitution parameters and the update interleave."""

from pathlib import Path
from typing import Any, NamedTuple

from rowhop.config import properties
from rowhop.suites.snb.operations import Operation
from rowhop.suites.snb.scale import LONGEST_INTERLEAVE_MS
from rowhop_core import fields, headers
from rowhop_core.errors import InputError, bad_inputs
from rowhop_loader.snb.folders import parameter_file

_INTERLEAVE_KEY = "ldbc.snb.interactive.update_interleave"
# IC3's file alone has another order than its routine.
_FILE_ORDER = {"IC3": (0, 3, 4, 1, 2)}
_OLDER_NAMES = {
    "personId": "Person",
    "person1Id": "Person1",
    "person2Id": "Person2",
    "firstName": "Name",
    **dict.fromkeys(["maxDate", "minDate", "startDate"], "Date0"),
    "durationDays": "Duration",
    "countryXName": "Country1",
    "countryYName": "Country2",
    "countryName": "Country",
    "tagName": "Tag",
    "tagClassName": "TagType",
    "month": "HS0",
    "workFromYear": "Year",
}
"""The headers of Datagen before its release 0.2.8."""


class ParameterRow(NamedTuple):
    path: Path
    line: int
    arguments: tuple[Any, ...]


def read_parameters(folder: Path, reads: list[Operation]) -> dict[str, list[ParameterRow]]:
    """The rows of each read's file; raises one error that lists every unusable file."""
    rows, problems = {}, []
    for read in reads:
        try:
            rows[read.name] = _read_file(parameter_file(folder, int(read.name[2:])), read)
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise bad_inputs(f"The parameters in {folder} cannot be used:", problems)
    return rows


def _read_file(path: Path, read: Operation) -> list[ParameterRow]:
    order = _FILE_ORDER.get(read.name, range(len(read.arguments)))
    columns = [read.arguments[position] for position in order]
    names = [column.name for column in columns]
    older = [_OLDER_NAMES[name] for name in names]
    table = headers.recognise(path, names, older, any_header=True)
    rows = [
        ParameterRow(path, line, tuple(values[order.index(at)] for at in range(len(order))))
        for line, values in table.values([column.kind.parse for column in columns])
    ]
    if not rows:
        raise InputError(f"{path} has a header but no parameters. Get a fresh copy.")
    return rows


def read_interleave_ms(folder: Path) -> int | None:
    """From updateStream.properties, or None if the folder has none."""
    path = folder / "updateStream.properties"
    if not path.exists():
        return None
    setting = properties.read(path).get(_INTERLEAVE_KEY)
    try:
        if setting is None:
            raise ValueError("it is missing")
        value = fields.bigint(setting.value)
        if not 1 <= value <= LONGEST_INTERLEAVE_MS:
            raise ValueError(f"{value} is not from 1 to {LONGEST_INTERLEAVE_MS}")
    except ValueError as error:
        raise InputError(
            f"{setting.origin if setting else path}, key {_INTERLEAVE_KEY}: {error}. "
            "Correct it, or give --update-interleave."
        ) from None
    return value
