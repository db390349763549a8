"""Rewrites a routine so that it goes straight to the hash partition of its first argument.

A statement on a partitioned table locks every partition and prunes them anew at each call, which
costs more than the look-up itself. So the body is repeated for each partition, under a tree of IFs.
"""

import textwrap
from collections.abc import Callable, Iterable
from itertools import pairwise

from rowhop_core.database import Connection
from rowhop_loader.linkbench import key_use
from rowhop_loader.routines import Routine

# PostgreSQL adds the second to the key's hash under the first, as unsigned numbers. Stored rows
# depend on both, so they are the same in every version.
_SEED, _OFFSET = 0x7A5B22367996DCFD, 0x49A0F4DD15E5A8E3


def route(conn: Connection, routines: Iterable[Routine], partitions: int) -> None:
    """Replace the routines. A table that is not plainly used by the key keeps its parent."""
    for routine in routines:
        if keyed := [use for use in key_use.table_uses(routine) if use.keyed]:
            conn.execute(routine.with_body(_routed(routine, keyed, partitions)))


def remainder(key: str, partitions: int) -> str:
    """SQL for the number of the key's partition."""
    hashed = f"hashint8extended({key}, {_SEED})"
    total = f"{hashed} % {partitions} + {partitions + _OFFSET % partitions}"
    if wrap := 2**64 % partitions:
        total += f" + CASE WHEN {hashed} < -{_OFFSET} THEN {wrap} ELSE 0 END"
    return f"(({total}) % {partitions})::integer"


def _routed(routine: Routine, keyed: list[key_use.TableUse], partitions: int) -> str:
    body, words = routine.body, routine.words
    start, end = _repeated_span(routine, keyed)
    variable = "part"
    while variable in words:
        variable += "_"
    # Indenting would change the value of a string that spans lines.
    margin = "" if any("\n" in body[t.start : t.end] for t in routine.tokens) else "    "
    # The last END of a routine needs no semicolon, but that of a nested block does.
    closing = "\n;\n" if end == len(body) and words[-1] != ";" else "\n"

    def for_partition(number: int) -> str:
        text = body[:end]
        for use in reversed(keyed):
            name = routine.tokens[use.place]
            alias = f" AS {use.table}" if _needs_alias(routine, use) else ""
            text = f"{text[: name.start]}{use.table}_h{number}{alias}{text[name.end :]}"
        return text[start:].removesuffix("\n") + closing

    assert routine.key is not None
    key = routine.key if routine.key in ("id", "id1") else "$1"
    head = body[:start].removesuffix("\n")
    return (
        f"{head}\nDECLARE\n"
        f"    {variable} integer := {remainder(key, partitions)};\n"
        f"BEGIN\n{_branches(for_partition, range(partitions), variable, margin)}END;\n{body[end:]}"
    )


def _repeated_span(routine: Routine, keyed: list[key_use.TableUse]) -> tuple[int, int]:
    """The statements of the outermost block, or all of it if it has more that must be routed."""
    words, tokens = routine.words, routine.tokens
    begin = words.index("begin")
    handlers = any(word == "exception" and earlier != "raise" for earlier, word in pairwise(words))
    if handlers or keyed[0].place < begin:
        first = next(token for token in tokens if token.word in ("<<", "declare", "begin"))
        return first.start, len(routine.body)
    start = tokens[begin].end + routine.body.startswith("\n", tokens[begin].end)
    return start, next(token.start for token in reversed(tokens) if token.word == "end")


def _needs_alias(routine: Routine, use: key_use.TableUse) -> bool:
    """Whether columns are qualified by the table's own name."""
    return not use.aliased and any(
        word == use.table and earlier != "." for earlier, word in pairwise(routine.words)
    )


def _branches(body: Callable[[int], str], parts: range, variable: str, margin: str) -> str:
    if len(parts) == 1:
        return body(parts[0])
    middle = len(parts) // 2
    low, high = (
        _branches(body, half, variable, margin) for half in (parts[:middle], parts[middle:])
    )
    return textwrap.indent(
        f"IF {variable} < {parts[middle]} THEN\n{low}ELSE\n{high}END IF;\n", margin
    )
