"""The SQL of the keys `setup` and `teardown`: reading it, running it, and describing it safely."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psycopg

from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError
from rowhop_loader import definitions, sql_files, sql_tokens
from rowhop_loader.sql_files import Part, SqlFile

_SETS_FOR_ALL = re.compile(r"alter (system|(role|user|database) \S+ (in database \S+ )?set)\b")
_MAY_HOLD_SECRET = re.compile(r"passw|pwd|secret|token|credential|crypt|_key|://", re.IGNORECASE)
_LONGEST_SUMMARY = 200


@dataclass(frozen=True)
class Statements:
    parts: Sequence[Part] = field(default=(), repr=False)

    def __bool__(self) -> bool:
        return bool(self.parts)

    @property
    def summary(self) -> str | None:
        """The text without its comments and strings, and a checksum that tells setups apart."""
        if not self.parts:
            return None
        text = "; ".join(_without_strings(part.text) for part in self.parts)
        if len(text) > _LONGEST_SUMMARY:
            text = text[:_LONGEST_SUMMARY] + "…"
        # A password could be guessed from its checksum.
        safe = (without_secrets(part.text) for part in self.parts)
        return f"{text} ({definitions.checksum(';'.join(safe))[:8]})"

    def run(self, dsn: str, schema: str) -> None:
        """In one session, in which each statement is committed by itself."""
        with database.connect(dsn, {"search_path": f"{schema}, public"} if schema else {}) as conn:
            for part in self.parts:
                try:
                    _execute(conn, part.text)
                except psycopg.Error as error:
                    if not may_hold_secret(part.text):
                        raise part.blame(error) from None
                    raise part.refusal(
                        f"the statement failed with {type(error).__name__}. The server's message "
                        "is not shown, as it may hold a password. Correct the SQL."
                    ) from None
            conn.execute("SELECT pg_stat_force_next_flush()")  # What it changed is counted now.


def read(given: str | Sequence[str], origin: str, folder: Path) -> Statements:
    """Each text is SQL, or the path of a .sql file, which starts at `folder`."""
    parts: list[Part] = []
    for text in [given] if isinstance(given, str) else given:
        file = SqlFile(Path(origin), text)
        if text.lower().endswith(".sql") and not re.search(r"\n|;|--\s", text):
            path = folder / text
            if not path.is_file():
                raise InputError(f"{origin}: there is no file {path}. Correct the path.")
            file = sql_files.read(path)
        try:
            parts += file.parts
        except InputError as error:
            cause = str(error).removesuffix("The kit runs the file in its own transaction.")
            raise InputError(f"{cause}Each statement is committed by itself.") from None
    for part in parts:
        if _SETS_FOR_ALL.match(part.opening):
            raise part.refusal("that would change other variants too. Use the key settings.NAME.")
    return Statements(tuple(parts))


def may_hold_secret(text: str) -> bool:
    return bool(_MAY_HOLD_SECRET.search(text))


def without_secrets(text: str) -> str:
    return _without_strings(text) if may_hold_secret(text) else text


def _execute(conn: Connection, text: str) -> None:
    try:
        conn.execute(text)
    except psycopg.errors.ActiveSqlTransaction:  # Behind a pooler, the kit had opened one.
        conn.execute_alone(text)


def _without_strings(text: str) -> str:
    words, end = [], 0
    for token in sql_tokens.tokens(text):
        word = text[token.start : token.end]
        space = " " if token.start > end else ""
        words.append(space + ("'…'" if token.word == sql_tokens.STRING else word))
        end = token.end
    return "".join(words)
