"""Warns of reads that have so few different arguments that they only repeat warm calls."""

from collections.abc import Mapping

FEWEST = 10
"""`rowhop snb generate` aims for at least so many rows in a file. LDBC's SF0.1 has 15."""


def warnings(distinct: Mapping[str, int], what: str, remedy: str) -> list[str]:
    """`distinct` gives the number of `what` for each read, or each kind of read."""
    names_by_count: dict[int, list[str]] = {}
    for name, count in distinct.items():
        if count < FEWEST:
            names_by_count.setdefault(count, []).append(name)
    if not names_by_count:
        return []
    listed = "; ".join(f"{n} for {', '.join(names)}" for n, names in sorted(names_by_count.items()))
    return [
        f"Too few distinct {what}: {listed}. The same calls repeat on cached pages, and so look "
        f"fast. {remedy}"
    ]
