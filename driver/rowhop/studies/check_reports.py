"""The outcomes of the ACID and recovery checks, for a terminal or a page."""

from collections.abc import Iterator

from rowhop.report import text
from rowhop.report.document import Block, Table, Text
from rowhop.results.record import Record


def acid(found: Record) -> Iterator[Block]:
    levels = found["levels"]
    rows = [
        [f"{name} ({title})", *(_cell(tests[name]) for tests in levels.values())]
        for name, title in found["titles"].items()
    ]
    yield Table(["", *levels], rows)
    for level, tests in levels.items():
        yield from (
            Text(f"{name} at {level}: {own['detail']}.")
            for name, own in tests.items()
            if own["detail"]
        )
        commits, aborts = (
            sum(own[key] for own in tests.values()) for key in ("committed", "aborted")
        )
        yield Text(f"At {level}, {commits:,} transactions committed and {aborts:,} did not.")
    if "repeatable-read" in levels:
        yield Text("PostgreSQL's REPEATABLE READ is snapshot isolation, which allows write skew.")
    if found["passed"]:
        yield Text(
            f"Passed, in {found['rounds']} round(s): every test that the level must pass.", "good"
        )
    else:
        yield Text("FAILED: a test that the level must pass failed, or was inconclusive.", "bad")


def recovery(found: Record) -> Iterator[Block]:
    counts = ("acknowledged", "unknown", "lost", "partial", "inconsistent")
    rows = [
        [
            text.WORKLOADS[crash["workload"]],
            *(f"{crash[key]:.2f}" for key in ("after_s", "recovery_s")),
            *(f"{crash[key]:,}" for key in counts),
        ]
        for crash in found["crashes"]
    ]
    yield Table(["crash", "after, s", "recovery, s", *counts], rows)
    examples = [example for crash in found["crashes"] for example in crash["examples"]]
    yield from (Text(example[:300], "bad") for example in examples[:10])
    yield from (Text(f"Not durable: {setting}.", "bad") for setting in found["unsafe_settings"])
    if found["error"]:
        yield Text(f"The check ended early. {found['error']}", "bad")
    yield Text(
        f"{'Passed' if found['passed'] else 'FAILED'}: of {found['acknowledged']:,} acknowledged "
        f"writes, {found['lost']:,} lost. The longest recovery took {found['recovery_s']:.2f} s.",
        "good" if found["passed"] else "bad",
    )
    yield Text(found["scope"])


def as_text(blocks: Iterator[Block]) -> str:
    lines: list[str] = []
    for block in blocks:
        if isinstance(block, Table):
            lines += [*text.aligned([block.heading, *block.rows]), ""]
        elif isinstance(block, Text):
            lines.append(block.text)
    return "\n".join(lines)


def _cell(outcome: Record) -> str:
    if outcome["verdict"] != "fail":
        return str(outcome["verdict"])
    return "FAIL" if outcome["required"] else "fail (allowed)"
