"""Rewrites a routine so that it goes straight to the hash partition of its first argument.

A statement on a partitioned table locks every partition and prunes them anew at each call, which
costs more than the look-up itself. So the body is repeated for each partition, under a tree of IFs.
"""

import re
import textwrap

_ROUTINE = re.compile(
    r"(?P<head>.*?FUNCTION [\w.]+\(\s*(?P<key>id1?) bigint.*?\nBEGIN\n)"
    r"(?P<body>.*?)(?P<tail>END;\n\$\$.*)",
    re.DOTALL,
)
_TABLE = re.compile(r"\blinkbench\.(link|count|node)table\b")
# PostgreSQL adds the second to the key's hash under the first, as unsigned numbers. Stored rows
# depend on both, so they are the same in every version.
_SEED, _OFFSET = 0x7A5B22367996DCFD, 0x49A0F4DD15E5A8E3


def routed(source: str, partitions: int | None) -> str:
    found = _ROUTINE.fullmatch(source)
    if not partitions or not found or not _TABLE.search(found["body"]):
        return source
    return (
        f"{found['head']}DECLARE\n"
        f"    part integer := {remainder(found['key'], partitions)};\n"
        f"BEGIN\n{_branches(found['body'], range(partitions))}END;\n{found['tail']}"
    )


def remainder(key: str, partitions: int) -> str:
    """SQL for the number of the key's partition."""
    hashed = f"hashint8extended({key}, {_SEED})"
    total = f"{hashed} % {partitions} + {partitions + _OFFSET % partitions}"
    if wrap := 2**64 % partitions:
        total += f" + CASE WHEN {hashed} < -{_OFFSET} THEN {wrap} ELSE 0 END"
    return f"(({total}) % {partitions})::integer"


def _branches(body: str, parts: range) -> str:
    if len(parts) == 1:
        return _TABLE.sub(rf"\g<0>_h{parts[0]}", body)
    low, high = parts[: len(parts) // 2], parts[len(parts) // 2 :]
    tree = f"IF part < {high[0]} THEN\n{_branches(body, low)}ELSE\n{_branches(body, high)}END IF;\n"
    return textwrap.indent(tree, "    ")
