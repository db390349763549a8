"""Puts a folder's operations into the database, and points at the line where one fails."""

import re
from dataclasses import replace

import psycopg

from rowhop.engine.contract import Statement
from rowhop.runner import own_files, result_columns
from rowhop.suites.snb.folder.files import Folder
from rowhop.suites.snb.operations import OPERATIONS
from rowhop_core.database import Connection
from rowhop_loader import definitions, manifest, routines, sql_files, sql_tokens
from rowhop_loader.manifest import Manifest
from rowhop_loader.sql_files import Part

_IN_ROUTINE = re.compile(r"PL/pgSQL function (?:\w+\.)?(\w+)\(.*\) line (\d+)")


def statements(folder: Folder) -> dict[str, Statement]:
    made = {}
    for name, file in folder.operations.items():
        operation, routine = OPERATIONS[name], own_files.entry_routine(file, name)
        text = file.parts[0].text
        if routine:
            text = own_files.call_of(routine, folder.schema, len(operation.arguments))
        made[name] = operation.statement(text)
    return made


def install(conn: Connection, folder: Folder) -> Manifest:
    """Create the routines as the files now have them, and try every call. Needs a transaction."""
    schema, loaded = folder.schema, manifest.require(conn, folder.schema)
    if earlier := loaded.objects.get("routines"):
        conn.execute(f"DROP ROUTINE IF EXISTS {', '.join(earlier)}")
    others = routines.of_schema(conn, schema)

    def create(part: Part) -> None:
        with conn.transaction():
            conn.execute(part.text)

    parts = [part for file in folder.routines for part in file.parts]
    sql_files.create_in_any_order(parts, create, Part.blame)
    for name, statement in statements(folder).items():
        _check_call(conn, folder, name, statement)
    created = [routine for routine in routines.of_schema(conn, schema) if routine not in others]
    names = [*(earlier or []), *(routine.signature for routine in created)]
    replaced = {f"routine {re.split(r'[.(]', name)[1]}" for name in names}
    # A change to anything else stays a change since the load, which a run warns of.
    defined = {key: one for key, one in loaded.definitions.items() if key not in replaced}
    defined |= {key: one for key, one in definitions.take(conn, schema).items() if key in replaced}
    objects = loaded.objects | {"routines": [routine.signature for routine in created]}
    manifest.save(conn, schema, loaded := replace(loaded, definitions=defined, objects=objects))
    return loaded


def place_of(folder: Folder, operation: str, error: psycopg.Error) -> str:
    """The file and line of the innermost routine that the error names, or else of the operation."""
    by_name = {part.routine: part for file in folder.routines for part in file.parts}
    for name, line in _IN_ROUTINE.findall(error.diag.context or ""):
        if part := by_name.get(name):
            strings = (t for t in sql_tokens.tokens(part.text) if t.word == sql_tokens.STRING)
            body = max(strings, key=lambda token: token.end - token.start)
            lines_above = part.text.count("\n", 0, body.start)
            return f"{part.path}, line {part.line + lines_above + int(line) - 1}"
    first = folder.operations[operation].parts[0]
    return f"{first.path}, line {first.line}"


def _check_call(conn: Connection, folder: Folder, name: str, statement: Statement) -> None:
    file = folder.operations[name]
    routine = own_files.entry_routine(file, name)
    part = routine or file.parts[0]
    try:
        columns = result_columns.of(conn, statement.sql, statement.parameter_types)
    except psycopg.Error as error:
        if routine is None:
            raise part.blame(error) from None
        raise part.refusal(
            f"{name} calls it with ({', '.join(statement.parameter_types)}), which fails: "
            f"{error.diag.message_primary}. Give it those arguments."
        ) from None
    if fault := result_columns.fault(name, OPERATIONS[name].result_types, columns):
        raise part.refusal(f"it {fault}")
