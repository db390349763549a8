"""Reads script files, and refuses what is malformed or not supported."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rowhop.suites.script import expressions, sql_text
from rowhop.suites.script.program import (
    Assign,
    Command,
    Jump,
    Pipeline,
    Query,
    Script,
    Sleep,
    Sql,
    refusal,
)
from rowhop.suites.script.values import NAME, ScriptError
from rowhop_core import delimited
from rowhop_core.errors import InputError

_LONGEST = 1 << 20
_META_COMMAND = re.compile(r"\\((?:\\\n|[^\n])*+)")
_FIRST_WORD = re.compile(r"[ \t\f\v]*([^ \t\f\v]*)[ \t\f\v]*(.*)")
_SLEEP = re.compile(rf"(?i)(:{NAME}|[0-9]+)\s*(us|ms|s|)")
_UNITS_NS = {"us": 10**3, "ms": 10**6, "s": 10**9, "": 10**9}
_WITH_ARGUMENTS = ("set", "sleep", "gset", "aset", "if", "elif")
_WITHOUT = ("else", "endif", "startpipeline", "syncpipeline", "endpipeline")


def read_all(files: Sequence[Path]) -> tuple[Script, ...]:
    """Each is FILE or FILE@WEIGHT. Those of weight 0 are checked, and then left out."""
    if not files:
        raise InputError("There is no script to run. Name one with -f FILE, or the key 'file'.")
    by_name: dict[str, Script] = {}
    for script in (script for script in map(_read, files) if script.weight):
        if (first := by_name.setdefault(script.name, script)) is not script:
            raise InputError(
                f"{first.path} and {script.path} would both be the operation {script.name}. "
                "Rename one, or name it once with a weight, as in FILE@2."
            )
    if not by_name:
        raise InputError("Every script has the weight 0. Give at least one a higher weight.")
    return tuple(by_name.values())


def parse(text: str, path: str) -> tuple[Command, ...]:
    if len(text) > _LONGEST:
        raise InputError(f"{path} is larger than 1 MiB, too large for a script. Check the path.")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise refusal(path, line, "the text has a zero byte", "Save it as UTF-8.")
    reader = _Reader(text)
    try:
        reader.read()
    except ScriptError as error:
        raise refusal(path, reader.line, error) from None
    if not reader.commands:
        raise InputError(f"{path} has no commands. Put SQL or pgbench's meta commands in it.")
    return tuple(reader.commands)


def _read(path: Path) -> Script:
    weight = 1
    if weighted := re.fullmatch(r"(.+)@([0-9]{1,9})", path.name):
        path, weight = path.parent / weighted[1], int(weighted[2])
    elif "@" in path.name and not path.exists():
        raise InputError(f"There is no file {path}. A weight after @ must be a whole number.")
    text = re.sub(r"\r\n?", "\n", delimited.settings_text(path))
    name = path.stem.encode(errors="replace").decode()
    return Script(name, str(path), weight, text, parse(text, str(path)))


@dataclass
class _Conditional:
    """An \\if whose \\endif has not come yet. The numbers are indexes of its jumps."""

    line: int
    to_next_branch: int | None
    """None after \\else."""
    to_end: list[int] = field(default_factory=list)


class _Reader:
    def __init__(self, text: str) -> None:
        self.commands: list[Command] = []
        self.line = 1
        self._text, self._position = text, 0
        self._conditionals: list[_Conditional] = []
        self._pipeline_line: int | None = None
        self._after_sql = False

    def read(self) -> None:
        while self._skip_blanks():
            meta = _META_COMMAND.match(self._text, self._position)
            if meta and not meta[1].startswith(";"):
                word, rest = _split(meta[1].replace("\\\n", " "))
                self._meta_command(word.lower(), rest)
                self._move_to(meta.end())
                self._after_sql = False
            else:
                self.commands.append(self._query())
                self._after_sql = True
        if self._conditionals:
            self.line = self._conditionals[-1].line
            raise ScriptError("this \\if has no \\endif")
        if self._pipeline_line:
            self.line = self._pipeline_line
            raise ScriptError("this \\startpipeline has no \\endpipeline")

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _skip_blanks(self) -> bool:
        """Returns whether anything is left."""
        while (position := sql_text.after_blanks(self._text, self._position)) > self._position:
            self._move_to(position)
        return self._position < len(self._text)

    def _skip(self, sign: str) -> bool:
        if found := self._text.startswith(sign, self._position):
            self._position += len(sign)
        return found

    def _query(self) -> Query:
        statements = list[Sql]()
        while not statements or self._skip("\\;"):
            self._skip_blanks()
            sql, end = sql_text.statement(self._text, self._position, self.line)
            if sql.words[:1] == ("copy",) and {"stdin", "stdout"} & set(sql.words):
                raise ScriptError("COPY from or to the client is not supported")
            statements.append(sql)
            self._move_to(end)
        self._skip(";")
        # A lone semicolon stays, since it is how scripts time a bare round trip.
        kept = [sql for sql in statements if any(sql.pieces)] or statements[:1]
        return Query(kept[0].line, tuple(kept))

    def _meta_command(self, word: str, rest: str) -> None:
        if word not in (known := _WITH_ARGUMENTS + _WITHOUT):
            if word in ("shell", "setshell"):
                raise ScriptError(f"\\{word} is not supported (pass values in with -D or \\gset)")
            listed = ", ".join(f"\\{one}" for one in known)
            raise ScriptError(f"\\{word[:40]} is none of the supported commands: {listed}")
        if rest and word in _WITHOUT:
            raise ScriptError(f"\\{word} takes no argument")
        if word == "set":
            name, expression = _split(rest)
            self.commands.append(Assign(self.line, _checked(name), expressions.parse(expression)))
        elif word == "sleep":
            if not (sleep := _SLEEP.fullmatch(rest)):
                raise ScriptError("\\sleep takes a whole number or a :variable, then us, ms or s")
            amount, unit_ns = expressions.parse(sleep[1]), _UNITS_NS[sleep[2].casefold()]
            self.commands.append(Sleep(self.line, amount, unit_ns))
        elif word in ("gset", "aset"):
            self._store(word, rest)
        elif word.endswith("pipeline"):
            self._pipeline(word)
        else:
            self._branch(word, rest)

    def _store(self, word: str, prefix: str) -> None:
        if not self._after_sql:
            raise ScriptError(f"\\{word} must follow a SQL statement")
        if self._pipeline_line:
            raise ScriptError(f"\\{word} cannot be used in a pipeline")
        query = self.commands[-1]
        assert isinstance(query, Query)
        self.commands[-1] = replace(
            query, store="gset" if word == "gset" else "aset", prefix=prefix and _checked(prefix)
        )

    def _pipeline(self, word: str) -> None:
        if word == "startpipeline":
            if self._pipeline_line:
                raise ScriptError(f"the pipeline of line {self._pipeline_line} is still open")
            self._pipeline_line = self.line
        elif not self._pipeline_line:
            raise ScriptError(f"\\{word} has no \\startpipeline before it")
        elif word == "endpipeline":
            self._pipeline_line = None
        self.commands.append(Pipeline(self.line, word))

    def _branch(self, word: str, rest: str) -> None:
        if word == "if":
            self._conditionals.append(_Conditional(self.line, self._jump(expressions.parse(rest))))
            return
        if not self._conditionals:
            raise ScriptError(f"\\{word} has no \\if before it")
        conditional = self._conditionals[-1]
        if word == "endif":
            self._conditionals.pop()
            for index in [conditional.to_next_branch, *conditional.to_end]:
                self._land_here(index)
            return
        if conditional.to_next_branch is None:
            raise ScriptError(f"\\{word} comes after the \\else")
        conditional.to_end.append(self._jump(False))
        self._land_here(conditional.to_next_branch)
        conditional.to_next_branch = self._jump(expressions.parse(rest)) if word == "elif" else None

    def _jump(self, unless: expressions.Expression) -> int:
        self.commands.append(Jump(self.line, unless))
        return len(self.commands) - 1

    def _land_here(self, index: int | None) -> None:
        if index is not None:
            jump = self.commands[index]
            assert isinstance(jump, Jump)
            self.commands[index] = replace(jump, target=len(self.commands))


def _split(text: str) -> tuple[str, str]:
    """The first word, and the rest."""
    match = _FIRST_WORD.match(text)
    assert match
    return match[1], match[2].rstrip(" \t\f\v")


def _checked(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ScriptError(f"{name[:40]!r} is not a variable's name, such as user_id")
    return name
