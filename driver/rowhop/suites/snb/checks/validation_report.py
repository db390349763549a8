"""What `rowhop snb validate` prints."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from datetime import date

from rowhop.report import text
from rowhop.suites.snb import notice
from rowhop.suites.snb.checks.validate import Mismatch, Validation, ValidationRequest
from rowhop.suites.snb.implementation import Implementation
from rowhop.suites.snb.operations import INSERTS, SHOWN_BY

_SHOWN_FOR_EACH = 3


@dataclass
class MismatchLines:
    """Shows every mismatch of a file, and the first few for each operation of the kit's cases."""

    say: Callable[[str], None]
    from_file: bool
    _seen: Counter[str] = field(default_factory=Counter)

    def __call__(self, mismatch: Mismatch) -> None:
        case, (row, field, expected, actual) = mismatch.case, mismatch.difference
        name = case.operation.name
        self._seen[name] += 1
        if self.from_file:
            call = f"line {case.line}: {name}"
        elif self._seen[name] <= _SHOWN_FOR_EACH:
            shown = case.arguments[:2] if case.operation.category == INSERTS else case.arguments
            call = (
                f"{name}({', '.join(map(_plain, shown))}{', …' if shown != case.arguments else ''})"
            )
            call += f" after {case.after}" if case.after else ""
        else:
            return
        place = f"row {row}, {field}" if row else field
        values = (
            json.dumps(value, ensure_ascii=False, default=str) for value in (expected, actual)
        )
        self.say(f"{call}: {place}: " + "expected {}, got {}".format(*values))


def as_json(result: Validation, implementation: Implementation) -> dict[str, object]:
    return {
        "checked": result.checked.total(),
        "mismatches": result.mismatches.total(),
        "lacking": result.lacking,
        "operations": {
            name: {"checked": count, "mismatches": result.mismatches[name]}
            for name, count in result.checked.items()
        },
        "first_mismatches": [
            {
                "line": wrong.case.line,
                "operation": wrong.case.operation.name,
                "arguments": json.loads(json.dumps(wrong.case.arguments, default=_plain)),
                "after": wrong.case.after,
                **json.loads(json.dumps(wrong.difference._asdict(), default=str)),
            }
            for wrong in result.first_mismatches
        ],
        "implementation": implementation.name,
        "suspected_inserts": sorted(result.suspects),
        "answered_by": result.answered_by,
        "stopped_at_line": result.stopped_at and result.stopped_at.line,
        "pooler": asdict(result.route),
        "queries": result.own_queries,
        "synthetic": result.synthetic,
        "notice": notice.NOT_LDBC_RESULTS,
    }


def lines(
    result: Validation, implementation: Implementation, request: ValidationRequest
) -> Iterator[str]:
    checked, wrong = result.checked.total(), result.mismatches.total()
    yield (
        f"Validation {'FAILED' if wrong else 'passed'}: "
        f"{checked:,} checked, {wrong:,} mismatch{'' if wrong == 1 else 'es'}."
    )
    if wrong and not request.file:
        counts = (f"{n} {k:,} of {result.checked[n]:,}" for n, k in (+result.mismatches).items())
        yield f"Wrong: {', '.join(counts)}."
    if result.suspects:
        yield (
            "Start with the first mismatch. Some came only after the inserts, so the fault may lie "
            f"in {', '.join(sorted(result.suspects))}."
        )
    inserts = [name for name in SHOWN_BY if result.checked[name]]
    if unread := [name for name in inserts if name not in result.read_back]:
        yield f"No read showed {', '.join(unread)}, which therefore cannot count as validated."
    if inserts and result.answered_by and not result.looks_up:
        yield (
            "Without a working written.sql, what no read returns was not checked: the tags of "
            "forums and comments, and a message's address, browser, language and length."
        )
    if result.timed_out:
        yield f"Not tried again after a --timeout: {', '.join(sorted(result.timed_out))}."
    if result.answered_by:
        yield f"{implementation.name} was held to the answers of the kit's {result.answered_by}."
    if stop := result.stopped_at:
        yield (
            f"Stopped at line {stop.line}: the implementation lacks {stop.operation.name}, on "
            "which later answers may depend. Validate without a file to check more."
        )
    if implementation.lacks:
        yield f"The implementation lacks: {', '.join(implementation.lacks)}."
    if absent := [name for name in result.lacking if name in result.wanted]:
        source = "The file lacks, and so does not check" if request.file else "No case checks"
        yield f"{source}: {', '.join(absent)}."
    elif not result.lacking:
        yield f"The {'file covers' if request.file else 'cases cover'} all 29 operations."
    elif request.only:
        yield f"Checked only, with any reads that show the inserts: {', '.join(result.checked)}."
    if request.create:
        yield f"The cases are in {request.create}."
    yield from (f"{name} ran your own SQL." for name in result.own_queries)
    yield from text.describe_pooler(result.route)
    yield notice.short(synthetic=result.synthetic)


def _plain(value: object) -> str:
    """As `rowhop snb explain` takes it."""
    return value.isoformat() if isinstance(value, date) else str(value)
