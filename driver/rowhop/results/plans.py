"""The plans that a run saved with --plans, and the operations whose plans differ between runs."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel

from rowhop.results.run import Run

NAME = "plans.json"

_NODE = re.compile(r"( *)(?:->  )?(\S.*?)  \((?:cost=|actual |never executed).*")
# Which index scans an empty default partition is a toss-up.
_EMPTY_DEFAULT = re.compile(r" on \S*_default\w* .*(actual .*rows=0[ .]|never executed)")
_NOISE = (
    (re.compile(r"( on \S+) \S+$"), r"\1"),  # An alias.
    (re.compile(r"( on | using )[^\s.]+\."), r"\1"),  # A schema.
    (re.compile(r"_([hp]?\d+(_\d+)*|default)(?=_[a-z]|$)"), ""),  # A partition.
    (re.compile(r"^(Values|Subquery) Scan on .*"), r"\1 Scan"),  # Versions name them differently.
)
# Whether these appear depends on the version, and on how many partitions the arguments lead to.
_ONLY_PASS_ROWS_ON = ("Append", "Parallel Append", "Merge Append", "Result", "Subquery Scan")


class _File(BaseModel):
    format_version: int = 1
    operations: dict[str, list[str]]


def as_text(plans: dict[str, list[str]]) -> str:
    """The file, from each operation's plans in the order in which their statements ended."""
    return _File(operations=plans).model_dump_json(indent=1)


def read(run: Run) -> dict[str, list[str]]:
    """Empty if the run saved none that can be read."""
    path = Path(run.folder, NAME)
    try:
        return _File.model_validate_json(path.read_bytes()).operations
    except (OSError, ValueError):
        return {}


def differing(run_a: Run, run_b: Run) -> dict[str, tuple[str, str]]:
    """By operation, both runs' plans as PostgreSQL printed them, where their steps differ.

    Statements that both runs plan alike are left out, unless one run has no others.
    """
    first, second, result = read(run_a), read(run_b), {}
    for name in (name for name in first if first[name] and second.get(name)):
        a, b = (
            {shape(plan): plan for plan in plans[name] if shape(plan)} for plans in (first, second)
        )
        if a.keys() != b.keys():
            only_a, only_b = (
                [plan for key, plan in one.items() if key not in other] or list(one.values())
                for one, other in ((a, b), (b, a))
            )
            result[name] = "\n\n".join(only_a), "\n\n".join(only_b)
    return result


def shape(plan: str) -> tuple[object, ...]:
    """Its tree of steps with their tables and indexes, and without anything that was counted."""
    nodes: list[tuple[int, str]] = []
    for line in plan.splitlines():
        if (match := _NODE.fullmatch(line)) and not _EMPTY_DEFAULT.search(line):
            step = match[2]
            for pattern, replacement in _NOISE:
                step = pattern.sub(replacement, step)
            nodes.append((match.start(2), step))
    return tuple(_trees(nodes))


def _trees(nodes: Sequence[tuple[int, str]]) -> Iterator[object]:
    """`nodes` has each step after its indentation."""
    start = 0
    while start < len(nodes):
        indent, step = nodes[start]
        end = next((n for n in range(start + 1, len(nodes)) if nodes[n][0] <= indent), len(nodes))
        below = list(_trees(nodes[start + 1 : end]))
        if step in _ONLY_PASS_ROWS_ON:
            yield from dict.fromkeys(below)
        else:
            yield (step, *below)
        start = end
