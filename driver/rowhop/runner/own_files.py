"""Reads the folder of `--queries`: which file replaces what, and which routines it creates."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rowhop.engine.contract import Statement
from rowhop_core.errors import InputError, bad_inputs
from rowhop_loader import sql_files, sql_tokens
from rowhop_loader.sql_files import Part, SqlFile

_CREATES = (
    r"(?im)^\s*(?P<create>CREATE)\s+(?:OR\s+REPLACE\s+)?(?:FUNCTION|PROCEDURE)\s+"
    r"(?:{}\.)?(?P<name>\w+)\s*\("
)
_COMMENTS = re.compile(r"--[^\n]*|/\*.*?\*/", re.DOTALL)
_CALLS = re.compile(r"(?i)[\s(]*(SELECT|WITH|VALUES|TABLE|INSERT|UPDATE|DELETE|MERGE|CALL)\b")


@dataclass(frozen=True)
class OwnFile:
    path: Path
    name: str
    """That of the operation, or of the helper routine, which it replaces."""
    statement: Statement | None
    """The kit's call of that operation; None for a helper routine."""
    text: str
    creates: frozenset[str]
    """The names of its routines; none if it is a single statement."""


def read(
    folder: Path, schema: str, statements: Sequence[Statement], routines: Collection[str]
) -> list[OwnFile]:
    """A file is named after one of the operations, or else after one of the kit's `routines`."""
    if not folder.is_dir():
        raise InputError(f"--queries: {folder} is not a folder. Name one with .sql files.")
    by_name: dict[str, tuple[Path, Statement | None]] = {}
    problems = []
    by_operation = {statement.operation: statement for statement in statements}
    for path in sql_files.in_folder(folder):
        statement = by_operation.get(operation_named_by(path, by_operation) or "")
        name = statement.operation if statement else path.stem.lower()
        if statement is None and name not in routines:
            problems.append(
                f"{path} is named after no operation and no routine. "
                f"Name it like {statements[0].operation}.sql."
            )
        elif name in by_name:
            problems.append(f"{by_name[name][0]} and {path} are both {name}. Keep one.")
        else:
            by_name[name] = path, statement
    if problems or not by_name:
        raise bad_inputs(f"{folder} cannot be used:", problems or [f"{folder} has no .sql file."])
    return [_read(path, name, statement, schema) for name, (path, statement) in by_name.items()]


def operation_named_by(path: Path, operations: Iterable[str]) -> str | None:
    return next((name for name in operations if _is_named_after(path.stem, name)), None)


def entry_routine(file: SqlFile, operation: str) -> Part | None:
    """Of the routines that the file creates, the one that is named after the operation."""
    named = [part for part in file.parts if _is_named_after(part.routine or "", operation)]
    like_the_file = [part for part in named if part.routine == file.path.stem.lower()]
    return next(iter(like_the_file or named[-1:]), None)


def call_of(routine: Part, schema: str, argument_count: int) -> str:
    verb = "CALL" if " procedure " in routine.opening else "SELECT * FROM"
    places = ", ".join(f"${number + 1}" for number in range(argument_count))
    return f"{verb} {schema}.{routine.routine}({places})"


def _is_named_after(name: str, operation: str) -> bool:
    return f"{name.upper()}_".startswith(f"{operation}_")


def _read(path: Path, name: str, statement: Statement | None, schema: str) -> OwnFile:
    text = sql_files.read(path).text
    if not text.strip():
        raise InputError(f"{path} is empty. Put the operation's SQL in it.")
    code = {token.start for token in sql_tokens.tokens(text)}
    creates = frozenset(
        match["name"].lower()
        for match in re.finditer(_CREATES.format(schema), text)
        if match.start("create") in code
    )
    if statement is None and name not in creates:
        raise InputError(f"{path} does not create {schema}.{name}. Give its routine that name.")
    if not creates and not _CALLS.match(_COMMENTS.sub(" ", text)):
        raise InputError(
            f"{path} holds neither a query, a write or a CALL, nor a routine. "
            "Start each CREATE FUNCTION or PROCEDURE on a new line, with an unquoted name."
        )
    return OwnFile(path, name, statement, text, creates)
