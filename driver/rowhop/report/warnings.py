"""Which of a run's warnings change what its figures mean, and which are only notes."""

import re
from collections.abc import Iterable, Sequence

from rowhop.report.document import Folded, Lines
from rowhop.results.run import SLICED, Run

# Stored runs have only the words of their warnings. One that is not listed here is shown.
_NOTES = re.compile(
    "|".join(
        [
            r"The data is below SF1 ",
            r".* has no updateStream\.properties; using ",
            r"The schedule offers .* since its operations come in bursts",
            r"The graph is not fresh: ",
            r"The warm-up ended after .* having used its share of the update stream",
            r"The update stream ran out, so the run ended early",
            r"The last client finished .* after the measuring window",
            r"On Citus the isolation level holds within each shard",
        ]
    )
)


def is_note(warning: str, run: Run) -> bool:
    if warning.startswith("Replies waited while the driver decoded"):
        inflated = (calls.inflated_percentiles or () for calls in run.operations.values())
        return not any("p50" in percentiles for percentiles in inflated)
    if warning.startswith("A driver process was busy"):  # The report's first sentence says so.
        return run.bottleneck is not None and run.bottleneck.kind == "driver"
    if warning.startswith("The server has room for about"):  # Of predicate locks, which sufficed.
        return run.status == "complete" and not run.failed
    if warning.startswith(SLICED):
        return not run.offered_ops_s
    return bool(_NOTES.match(warning))


def alike(runs: Iterable[Run], *, notes: bool) -> list[list[tuple[Run, str]]]:
    """The runs' warnings, or else their notes. Those that differ only in numbers are together."""
    kinds: dict[str, list[tuple[Run, str]]] = {}
    for run in runs:
        for warning in run.warnings:
            if is_note(warning, run) == notes:
                kinds.setdefault(re.sub(r"[\d,.]+", "", warning), []).append((run, warning))
    return list(kinds.values())


def folded(notes: Sequence[str]) -> Folded:
    summary = f"{len(notes)} more {'note' if len(notes) == 1 else 'notes'}"
    return Folded(summary, [Lines(notes)] if notes else [])
