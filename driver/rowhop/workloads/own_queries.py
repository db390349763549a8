"""Puts a user's own SQL in place of some operations, for as long as one command runs."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import psycopg
from psycopg import pq, sql

from rowhop.engine.contract import Statement
from rowhop.workloads import calls
from rowhop_loader import definitions, delimited, replacement
from rowhop_loader.database import Connection
from rowhop_loader.errors import InputError, bad_inputs

_CREATES = r"(?im)^\s*CREATE\s+(?:OR\s+REPLACE\s+)?(?:FUNCTION|PROCEDURE)\s+(?:{}\.)?(\w+)\s*\("
_COMMENTS = re.compile(r"--[^\n]*|/\*.*?\*/", re.DOTALL)
_CALLS = re.compile(r"(?i)[\s(]*(SELECT|WITH|VALUES|TABLE|INSERT|UPDATE|DELETE|MERGE|CALL)\b")
_DEFINES = re.compile(r"CREATE .*|COMMENT|(ALTER|DROP) (FUNCTION|PROCEDURE|ROUTINE)")
"""The command tags that a file of routines may give."""


@dataclass(frozen=True)
class OwnQueries:
    sql: dict[str, str] = field(default_factory=dict)
    """By operation, the statement to call."""
    sources: dict[str, str] = field(default_factory=dict)
    """By operation, the text of its file."""
    routines: frozenset[str] = frozenset()
    """The operations whose statements call a routine that is gone after the command."""

    @property
    def checksums(self) -> dict[str, str]:
        return {n: hashlib.sha256(t.encode()).hexdigest()[:16] for n, t in self.sources.items()}

    def as_sql(self, statement: Statement, arguments: Sequence[Any]) -> str:
        """A call as it ran, as far as that can be pasted."""
        text = self.sql.get(statement.operation, statement.sql)
        if statement.operation in self.routines:
            note = f"/* Ran your own routine, not this one: {statement.operation}.sql */ "
            return note + calls.as_sql(statement, arguments)
        # The line break ends any comment on the last line.
        ended = text if text is statement.sql else f"{text.strip().rstrip(';')}\n"
        return calls.as_sql(replace(statement, sql=ended), arguments)

    @property
    def warnings(self) -> list[str]:
        note = f"{', '.join(self.sql)} ran your own SQL (--queries), not the kit's."
        return [note] if self.sql else []


@contextmanager
def installed(
    conn: Connection, dsn: str, schema: str, folder: Path | None, statements: Sequence[Statement]
) -> Iterator[OwnQueries]:
    """A file holds one statement with $1, $2 and so on, or else creates the operation's routine.

    Routines go into a scratch schema, so the kit's own stay as they are.
    """
    if folder is None:
        yield OwnQueries()
        return
    files = _files(folder, statements)
    texts = {statement: _read(path) for statement, path in files.items()}
    creates = re.compile(_CREATES.format(schema))
    created = {name.lower() for text in texts.values() for name in creates.findall(text)}
    with replacement.temporary_schema(conn, dsn, f"{schema}_queries") as scratch:

        def moved(text: str) -> str:
            return re.sub(
                rf"(?i)\b{schema}\.(\w+)",
                lambda found: f"{scratch}.{found[1]}" if found[1].lower() in created else found[0],
                text,
            )

        chosen = {}
        for statement, text in texts.items():
            if creates.search(text):
                _create(conn, schema, scratch, files[statement], moved(text))
                chosen[statement] = moved(statement.sql)
                if chosen[statement] == statement.sql:
                    raise InputError(
                        f"{files[statement]} does not create the routine in `{statement.sql}`. "
                        "Give it that name, or make the file a single statement."
                    )
            elif _CALLS.match(_COMMENTS.sub(" ", text)):
                chosen[statement] = moved(text)
            else:
                raise InputError(
                    f"{files[statement]} holds neither a query, a write or a CALL, nor a routine. "
                    "Start each CREATE FUNCTION or PROCEDURE on a new line, with an unquoted name."
                )
        for other in statements:
            if other not in files and moved(other.sql) != other.sql:
                raise InputError(
                    f"A file in {folder} creates the routine of {other.operation}, which would not "
                    f"run it. Move that routine to {other.operation}.sql, or rename it."
                )
        altered = frozenset(s.operation for s, text in chosen.items() if text != texts[s])
        for statement, text in chosen.items():
            _check_shape(conn, files[statement], statement, text, as_typed=text == texts[statement])
        yield OwnQueries(
            {statement.operation: text for statement, text in chosen.items()},
            {statement.operation: text for statement, text in texts.items()},
            altered,
        )


def _files(folder: Path, statements: Sequence[Statement]) -> dict[Statement, Path]:
    if not folder.is_dir():
        raise InputError(f"--queries: {folder} is not a folder. Name one with .sql files.")
    found: dict[Statement, Path] = {}
    problems = []
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() != ".sql" or path.name.startswith("."):
            continue
        stem = f"{path.stem.upper()}_"
        statement = next((s for s in statements if stem.startswith(f"{s.operation}_")), None)
        if statement is None:
            example = f"{statements[0].operation}.sql"
            problems.append(f"{path} is named after no operation. Name it like {example}.")
        elif statement in found:
            problems.append(
                f"{found[statement]} and {path} are both {statement.operation}. Keep one."
            )
        else:
            found[statement] = path
    if problems or not found:
        raise bad_inputs(f"{folder} cannot be used:", problems or [f"{folder} has no .sql file."])
    return found


def _read(path: Path) -> str:
    text = delimited.settings_text(path)
    if "\0" in text or not text.strip():
        raise InputError(f"{path} is empty, or is not text. Put the operation's SQL in it.")
    return re.sub(r"\r\n?", "\n", text)


def _create(conn: Connection, schema: str, scratch: str, path: Path, text: str) -> None:
    try:
        with conn.transaction():
            before = definitions.take(conn, schema)
            conn.execute(f"SET LOCAL search_path = {scratch}, public")
            _refuse_commits(conn, path, text)
            tags = [result.statusmessage or "" for result in conn.execute(text).results()]
            if changed := definitions.take(conn, schema).items() ^ before.items():
                raise InputError(
                    f"{path} changes {min(changed)[0]} in schema {schema}, which would outlast "
                    "this command. Do that yourself beforehand; runs then say that it was changed."
                )
            if other := [tag for tag in tags if not _DEFINES.fullmatch(tag)]:
                raise InputError(
                    f"{path} has a {other[0].split()[0]} statement beside its routines. Leave only "
                    "definitions; a setting belongs in the routine's own SET clause."
                )
    except psycopg.DatabaseError as error:
        raise _refusal(path, text, error) from None


def _refuse_commits(conn: Connection, path: Path, text: str) -> None:
    """A trial within DO, where nothing can commit. Other errors are left to the real execution."""
    trial = sql.Literal(f"BEGIN EXECUTE {sql.Literal(text).as_string(conn)}; END")
    try:
        with conn.transaction(force_rollback=True):
            conn.execute(f"DO {trial.as_string(conn)}")
    except psycopg.errors.FeatureNotSupported as error:
        raise InputError(
            f"{path}: {error.diag.message_primary}. Leave only definitions, and no BEGIN or COMMIT."
        ) from None
    except psycopg.DatabaseError:
        return


def _check_shape(
    conn: Connection, path: Path, statement: Statement, text: str, *, as_typed: bool
) -> None:
    """The workload reads ids out of the rows, and a wrong column could pass for a fast answer."""
    oids = [conn.adapters.types.get_oid(kind) for kind in statement.parameter_types]
    shapes = []
    for one in (statement.sql, text):
        with conn.transaction():
            result = conn.pgconn.prepare(b"", one.encode(), oids)
            if result.status == pq.ExecStatus.FATAL_ERROR:
                error = psycopg.errors.error_from_result(result)
                raise _refusal(path, text if as_typed else "", error)
            shape = conn.pgconn.describe_prepared(b"")
            kinds = [shape.ftype(column) for column in range(shape.nfields)]
            query = "SELECT format_type(t, NULL) FROM unnest(%s::oid[]) AS t"
            shapes.append([name for (name,) in conn.execute(query, [kinds])])
    alike = {"bigint": "integer", "smallint": "integer", "character varying": "text"}
    wanted, given = ([alike.get(name, name) for name in shape] for shape in shapes)
    if wanted and wanted != given:
        raise InputError(
            f"{path} returns ({', '.join(shapes[1])}), but {statement.operation} returns "
            f"({', '.join(shapes[0])}). Return those columns, in that order."
        )


def _refusal(path: Path, text: str, error: psycopg.Error) -> InputError:
    position = int(error.diag.statement_position or 0) if text else 0
    line = text.count("\n", 0, position) + 1
    place = f"{path}, line {line}" if position else str(path)
    return InputError(f"{place}: {error.diag.message_primary or error}. Correct the SQL.")
