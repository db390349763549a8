"""The plans of the statements inside a routine, as they run for real parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated

import psycopg

from rowhop.config.models import Queries
from rowhop.runner import own_queries, plans
from rowhop.suites.snb.implementation import Implementation
from rowhop.suites.snb.operations import COMPLEX, OPERATIONS, SHORT, Operation
from rowhop.suites.snb.workload import fit, inputs, updates
from rowhop_core import database
from rowhop_core.errors import InputError
from rowhop_core.options import Option
from rowhop_loader.manifest import Manifest
from rowhop_loader.snb import folders, streams
from rowhop_loader.snb.load import Parameters

_INSERTS_TRIED = 2000


@dataclass(frozen=True)
class ExplainRequest:
    operation: Annotated[str, Option("Such as IC5.", form="argument")]
    values: Annotated[Sequence[str], Option("Its arguments.", form="argument")] = ()
    row: Annotated[
        int,
        Option("Without VALUES, which row of the data set's parameters to use.", low=1, high=2**31),
    ] = 1
    parameters: Parameters = None
    queries: Queries = None


@dataclass(frozen=True)
class Explained:
    call: str
    rows: int
    plans: list[str]
    """In the order in which the statements ended; the call itself is the last."""
    synthetic: bool


def explain(implementation: Implementation, dsn: str, request: ExplainRequest) -> Explained:
    """Call the operation and collect its plans. An insert is rolled back."""
    operation = OPERATIONS.get(request.operation.upper())
    if operation is None:
        raise InputError(
            f"There is no operation {request.operation!r}. "
            "Name one of IC1 to IC14, IS1 to IS7 and INS1 to INS8."
        )
    schema, statements = implementation.schema, list(implementation.statements.values())
    if (reason := implementation.lacks.get(operation.name)) is not None:
        raise InputError(f"The implementation lacks {operation.name}. {reason}")
    statement = implementation.statements[operation.name]
    with database.exclusive(dsn, schema) as conn:
        loaded = implementation.ready(conn)
        with own_queries.installed(conn, dsn, schema, request.queries, statements) as users:
            text = users.sql.get(operation.name, statement.sql)
            data = fit.LoadedData(conn, implementation)
            for arguments in _candidates(data, operation, request, loaded):
                try:
                    rows, shown = plans.collect(conn, statement, text, arguments)
                except psycopg.IntegrityError as error:
                    if request.values:
                        cause = error.diag.message_primary
                        raise InputError(f"{operation.name}: {cause}.") from None
                    continue  # It is there already, or its parent is not yet.
                setup = implementation.setup.statements(local=False)
                call = ";\n".join([*setup, users.as_sql(statement, arguments)])
                return Explained(call, rows, shown, loaded.source["synthetic"])
    raise InputError(
        f"No arguments for {operation.name} were found at or after --row {request.row}. "
        f"Give them yourself: {' '.join(argument.name for argument in operation.arguments)}."
    )


def _candidates(
    data: fit.LoadedData, operation: Operation, request: ExplainRequest, loaded: Manifest
) -> Iterator[Sequence[object]]:
    category, skipped = operation.category, request.row - 1
    if request.values:
        yield _parsed(operation, request.values)
    elif category == SHORT and (entity := operation.arguments[0].refers_to):
        yield from data.select("id", entity, "ORDER BY id OFFSET %s LIMIT 1", skipped)
    elif category == COMPLEX and (folder := request.parameters or loaded.source["parameters"]):
        rows = inputs.read_parameters(folders.parameters_folder(Path(folder)), [operation])
        yield from (row.arguments for row in rows[operation.name][skipped:])
    elif category != COMPLEX and loaded.source["updates"]:
        stream = updates.merged(streams.files(Path(loaded.source["updates"])), [operation.name])
        yield from (u.arguments() for u in islice(stream, skipped, skipped + _INSERTS_TRIED))


def _parsed(operation: Operation, values: Sequence[str]) -> list[object]:
    if len(values) != len(operation.arguments):
        names = " ".join(argument.name for argument in operation.arguments)
        raise InputError(f"{operation.name} takes {names}. Give all of them, or none.")
    parsed = []
    for argument, value in zip(operation.arguments, values, strict=True):
        try:
            parsed.append(argument.kind.parse(value))
        except ValueError as error:
            raise InputError(f"{argument.name}: {error}.") from None
    return parsed
