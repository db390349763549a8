"""Finds the tables in a routine, and whether each is used only for rows of its first argument.

Only such a use can be sent to one shard of Citus. What is not plainly so does not count.
"""

from collections.abc import Collection, Iterator
from itertools import pairwise

from rowhop_loader.routines import Routine
from rowhop_loader.sql_tokens import STRING

KEY_COLUMNS = {"linktable": "id1", "counttable": "id", "nodetable": "id"}

_BEFORE_A_TABLE = {"from", "join", "update", "into", "using", "only", "table", ",", "("}
_QUERY_ENDS = {
    *("union", "intersect", "except", "conflict", "returning", "loop"),
    *("group", "having", "window", "order", "limit", "offset", "fetch", "for"),
}
_JOINS = {"join", "inner", "left", "right", "full", "cross", "natural", ",", "where"}
_NOT_AN_ALIAS = {*_QUERY_ENDS, *_JOINS, "set", "on", "using", "into", "tablesample", "(", ")", ";"}
_STATEMENT_STARTS = {";", "declare", "begin", "then", "else", "loop"}

Words = list[str]


def keeps_to_its_key(routine: Routine) -> bool:
    return all(_table_uses(routine))


def _table_uses(routine: Routine) -> Iterator[bool]:
    """Whether each is by the key. Leaves out an insert that takes its key from the sequence."""
    words = routine.words
    for place, word in enumerate(words):
        if word == STRING and "execute" in words:
            text = routine.body[routine.tokens[place].start : routine.tokens[place].end].lower()
            yield not any(table in text for table in KEY_COLUMNS)
        if word not in KEY_COLUMNS:
            continue
        qualified = words[place - 2 : place] == ["linkbench", "."]
        before, after = words[: place - 2 * qualified], [*words[place + 1 :], ";", ";"]
        if not before or before[-1] not in _BEFORE_A_TABLE or after[0] in (".", "%"):
            continue  # A type, or the table of a column.
        alias_length = 2 if after[0] == "as" else int(after[0] not in {*_NOT_AN_ALIAS, "values"})
        alias, rest = after[alias_length - 1] if alias_length else word, after[alias_length:]
        column = KEY_COLUMNS[word]
        if before[-2:] == ["insert", "into"]:
            if rest[0] == "(" and [column] not in _split(_clause(rest[1:]), ","):
                continue
            keyed = _inserts_key(rest, column, _key_spellings(routine))
        else:
            keyed = _selects_key(routine, before, rest, alias, column)
        yield keyed and qualified


def passes_key_on(routine: Routine, helpers: Collection[str]) -> bool:
    """Whether each of its calls of these routines has its own first argument first."""
    words, keys = routine.words, _key_spellings(routine)
    return all(
        _split(_clause(words[place + 2 :]), ",")[0] in keys
        for place, word in enumerate(words[:-1])
        if word in helpers and words[place + 1] == "("
    )


def _key_spellings(routine: Routine) -> list[Words]:
    """The ways to write the first argument; none if its value may change or its name be reused."""
    if routine.key is None or routine.language != "plpgsql":
        return []
    keys, words = [[routine.key], ["$1"], [routine.name, ".", routine.key]], routine.words
    unsure = any(_may_change(word, words[place + 1 :], keys) for place, word in enumerate(words))
    return [] if unsure else keys


def _may_change(word: str, after: Words, keys: list[Words]) -> bool:
    """Whether what starts at this word assigns to the key, or declares its name again."""
    if word in _STATEMENT_STARTS:
        declared = word in (";", "declare") and after[:1] in keys
        return declared or _clause(after, {":=", "="}) in keys
    if word in ("into", "strict", "for", "foreach"):
        return any(name in keys for name in _leading_names(after))
    if word in ("call", "diagnostics") or (word == "cursor" and after[:1] == ["("]):
        return any([name] in keys for name in _clause(after))
    return False


def _inserts_key(rest: Words, column: str, keys: list[Words]) -> bool:
    """One row of VALUES. The key is the first column of every table."""
    position = 0
    if rest[0] == "(":
        columns = _clause(rest[1:])
        position, rest = _split(columns, ",").index([column]), rest[len(columns) + 2 :]
    if rest[:2] != ["values", "("] or "constraint" in _clause(rest):
        return False
    row = _clause(rest[2:])
    values = _split(row, ",")[position:]
    return bool(values) and values[0] in keys and rest[len(row) + 3] != ","


def _selects_key(routine: Routine, before: Words, rest: Words, alias: str, column: str) -> bool:
    if before[-1] in ("only", "table", "into") or rest[0] == "(":
        return False
    keys, columns = _key_spellings(routine), [[alias, ".", column]]
    if "use_column" in routine.words:
        keys = [key for key in keys if key != [routine.key]]
    if "use_variable" not in routine.words:
        columns.append([column])
    query = _clause(rest, _QUERY_ENDS)
    head = _clause(query, {"where"})
    if before[-1] == "update" and any(
        word == column and earlier != "." for earlier, word in pairwise(head)
    ):
        return False  # The row may move to another shard.
    conditions = [_clause(query[len(head) + 1 :], {"on", "into"})]
    if before[-1] == "join" and rest[0] == "on" and not {"right", "full"} & set(before[-3:]):
        conditions.append(_clause(query[1:], _JOINS))
    return any(_requires(condition, columns, keys) for condition in conditions)


def _requires(condition: Words, columns: list[Words], keys: list[Words]) -> bool:
    """Whether the condition holds only where the column equals the key."""
    if len(_split(condition, "or")) > 1:
        return False
    for term in _split(condition, "and"):
        if (inner := _unwrapped(term)) != term and _requires(inner, columns, keys):
            return True
        sides = [_split(_unwrapped(side), ",") for side in _split(term, "=")]
        if len(sides) == 2 and any(
            (left in columns and right in keys) or (left in keys and right in columns)
            for left, right in zip(*sides, strict=False)
        ):
            return True
    return False


def _clause(words: Words, ends: Collection[str] = ()) -> Words:
    """Up to the first of `ends` outside brackets and CASE, or the end of what it stands in."""
    depth = 0
    for place, word in enumerate(words):
        depth += (word in ("(", "[", "case")) - (word in (")", "]", "end"))
        if depth < 0 or word == ";" or (not depth and word in ends):
            return words[:place]
    return words


def _split(words: Words, separator: str) -> list[Words]:
    parts = [_clause(words, {separator})]
    while rest := words[sum(len(part) + 1 for part in parts) :]:
        parts.append(_clause(rest, {separator}))
    return parts


def _unwrapped(words: Words) -> Words:
    """Without parentheses around the whole, unless they hold a query."""
    inner = _clause(words[1:])
    whole = words[:1] == ["("] and len(inner) == len(words) - 2
    return inner if whole and _clause(inner, {"select"}) == inner else words


def _leading_names(words: Words) -> list[Words]:
    """Those of `a, b.c` in `a, b.c FROM …`."""
    length = 1
    while words[length : length + 1] in ([","], ["."]):
        length += 2
    return _split(words[:length], ",")
