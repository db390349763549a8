"""Which operations `--only` selects."""

from collections.abc import Collection, Mapping, Sequence

from rowhop.suites.snb.operations import COMPLEX, INSERTS, OPERATIONS, SHORT, in_category
from rowhop_core.errors import InputError

_GROUPS = {"COMPLEX": [COMPLEX], "SHORT": [SHORT], "READS": [COMPLEX, SHORT], "INSERTS": [INSERTS]}


def select(only: str | None) -> tuple[str, ...]:
    """The operations of a run, in which each insert needs those that add its parents."""
    chosen = named(only)
    if lacking := sorted(_with_parents(set(chosen)) - set(chosen)):
        raise InputError(
            f"--only: the chosen inserts refer to rows that {', '.join(lacking)} would add, and "
            "would fail without them. Add those too."
        )
    return chosen


def available(chosen: Sequence[str], only: str | None, lacks: Mapping[str, str]) -> tuple[str, ...]:
    """Without what an implementation lacks, and without the inserts that depend on that."""
    asked_for = set(_words(only or ""))
    for name in chosen:
        if name in asked_for and (needed := sorted(_with_parents({name}) & lacks.keys())):
            raise InputError(f"--only: the implementation lacks {needed[0]}. {lacks[needed[0]]}")
    if kept := tuple(name for name in chosen if name in runnable(lacks)):
        return kept
    raise InputError("--only: the implementation has none of these operations. Choose others.")


def runnable(lacks: Collection[str]) -> list[str]:
    return [name for name in OPERATIONS if _with_parents({name}).isdisjoint(lacks)]


def named(only: str | None) -> tuple[str, ...]:
    """The names of the chosen operations, in their usual order."""
    if only is None:
        return tuple(OPERATIONS)
    chosen = set()
    for word in _words(only) or [""]:
        if word in _GROUPS:
            chosen |= {op.name for category in _GROUPS[word] for op in in_category(category)}
        elif word in OPERATIONS:
            chosen.add(word)
        else:
            raise InputError(
                f"--only: there is no operation {word!r}. List any of IC1 to IC14, IS1 to IS7, "
                "INS1 to INS8, complex, short, reads and inserts, with commas between."
            )
    return tuple(name for name in OPERATIONS if name in chosen)


def _words(only: str) -> list[str]:
    return only.replace(",", " ").upper().split()


def _with_parents(names: set[str]) -> set[str]:
    inserts = in_category(INSERTS)
    needed = {arg.refers_to for op in inserts if op.name in names for arg in op.arguments}
    more = names | {op.name for op in inserts if op.creates and op.creates in needed}
    return names if more == names else _with_parents(more)
