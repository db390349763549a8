"""Reads the folder of `--queries`: which file replaces what, and which routines it creates."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from rowhop.engine.contract import Statement
from rowhop_core import delimited
from rowhop_core.errors import InputError, bad_inputs
from rowhop_loader import sql_tokens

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
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() != ".sql" or path.name.startswith("."):
            continue
        stem = f"{path.stem.upper()}_"
        statement = next((s for s in statements if stem.startswith(f"{s.operation}_")), None)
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


def _read(path: Path, name: str, statement: Statement | None, schema: str) -> OwnFile:
    text = re.sub(r"\r\n?", "\n", delimited.settings_text(path))
    if "\0" in text or not text.strip():
        raise InputError(f"{path} is empty, or is not text. Put the operation's SQL in it.")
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
