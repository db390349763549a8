"""Checks scripts against each other and against the server, without running any of their SQL."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from psycopg import pq
from psycopg.pq.abc import PGresult

from rowhop.results.run import DURABILITY
from rowhop.suites.script import expressions
from rowhop.suites.script.options import Protocol
from rowhop.suites.script.program import (
    Assign,
    Command,
    Pipeline,
    Query,
    Script,
    Sleep,
    Sql,
    refusal,
)
from rowhop.suites.script.values import DECIMAL
from rowhop_core.database import Connection
from rowhop_core.errors import nearest

_SYNTAX_ERROR, _NO_FUNCTION = b"42601", b"42883"
_NO_OBJECT = (b"42P01", b"42703", b"42704", b"3F000")  # A table, column, type or schema.
_MAKES_OBJECTS = re.compile(
    r"(?is)^(create|alter|do|call|import)\b|^select\b.*\binto\b|search_path|^set schema"
)
_SETS_LEVEL = re.compile(
    r"(?is)isolation\s+level|^(reset|discard)\s+all"
    r"|(^(re)?set\b|set_config).{1,30}transaction_isolation"
)
_LEVEL = re.compile(r"(?i)serializable|repeatable\s+read|read\s+(un)?committed")
_LOWERS_DURABILITY = re.compile(
    rf"""(?ix) \b (set \s+ ((local|session) \s+)? "? | set_config \s* \( \s* ')
    ({"|".join(DURABILITY)}) \b
    (?! [\s'",=]* (to [\s'"]+)? (on|true|yes|1|local|remote_\w+|default) \b)"""
)
_WRITES = re.compile(r"\b(insert|delete|merge|(?<!for )(?<!key )update)\b|^(call|do|execute)\b")
_LITERAL = re.compile(rf"(?i)[-+]?{DECIMAL}|true|false")
_PLACES_SHOWN = 5
_OWN_LEVEL = "A script's own isolation level overrules --isolation"
_NOT_DURABLE = "A script may turn durability off, which makes writes look fast"
_SAME_WRITES = (
    "Each run with this --seed draws the same random values, and nothing resets your tables. So "
    "writes may meet an earlier run's rows, and do less work. Leave out --seed, or restore the "
    "tables before each run. These statements may write"
)
_SENT_AS_TEXT = (
    "These statements cannot be prepared before the run, so they are sent as text with their "
    "variables filled in, and are planned each time"
)
_SENT_AS_VALUE = (
    "The text of a -D is sent as a value. If it is meant as SQL, as pgbench would take it by "
    "default, use -M simple"
)


@dataclass
class _Names:
    """Variables that may be set."""

    exact: set[str] = field(default_factory=set)
    prefixes: set[str] = field(default_factory=set)
    """Of each \\gset and \\aset whose columns cannot be known beforehand."""

    def __contains__(self, name: str) -> bool:
        return name in self.exact or name.startswith(tuple(self.prefixes))

    def add(self, others: "_Names") -> None:
        self.exact |= others.exact
        self.prefixes |= others.prefixes


def checked(conn: Connection, scripts: Sequence[Script], preset: Mapping[str, str]) -> list[Script]:
    """The scripts with each statement marked if it can be prepared, or else InputError."""
    settings = [[_set_by(conn, command) for command in script.commands] for script in scripts]
    assigned = _united(settings)
    at_start = _Names({*preset, "client_id"})
    anywhere = _united([[assigned, at_start]])
    for index, script in enumerate(scripts):
        others = _united([*settings[:index], *settings[index + 1 :], [at_start]])
        _check_variables(script, settings[index], others, anywhere)
        _check_transaction_ends(script)
    fixed = {name: text for name, text in preset.items() if name not in assigned}
    statements = (sql for script in scripts for sql in script.statements)
    makes_objects = any(_MAKES_OBJECTS.search(sql.filled({})) for sql in statements)
    server = _Server(conn, anywhere, fixed, makes_objects)
    return [replace(script, commands=tuple(server.commands_of(script))) for script in scripts]


def check_sleeps(scripts: Sequence[Script], timeout_s: float) -> None:
    for script in scripts:
        total_s = 0.0
        for command, always_runs in script.walk():
            if always_runs and isinstance(command, Sleep) and type(command.expression) is int:
                total_s += command.expression * command.unit_ns / 1e9
                if total_s >= timeout_s:
                    cause = (
                        f"the script sleeps for {total_s:g} s, but may take only {timeout_s:g} s"
                    )
                    raise refusal(script.path, command.line, cause, "Raise --timeout.")


def warnings(
    conn: Connection, scripts: Sequence[Script], defined: Mapping[str, str], protocol: Protocol
) -> list[str]:
    """For scripts that `checked` has returned."""

    def could_be_sql(sql: Sql) -> bool:
        texts = {use.name: defined.get(use.name, "1") for use in sql.uses}
        if not sql.preparable or all(map(_LITERAL.fullmatch, texts.values())):
            return False
        return not _failed(_described(conn, sql.filled(texts)))

    rules: dict[str, Callable[[Sql], object]] = {}
    rules[_OWN_LEVEL] = lambda sql: _SETS_LEVEL.search(sql.filled(defined))
    rules[_NOT_DURABLE] = lambda sql: _LOWERS_DURABILITY.search(sql.filled(defined))
    if protocol != "simple":
        rules[_SENT_AS_TEXT] = lambda sql: not sql.preparable
        rules[_SENT_AS_VALUE] = could_be_sql
    return _with_places(scripts, rules)


def repeated_writes(conn: Connection, scripts: Sequence[Script]) -> list[str]:
    """The warning for a run whose seed is the user's. Only a volatile function can write."""
    query = (
        "SELECT lower(proname) FROM pg_proc"
        " WHERE provolatile = 'v' AND pronamespace <> 'pg_catalog'::regnamespace"
    )
    functions = {name for (name,) in conn.execute(query)}

    def may_write(sql: Sql) -> bool:
        return bool(_WRITES.search(" ".join(sql.words)) or functions.intersection(sql.words))

    return _with_places(scripts, {_SAME_WRITES: may_write})


def own_levels(scripts: Sequence[Script], defined: Mapping[str, str]) -> list[str]:
    """The isolation levels that the scripts set, in the words of --isolation."""
    texts = (sql.filled(defined) for script in scripts for sql in script.statements)
    named = (_LEVEL.search(text) for text in texts if _SETS_LEVEL.search(text))
    return sorted({"-".join(level[0].lower().split()) if level else "unknown" for level in named})


def _with_places(
    scripts: Sequence[Script], rules: Mapping[str, Callable[[Sql], object]]
) -> list[str]:
    found = []
    for text, applies in rules.items():
        places = [f"{s.path}, line {q.line}" for s in scripts for q in s.statements if applies(q)]
        if (more := len(places) - _PLACES_SHOWN) > 0:
            places[_PLACES_SHOWN:] = [f"and {more} more"]
        if places:
            found.append(f"{text}: {'; '.join(places)}.")
    return found


def _united(lists: Sequence[Sequence[_Names]]) -> _Names:
    united = _Names()
    for names in (names for one in lists for names in one):
        united.add(names)
    return united


def _set_by(conn: Connection, command: Command) -> _Names:
    if not isinstance(command, Query):
        return _Names({command.name} if isinstance(command, Assign) else set())
    names = _Names()
    for stored in command.stored:
        sql = stored.using_only(lambda use: use.stands_alone or not use.optional)
        shape = _described(conn, sql.numbered())
        # The columns of EXECUTE and FETCH are those of an object in the client's session.
        if _failed(shape) or not shape.nfields or not all(use.stands_alone for use in sql.uses):
            names.prefixes.add(command.prefix)
        else:
            columns = (shape.fname(column) or b"" for column in range(shape.nfields))
            names.exact |= {command.prefix + column.decode() for column in columns}
    return names


def _reads(command: Command) -> Iterator[tuple[int, str, bool]]:
    """The line and name of each variable that it needs, and whether it always does."""
    if isinstance(command, Query):
        for sql in command.statements:
            yield from ((sql.line, use.name, True) for use in sql.uses if not use.optional)
    elif not isinstance(command, Pipeline):
        for name, always in expressions.variables_in(command.expression):
            yield command.line, name, always


def _check_variables(
    script: Script, settings: Sequence[_Names], so_far: _Names, anywhere: _Names
) -> None:
    """A client keeps its variables, so a branch may read what a later line set last time."""
    for (command, always_runs), sets in zip(script.walk(), settings, strict=True):
        for line, name, always_read in _reads(command):
            if name not in (so_far if always_runs and always_read else anywhere):
                meant = None if name in anywhere else nearest(name, anywhere.exact, 0.75)
                remedy = f"Set it before this line, or give -D {name}=VALUE."
                hint = f" Did you mean :{meant}?" if meant else ""
                raise refusal(script.path, line, f"the variable {name} is not set", remedy + hint)
        so_far.add(sets)


def _check_transaction_ends(script: Script) -> None:
    begun = None
    for command, always_runs in script.walk():
        for sql in command.statements if isinstance(command, Query) else ():
            if sql.ends:
                begun = None
            elif sql.begins and always_runs:
                begun = sql.line
    if begun:
        raise refusal(script.path, begun, "this transaction is never ended", "Add a COMMIT.")


@dataclass(frozen=True)
class _Server:
    conn: Connection
    variables: _Names
    fixed: Mapping[str, str]
    """The text of each variable that no script changes."""
    makes_objects: bool
    """Whether what is missing now may be there when a statement runs."""

    def commands_of(self, script: Script) -> Iterator[Command]:
        for command, always_runs in script.walk():
            if isinstance(command, Query):
                tried = (self._tried(sql, script.path, always_runs) for sql in command.statements)
                yield replace(command, statements=tuple(tried))
            else:
                yield command

    def _tried(self, sql: Sql, path: str, always_runs: bool) -> Sql:
        sql = sql.using_only(lambda use: use.name in self.variables)
        if all(use.stands_alone for use in sql.uses):
            shape = _described(self.conn, sql.numbered())
            if not _failed(shape) and shape.nparams == len(sql.uses):
                return replace(sql, preparable=True)
        if always_runs:  # A branch may be meant for another version of the server.
            self._check_as_text(sql, path)
        return sql

    def _check_as_text(self, sql: Sql, path: str) -> None:
        """A variable that changes gets the value 1, and no fault that may be due to that counts."""
        changing = [use for use in sql.uses if use.name not in self.fixed]
        if not all(use.stands_alone for use in changing):
            return
        text = sql.filled({use.name: "1" for use in changing} | dict(self.fixed))
        result = _described(self.conn, text)
        code = result.error_field(pq.DiagnosticField.SQLSTATE)
        said = (result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) or b"").decode()
        position = int(result.error_field(pq.DiagnosticField.STATEMENT_POSITION) or 0)
        line = sql.line + text.count("\n", 0, position)
        if code == _SYNTAX_ERROR and not (changing and text[position - 1 : position] == "1"):
            raise refusal(path, line, said)
        is_missing = code in _NO_OBJECT or (code == _NO_FUNCTION and not changing)
        if is_missing and not self.makes_objects:
            remedy = "Create it first, or correct the script."
            if "pgbench_" in said:
                remedy = "Create pgbench's tables in this database with `pgbench -i`."
            raise refusal(path, line, said, remedy)


def _described(conn: Connection, text: str) -> PGresult:
    """Its parameters and columns, or its error. The transaction keeps a pooler on one session."""
    with conn.transaction(force_rollback=True):
        result = conn.pgconn.prepare(b"", text.encode())
        return result if _failed(result) else conn.pgconn.describe_prepared(b"")


def _failed(result: PGresult) -> bool:
    return result.status == pq.ExecStatus.FATAL_ERROR
