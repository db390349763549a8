"""Checks sampled ids against the loaded data, to catch inputs made for another data set."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from rowhop.engine.contract import Rows
from rowhop.suites.snb.arguments import TIME
from rowhop.suites.snb.implementation import Implementation, Named
from rowhop.suites.snb.operations import NO_PARENT, OPERATIONS, Entity, Operation
from rowhop.suites.snb.workload.inputs import ParameterRow
from rowhop.suites.snb.workload.schedule import Schedule
from rowhop.suites.snb.workload.updates import merged
from rowhop_core.database import Connection
from rowhop_core.errors import InputError

_SAMPLED_UPDATES = 2000
_SLACK = timedelta(days=366)
_NAMED: dict[str, Named] = {
    **dict.fromkeys(["countryName", "countryXName", "countryYName"], "country"),
    "firstName": "first_name",
    "tagName": "tag",
    "tagClassName": "tag_class",
}


@dataclass(frozen=True)
class Mention:
    path: Path
    line: int
    entity: Entity
    id: int

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: {self.entity} {self.id}"


def mentions(path: Path, line: int, operation: Operation, values: Sequence[Any]) -> list[Mention]:
    """The rows that a call expects to exist."""
    return [
        Mention(path, line, argument.refers_to, value)
        for argument, value in zip(operation.arguments, values, strict=True)
        if argument.refers_to and value != NO_PARENT
    ]


@dataclass(frozen=True)
class LoadedData:
    conn: Connection
    implementation: Implementation

    def select(self, columns: str, kind: Entity | Named, rest: str = "", *values: object) -> Rows:
        """`rest` follows the FROM clause, and has a %s for each of the values."""
        source = self.implementation.rows_of(kind).replace("%", "%%")
        return self.conn.execute(f"SELECT {columns} FROM {source} {rest}", values).fetchall()

    def absent(self, mentioned: Collection[Mention]) -> list[Mention]:
        present = set()
        for entity in {mention.entity for mention in mentioned}:
            ids = list({mention.id for mention in mentioned if mention.entity == entity})
            rows = self.select("id", entity, "WHERE id = ANY (%s::bigint[])", ids)
            present |= {(entity, id_) for (id_,) in rows}
        return [mention for mention in mentioned if (mention.entity, mention.id) not in present]


def check_streams(data: LoadedData, schedule: Schedule) -> None:
    needed: list[Mention] = []
    created: dict[tuple[Entity, int], Mention] = {}
    for update in islice(schedule.updates(), _SAMPLED_UPDATES):
        values = update.arguments()
        parents = mentions(update.path, update.line, update.operation, values)
        needed += [parent for parent in parents if (parent.entity, parent.id) not in created]
        if entity := update.operation.creates:
            created[entity, values[0]] = Mention(update.path, update.line, entity, values[0])
    new = set(data.absent(created.values()))
    faults = [f"{mention} is not in the loaded data" for mention in data.absent(needed)]
    faults += [f"{m} is already in the loaded data" for m in created.values() if m not in new]
    if faults:
        raise InputError(
            f"The update streams do not fit the loaded data. {faults[0]} ({len(faults)} such among "
            "the first updates). Name all the streams of this data set with --updates."
        )


def check_parameters(
    data: LoadedData, parameters: Mapping[str, Sequence[ParameterRow]], streams: Sequence[Path]
) -> Iterator[str]:
    """Raise if the parameters belong elsewhere; yield a warning if only a few look odd."""
    named = [
        mention
        for name, rows in parameters.items()
        for row in rows
        for mention in mentions(row.path, row.line, OPERATIONS[name], row.arguments)
    ]
    unknown = data.absent(named)
    if unknown:
        person_streams = [path for path in streams if "_person.csv" in path.name]
        added_later = {update.id_at(0) for update in merged(person_streams, ["INS1"])}
        unknown = [mention for mention in unknown if mention.id not in added_later]
    if not unknown:
        return
    finding = (
        f"{unknown[0]} is not in the loaded data "
        f"({len(unknown)} of the {len(named)} person ids in the parameters are not)."
    )
    # Even LDBC's own sample names a few persons who are nowhere.
    if len(unknown) / len(named) > (0.2 if len(named) >= 30 else 0.5):
        raise InputError(
            f"The parameters do not fit the loaded data. {finding} "
            "Name the parameters of this data set with --parameters."
        )
    yield f"{finding} Reads of those return nothing, and so look fast."


def idle_parameters(
    data: LoadedData, parameters: Mapping[str, Sequence[ParameterRow]]
) -> Iterator[str]:
    """Warn, once for each column, of names and dates that can match nothing in the data."""
    [(first, last)] = data.select("min(created_at), max(created_at)", "person")
    earliest, latest = first - _SLACK, last + _SLACK
    for name, rows in parameters.items():
        for position, argument in enumerate(OPERATIONS[name].arguments):
            if argument.name in _NAMED:
                known = {text for (text,) in data.select("DISTINCT name", _NAMED[argument.name])}
                odd = [row for row in rows if row.arguments[position] not in known]
            elif argument.kind is TIME:
                odd = [row for row in rows if not earliest <= row.arguments[position] <= latest]
            else:
                continue
            if odd:
                yield (
                    f"{odd[0].path}, line {odd[0].line}: {argument.name} "
                    f"{str(odd[0].arguments[position])!r} lies outside the data ({len(odd)} of "
                    f"{len(rows)} rows do). Such reads do no typical work."
                )
