"""Which requests `--only` selects, and the mix that is left."""

from dataclasses import replace

from rowhop.suites.linkbench.settings.models import RequestSpec
from rowhop.suites.linkbench.workload.statements import READS, STATEMENTS, WRITES
from rowhop_core.errors import InputError


def select(only: str | None) -> list[str]:
    """The names of the chosen operations, in their usual order."""
    if only is None:
        return list(STATEMENTS)
    chosen = set()
    for word in only.replace(",", " ").split() or [""]:
        named = {
            name
            for name, statement in STATEMENTS.items()
            if word.upper() == name or word.lower() == statement.category
        }
        if not named:
            raise InputError(
                f"There is no operation {word!r}. Name any of {', '.join(STATEMENTS)}, "
                f"{READS} and {WRITES}."
            )
        chosen |= named
    return [name for name in STATEMENTS if name in chosen]


def narrowed(requests: RequestSpec, only: str | None) -> tuple[RequestSpec, list[str]]:
    """The chosen requests in their usual proportions, and a warning if any are left out."""
    chosen = select(only)
    kept = {name: share for name, share in requests.mix.items() if name in chosen}
    if kept == requests.mix:
        return requests, []
    total = sum(kept.values())
    warning = (
        f"The mix is partial (--only): {', '.join(kept)}, or {total:.1%} of the usual requests. "
        "The throughput is not LinkBench's."
    )
    return replace(requests, mix={name: share / total for name, share in kept.items()}), [warning]
