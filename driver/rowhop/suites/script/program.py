"""A script that has been read: a flat list of commands, in which \\if has become jumps."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from rowhop.suites.script.expressions import Expression
from rowhop_core.errors import InputError


class Use(NamedTuple):
    """A `:name` in SQL."""

    name: str
    stands_alone: bool
    """False within quotes or as a part of a word, where no parameter can take its place."""
    optional: bool
    """Whether it is good SQL as it stands, like 'HH24:MI' or tags[1:n], if no variable is meant."""


@dataclass(frozen=True)
class Sql:
    """One statement."""

    line: int
    pieces: tuple[str | Use, ...]
    words: tuple[str, ...]
    """Those outside quotes and comments, in lower case."""
    preparable: bool = False
    """Set once the server has shown that parameters can stand for its variables."""

    @property
    def uses(self) -> list[Use]:
        return [piece for piece in self.pieces if isinstance(piece, Use)]

    @property
    def begins(self) -> bool:
        return self.words[:1] in (("begin",), ("start",))

    @property
    def ends(self) -> bool:
        """Whether it leaves no transaction open."""
        if self.words[:1] in (("commit",), ("end",), ("rollback",), ("abort",)):
            return not self.chains and "to" not in self.words
        return self.words[:2] == ("prepare", "transaction")

    @property
    def chains(self) -> bool:
        return self.words[-2:] == ("and", "chain")

    def using_only(self, is_variable: Callable[[Use], bool]) -> "Sql":
        """Every other `:name` becomes plain text."""
        pieces = (p if isinstance(p, str) or is_variable(p) else f":{p.name}" for p in self.pieces)
        return replace(self, pieces=tuple(pieces))

    def numbered(self) -> str:
        """With $1, $2 and so on for its variables."""
        numbers = iter(range(1, len(self.pieces) + 1))
        return "".join(p if isinstance(p, str) else f"${next(numbers)}" for p in self.pieces)

    def filled(self, texts: Mapping[str, str]) -> str:
        return "".join(
            p if isinstance(p, str) else texts.get(p.name, f":{p.name}") for p in self.pieces
        )


@dataclass(frozen=True)
class Query:
    """What is sent at once: one statement, or several that `\\;` joins."""

    line: int
    statements: tuple[Sql, ...]
    store: Literal["gset", "aset"] | None = None
    prefix: str = ""

    @property
    def stored(self) -> tuple[Sql, ...]:
        """The statements whose columns become variables."""
        if self.store is None:
            return ()
        return self.statements[-1:] if self.store == "gset" else self.statements


@dataclass(frozen=True)
class Assign:
    line: int
    name: str
    expression: Expression


@dataclass(frozen=True)
class Jump:
    """Goes on at the command with the index `target`, unless the expression is true."""

    line: int
    expression: Expression
    target: int = -1


@dataclass(frozen=True)
class Sleep:
    line: int
    expression: Expression
    unit_ns: int


@dataclass(frozen=True)
class Pipeline:
    line: int
    word: str
    """startpipeline, syncpipeline or endpipeline."""


Command: TypeAlias = Query | Assign | Jump | Sleep | Pipeline


@dataclass(frozen=True)
class Script:
    name: str
    path: str
    weight: int
    text: str
    commands: tuple[Command, ...]

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.text.strip().encode()).hexdigest()[:16]

    @property
    def statements(self) -> list[Sql]:
        return [sql for one in self.commands if isinstance(one, Query) for sql in one.statements]

    def prefixed(self, text: str) -> "Script":
        """With this before each of its statements."""

        def changed(query: Query) -> Query:
            statements = (replace(sql, pieces=(text, *sql.pieces)) for sql in query.statements)
            return replace(query, statements=tuple(statements))

        commands = (changed(one) if isinstance(one, Query) else one for one in self.commands)
        return replace(self, commands=tuple(commands))

    def walk(self) -> Iterator[tuple[Command, bool]]:
        """Each command, and whether it runs every time."""
        skippable_before = 0
        for index, command in enumerate(self.commands):
            yield command, index >= skippable_before
            if isinstance(command, Jump):
                skippable_before = max(skippable_before, command.target)


def refusal(path: str, line: int, cause: object, remedy: str = "Correct the script.") -> InputError:
    return InputError(f"{path}, line {line}: {cause}. {remedy}")
