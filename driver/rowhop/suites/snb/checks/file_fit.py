"""Refuses a validation file that was made for other data."""

from collections.abc import Iterator
from pathlib import Path

from rowhop.suites.snb.checks.validation_file import Case
from rowhop.suites.snb.workload import fit
from rowhop_core.errors import InputError
from rowhop_core.fields import epoch_ms

_ENOUGH_TO_JUDGE = 10


def check(data: fit.LoadedData, path: Path, head: list[Case]) -> None:
    """Refuse a file of which most facts are foreign. A few wrong ones are just mismatches."""
    added = {case.arguments[0] for case in head if case.operation.creates}
    named = {
        (mention.entity, mention.id): mention
        for case in reversed(head)
        for mention in fit.mentions(path, case.line, case.operation, case.arguments)
        if mention.id not in added
    }
    # Data sets of different sizes share most person ids, but not the dates of their messages.
    dated = {id_: when for case in head for id_, when in _dated_messages(case) if id_ not in added}
    rows = data.select("id, created_at", "message", "WHERE id = ANY (%s::bigint[])", list(dated))
    stored = {id_: epoch_ms(when) for id_, when in rows}
    for what, wrong, total in (
        ("ids that its calls name are not there", len(data.absent(named.values())), named),
        ("messages in its answers are not there", len(dated.items() - stored.items()), dated),
    ):
        if len(total) >= _ENOUGH_TO_JUDGE and wrong > len(total) / 2:
            raise InputError(
                f"{path} does not fit the loaded data: {wrong} of the first {len(total)} {what}. "
                "Use the validation file that was made for this data set, or load that one's."
            )


def _dated_messages(case: Case) -> Iterator[tuple[int, int]]:
    for row in case.expected:
        for kind in ("message", "comment"):
            id_, when = row.get(f"{kind}Id"), row.get(f"{kind}CreationDate")
            if isinstance(id_, int) and isinstance(when, int) and abs(id_) < 2**63:
                yield id_, when
