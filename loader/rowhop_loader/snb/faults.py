"""Finds rows that contradict each other in the staging tables, and their lines in the files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psycopg

from rowhop_core import fields
from rowhop_core.database import Connection
from rowhop_core.errors import InputError, bad_inputs, damaged_line
from rowhop_loader import schema
from rowhop_loader.bulk import ConnectionPool
from rowhop_loader.snb.datagen import DataSet, Source


@dataclass(frozen=True)
class _Rule:
    query: str
    """Gives the values of `columns` in one row that breaks the rule."""
    sources: tuple[Source, ...]
    columns: tuple[str, ...]
    cause: str
    """Formatted with those values."""
    repeats: bool = False


def checks(data: DataSet) -> list[Callable[[Connection], None]]:
    """Jobs for the rules that neither a constraint nor a count of the final tables would notice.

    The first must run beside anything that follows replies: only unique ids make that end.
    """

    def check(query: str, conn: Connection) -> None:
        if conn.execute(query).rowcount:
            raise psycopg.IntegrityError("the staged rows contradict each other")

    queries = [rule.query for rule in _references(data) if not _is_counted(rule)]
    return [partial(check, query) for query in (_sql("any_message_repeated"), *queries)]


def refuse_any(pool: ConnectionPool, data: DataSet, threads: str | None = None) -> None:
    """Try every rule, which is slow, and raise an error that names the line of a fault.

    `threads` is the SQL that makes the work table of replies, if that is not there yet.
    """
    messages = (data.sources["post"], data.sources["comment"])
    _enforce(pool, [_repeats(messages, ("id",)), *_references(data)])
    comments, knows = data.sources["comment"], data.sources["person_knows_person"]
    rules = [_repeats((s,), s.shape.key) for s in data.sources.values() if s.shape.key]
    rules += [
        _Rule(
            _sql("unlinked", source.stem, link.stem),
            (source,),
            ("id",),
            f"{source.stem} {{}} has no row in {link.stem}",
        )
        for source in data.sources.values()
        for link in source.shape.links
        if not link.column.optional
    ]
    rules += [
        _Rule(_sql("own_friend"), (knows,), knows.shape.key, "person {} is their own friend"),
        _Rule(
            _sql("friendship_both_ways"),
            (knows,),
            knows.shape.key,
            "the friendship of {} and {} is also listed the other way round, with another date",
        ),
        _Rule(
            _sql("not_one_parent"),
            (comments,),
            ("id",),
            "comment {} must reply to exactly one post or comment",
        ),
    ]
    _enforce(pool, rules)
    if threads:
        pool.execute([threads])
    cause = "the replies above comment {} form a circle and reach no post"
    _enforce(pool, [_Rule(_sql("rootless"), (comments,), ("id",), cause)])


def reparse(data: DataSet) -> None:
    """After the server refused a value, raise an error that names its line."""
    for source in data.sources.values():
        for part in source.parts:
            for _ in part.values([column.parse for column in source.shape.columns]):
                pass


def _sql(macro: str, *args: object) -> str:
    return schema.render("snb/faults", macro, *args)


def _references(data: DataSet) -> Iterator[_Rule]:
    for source in data.sources.values():
        for column in source.shape.columns:
            if column.refers_to:
                query = _sql("dangling", source.stem, column.name, column.refers_to)
                cause = f"column {column.header}: there is no {column.refers_to} with id {{}}"
                yield _Rule(query, (source,), (column.name,), cause)


def _is_counted(rule: _Rule) -> bool:
    """Whether the load's own joins lose a row that breaks it."""
    [source] = rule.sources
    is_joined = source.stem == "comment" or "_likes_" in source.stem or "_hasTag_" in source.stem
    return is_joined and rule.columns in (("post_id",), ("comment_id",))


def _repeats(sources: tuple[Source, ...], key: tuple[str, ...]) -> _Rule:
    headers = [column.header for column in sources[0].shape.columns if column.name in key]
    cause = " with ".join(f"{header} {{}}" for header in headers) + " is already"
    return _Rule(_sql("repeated", [s.stem for s in sources], key), sources, key, cause, True)


def _enforce(pool: ConnectionPool, rules: list[_Rule]) -> None:
    results = pool.execute(rule.query for rule in rules)
    problems = [str(_blame(r, rows[0])) for r, rows in zip(rules, results, strict=True) if rows]
    if problems:
        raise bad_inputs("The data contradicts itself:", problems)


def _blame(rule: _Rule, values: tuple[int, ...]) -> InputError:
    places = _lines_with(rule, values)
    path, line = next(places)
    cause = rule.cause.format(*values)
    if rule.repeats:
        cause += f" in {path.name}, line {line}"
        path, line = next(places)
    return damaged_line(path, line, cause)


def _lines_with(rule: _Rule, values: tuple[int, ...]) -> Iterator[tuple[Path, int]]:
    for source in rule.sources:
        names = [column.name for column in source.shape.columns]
        wanted = [(names.index(n), value) for n, value in zip(rule.columns, values, strict=True)]
        for part in source.parts:
            for line, row in part.rows():
                if all(row[at] and fields.bigint(row[at]) == value for at, value in wanted):
                    yield part.path, line
