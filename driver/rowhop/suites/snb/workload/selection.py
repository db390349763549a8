"""Which operations `--only` selects."""

from rowhop.suites.snb.operations import COMPLEX, INSERTS, OPERATIONS, SHORT, in_category
from rowhop_core.errors import InputError

_GROUPS = {"COMPLEX": [COMPLEX], "SHORT": [SHORT], "READS": [COMPLEX, SHORT], "INSERTS": [INSERTS]}


def select(only: str | None) -> tuple[str, ...]:
    """The names of the chosen operations, in their usual order."""
    if only is None:
        return tuple(OPERATIONS)
    chosen = set()
    for word in only.replace(",", " ").upper().split() or [""]:
        if word in _GROUPS:
            chosen |= {op.name for category in _GROUPS[word] for op in in_category(category)}
        elif word in OPERATIONS:
            chosen.add(word)
        else:
            raise InputError(
                f"--only: there is no operation {word!r}. List any of IC1 to IC14, IS1 to IS7, "
                "INS1 to INS8, complex, short, reads and inserts, with commas between."
            )
    if lacking := sorted(_with_parents(chosen) - chosen):
        raise InputError(
            f"--only: the chosen inserts refer to rows that {', '.join(lacking)} would add, and "
            "would fail without them. Add those too."
        )
    return tuple(name for name in OPERATIONS if name in chosen)


def _with_parents(names: set[str]) -> set[str]:
    inserts = in_category(INSERTS)
    needed = {arg.refers_to for op in inserts if op.name in names for arg in op.arguments}
    more = names | {op.name for op in inserts if op.creates and op.creates in needed}
    return names if more == names else _with_parents(more)
