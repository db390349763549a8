"""A user's file of SQL, cut into statements, so that an error can name its line."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import psycopg
from psycopg.rows import TupleRow

from rowhop_core import delimited
from rowhop_core.database import Connection
from rowhop_core.errors import InputError
from rowhop_loader import sql_tokens

T = TypeVar("T")

_CREATES_ROUTINE = re.compile(r"create (?:or replace )?(?:function|procedure) (?:\S+ \. )?(\S+) \(")
_NAMES_SCHEMA = re.compile(r"(?:create (?:or replace )?|comment on )\w+ (\S+) \.")
_ENDS_TRANSACTION = re.compile(r"(begin|start|commit|end|abort|rollback|prepare transaction)\b")
_CALLS = re.compile(r"[( ]*(select|with|values|table|insert|update|delete|merge|call)\b")
_OPENING_WORDS = 8


@dataclass(frozen=True)
class Part:
    """One statement of a file, without its semicolon."""

    path: Path
    line: int
    text: str
    opening: str
    """Its first few words and signs, in lower case and with a space between them."""

    @property
    def routine(self) -> str | None:
        """The name of the function or procedure that it creates."""
        match = _CREATES_ROUTINE.match(self.opening)
        return match[1] if match else None

    @property
    def schema(self) -> str | None:
        """The schema that it names for the routine that it creates or comments on."""
        match = _NAMES_SCHEMA.match(self.opening)
        return match[1] if match else None

    @property
    def is_call(self) -> bool:
        """Whether it is a query, a write or a CALL."""
        return bool(_CALLS.match(self.opening))

    def execute(self, conn: Connection) -> list[TupleRow]:
        try:
            cursor = conn.execute(self.text)
        except psycopg.Error as error:
            if conn.broken or conn.closed:
                raise
            raise self.blame(error) from None
        return cursor.fetchall() if cursor.description else []

    def refusal(self, cause: str, lines_down: int = 0) -> InputError:
        return InputError(f"{self.path}, line {self.line + lines_down}: {cause}")

    def blame(self, error: psycopg.Error) -> InputError:
        """The server's error, at the line that it points to, or else at the statement's first."""
        said = error.diag
        sentences = [said.message_primary or str(error), said.message_detail]
        sentences.append(said.message_hint or "Correct the SQL.")
        cause = " ".join(f"{text.rstrip('.')}." for text in sentences if text)
        return self.refusal(cause, self.text.count("\n", 0, int(said.statement_position or 0)))


@dataclass(frozen=True)
class SqlFile:
    path: Path
    text: str

    @cached_property
    def parts(self) -> list[Part]:
        """Refuses a statement that would end the transaction in which the kit runs the file."""
        parts, line, counted = [], 1, 0
        for tokens in _split(self.text):
            start = tokens[0].start
            line, counted = line + self.text.count("\n", counted, start), start
            opening = " ".join(token.word for token in tokens[:_OPENING_WORDS])
            parts.append(part := Part(self.path, line, self.text[start : tokens[-1].end], opening))
            if command := next((token for token in tokens if token.word == "\\"), None):
                lines_down = self.text.count("\n", start, command.start)
                raise part.refusal("psql's backslash commands do not work here.", lines_down)
            if match := _ENDS_TRANSACTION.match(opening):
                word = match[1].upper()
                raise part.refusal(f"remove {word}. The kit runs the file in its own transaction.")
        return parts


def read(path: Path) -> SqlFile:
    text = re.sub(r"\r\n?", "\n", delimited.settings_text(path))
    if "\0" in text:
        raise InputError(f"{path} is not text in UTF-8. Save it as UTF-8.")
    return SqlFile(path, text)


def in_folder(folder: Path) -> list[Path]:
    """Its files of SQL, without the hidden ones that editors and file managers leave there."""
    paths = sorted(folder.iterdir(), key=_numbers_as_numbers) if folder.is_dir() else []
    return [path for path in paths if path.suffix.lower() == ".sql" and path.name[0] != "."]


def create_in_any_order(
    items: Iterable[T],
    create: Callable[[T], object],
    blame: Callable[[T, psycopg.Error], Exception],
) -> None:
    """A routine in the language SQL can be created only after those that it calls."""
    waiting = list(items)
    while waiting:
        failed: list[tuple[T, psycopg.Error]] = []
        for item in waiting:
            try:
                create(item)
            except psycopg.errors.UndefinedFunction as error:
                failed.append((item, error))
            except psycopg.DatabaseError as error:
                raise blame(item, error) from None
        if len(failed) == len(waiting):
            raise blame(*failed[0])
        waiting = [item for item, _ in failed]


def _numbers_as_numbers(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path.name)


def _split(text: str) -> Iterator[list[sql_tokens.Token]]:
    """A semicolon ends a statement unless it stands in parentheses or after BEGIN ATOMIC."""
    tokens: list[sql_tokens.Token] = []
    parentheses = blocks = 0
    previous = ""
    for token in sql_tokens.tokens(text):
        word = "" if text[token.start] == '"' else token.word
        if word == ";" and parentheses <= 0 and not blocks:
            if tokens:
                yield tokens
            tokens, parentheses = [], 0
            continue
        tokens.append(token)
        parentheses += (word == "(") - (word == ")")
        if (previous, word) == ("begin", "atomic") or (blocks and word == "case"):
            blocks += 1
        elif blocks and word == "end":
            blocks -= 1
        previous = word
    if tokens:
        yield tokens
