"""Puts a user's own SQL in place of some operations, for as long as one command runs."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psycopg
from psycopg import sql

from rowhop.engine.contract import Statement
from rowhop.runner import calls, own_files, result_columns
from rowhop.runner.own_files import OwnFile
from rowhop_core.database import Connection
from rowhop_core.errors import InputError
from rowhop_loader import definitions, replacement, routines, sql_files
from rowhop_loader.definitions import checksum
from rowhop_loader.routines import Routine
from rowhop_loader.sql_files import SqlFile

_QUALIFIED = r"(?i)\b{}\.(\w+)"
_DEFINES = re.compile(r"CREATE .*|COMMENT|(ALTER|DROP) (FUNCTION|PROCEDURE|ROUTINE)")
"""The command tags that a file of routines may give."""


@dataclass(frozen=True)
class OwnQueries:
    sql: dict[str, str] = field(default_factory=dict)
    """By operation, the statement to call."""
    sources: dict[str, str] = field(default_factory=dict)
    """By operation or helper routine, the text of its file."""
    routines: frozenset[str] = frozenset()
    """The operations whose statements call a routine that is gone after the command."""
    caveats: list[str] = field(default_factory=list)
    """Why a difference from the kit's figures may not be the effect of the user's edit."""

    @property
    def checksums(self) -> dict[str, str]:
        return {name: checksum(text) for name, text in self.sources.items()}

    @property
    def operation_checksums(self) -> dict[str, str]:
        """For `validated`. A routine may call those of any file, so it depends on them all."""
        every_file = "".join(self.sources.values())
        return {
            name: checksum(every_file if name in self.routines else self.sources[name])
            for name in self.sql
            if name in self.routines or name in self.sources
        }

    def as_sql(self, statement: Statement, arguments: Sequence[object]) -> str:
        """A call as it ran, as far as that can be pasted."""
        text = self.sql.get(statement.operation, statement.sql)
        if statement.operation in self.routines:
            note = "/* Ran with your own helper routines, not the kit's */ "
            if statement.operation in self.sources:
                note = f"/* Ran your own routine, not this one: {statement.operation}.sql */ "
            return note + calls.as_sql(statement, arguments)
        # The line break ends any comment on the last line.
        ended = text if text is statement.sql else f"{text.strip().rstrip(';')}\n"
        return calls.as_sql(replace(statement, sql=ended), arguments)

    @property
    def warnings(self) -> list[str]:
        note = f"{', '.join(self.sql)} ran your own SQL (--queries), not the kit's."
        return [note, *self.caveats] if self.sql else self.caveats


class Installed(NamedTuple):
    """A user's routines, just created in a scratch schema."""

    conn: Connection
    scratch: str
    files: Sequence[OwnFile]
    calls: dict[Statement, str]


@contextmanager
def installed(
    conn: Connection,
    dsn: str,
    schema: str,
    folder: Path | None,
    statements: Sequence[Statement],
    fit: Callable[[Installed], list[str]] = lambda _: [],
) -> Iterator[OwnQueries]:
    """A file holds one statement with $1, $2 and so on, or else creates routines.

    Routines go into a scratch schema, so the kit's own stay as they are. There they are fitted to
    the layout as the kit's were at the load, so an unchanged copy costs what the original does.
    """
    if folder is None:
        yield OwnQueries()
        return
    kit = routines.of_schema(conn, schema)
    files = own_files.read(folder, schema, statements, {routine.name for routine in kit})
    created = {name for file in files for name in file.creates}
    unmoved = _calls(schema, files, statements, kit, created)
    named = {
        name.lower()
        for text in (*unmoved.values(), *(file.text for file in files))
        for name in re.findall(_QUALIFIED.format(schema), text)
    }
    callers = _callers(named, created, kit)
    with replacement.temporary_schema(conn, dsn, f"{schema}_queries") as scratch:
        moved = partial(_moved, schema, scratch, created | {routine.name for routine in callers})
        with conn.transaction():
            conn.execute("SET LOCAL check_function_bodies = off")
            for routine in callers:
                conn.execute(moved(routine.definition))
        _create_all(conn, schema, scratch, {f.path: moved(f.text) for f in files if f.creates})
        chosen = {statement: moved(text) for statement, text in unmoved.items()}
        for file in files:
            if file.statement:
                text = chosen[file.statement]
                if file.creates and not created & routines.called_names(text):
                    raise InputError(
                        f"{file.path} does not create the routine in `{file.statement.sql}`. "
                        "Give it that name, or make the file a single statement."
                    )
                _check_shape(conn, file.path, file.statement, text, as_typed=not file.creates)
        entries = set[str]().union(*map(routines.called_names, chosen.values()))
        caveats = _unused(files, routines.reached(entries, routines.of_schema(conn, scratch)), kit)
        caveats += fit(Installed(conn, scratch, files, chosen))
        yield OwnQueries(
            {statement.operation: text for statement, text in chosen.items()},
            {file.name: file.text for file in files},
            frozenset(s.operation for s, text in chosen.items() if text != unmoved[s]),
            caveats,
        )


def _calls(
    schema: str,
    files: Sequence[OwnFile],
    statements: Sequence[Statement],
    kit: list[Routine],
    created: set[str],
) -> dict[Statement, str]:
    """The SQL of each operation that has a file, or that uses a helper which has one."""
    helpers = {name for file in files if not file.statement for name in file.creates}
    texts = {f.statement: _call(schema, f, f.statement, kit) for f in files if f.statement}
    for other in (statement for statement in statements if statement not in texts):
        entries = routines.called_names(other.sql)
        if helpers & routines.reached(entries, kit):
            texts[other] = other.sql
        elif created & entries:
            raise InputError(
                f"A file in {files[0].path.parent} creates the routine of {other.operation}, which "
                f"would not run it. Move that routine to {other.operation}.sql, or rename it."
            )
    return texts


def _call(schema: str, file: OwnFile, statement: Statement, kit: list[Routine]) -> str:
    if not file.creates:
        return file.text
    if routines.reached(routines.called_names(statement.sql), kit):
        return statement.sql
    # The implementation has a plain statement here, and so no routine whose name to take.
    entry = own_files.entry_routine(SqlFile(file.path, file.text), file.name)
    if entry is None:
        raise InputError(f"{file.path} has no routine named after {file.name}. Rename one so.")
    return own_files.call_of(entry, schema, len(statement.parameter_types))


def _callers(named: set[str], created: set[str], kit: list[Routine]) -> list[Routine]:
    """The kit's routines that lead from a named one to one that the user replaces.

    They need copies that call the user's, or its edit would never run.
    """
    kept = [routine for routine in kit if routine.name not in created]
    replaced = created & {routine.name for routine in kit}
    direct = {routine.name for routine in kept if routine.calls & replaced}
    needed = routines.reached(named, kept)
    return [r for r in kept if r.name in needed and direct & routines.reached([r.name], kept)]


def _moved(schema: str, scratch: str, names: set[str], text: str) -> str:
    return re.sub(
        _QUALIFIED.format(schema),
        lambda match: f"{scratch}.{match[1]}" if match[1].lower() in names else match[0],
        text,
    )


def _unused(files: Sequence[OwnFile], used: set[str], kit: list[Routine]) -> list[str]:
    replaceable = {routine.name for routine in kit}
    return [
        f"{file.path.name}: no operation here calls your {name}, so it was not measured."
        for file in files
        for name in sorted(file.creates & replaceable - used)
    ]


def _create_all(conn: Connection, schema: str, scratch: str, texts: dict[Path, str]) -> None:
    sql_files.create_in_any_order(
        texts,
        lambda path: _create(conn, schema, scratch, path, texts[path]),
        lambda path, error: _refusal(path, texts[path], error),
    )


def _create(conn: Connection, schema: str, scratch: str, path: Path, text: str) -> None:
    with conn.transaction():
        before = definitions.take(conn, schema)
        conn.execute(
            "SELECT set_config('search_path', %s || current_setting('search_path'), true)",
            [f"{scratch}, "],
        )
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
    try:
        wanted, given = (
            result_columns.of(conn, one, statement.parameter_types) for one in (statement.sql, text)
        )
    except psycopg.Error as error:
        raise _refusal(path, text if as_typed else "", error) from None
    if fault := result_columns.fault(statement.operation, wanted, given):
        raise InputError(f"{path} {fault}")


def _refusal(path: Path, text: str, error: psycopg.Error) -> InputError:
    position = int(error.diag.statement_position or 0) if text else 0
    line = text.count("\n", 0, position) + 1
    place = f"{path}, line {line}" if position else str(path)
    return InputError(f"{place}: {error.diag.message_primary or error}. Correct the SQL.")
