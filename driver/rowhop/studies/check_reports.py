"""The outcomes of the consistency, ACID and recovery checks, for a terminal or a page."""

from collections.abc import Iterator, Sequence

from rowhop.report.document import Block, Table, Text
from rowhop.studies.acid.suite import Acid, Outcome
from rowhop.studies.recovery import Recovery
from rowhop.suites import registry
from rowhop.suites.snb import notice
from rowhop_loader.consistency import Finding


def consistency(
    findings: Sequence[Finding], unchecked: Sequence[str], *, synthetic: bool
) -> Iterator[str]:
    if not findings:
        yield "The loaded benchmarks have no checks of their data."
        return
    width = max(len(finding.name) for finding in findings)
    for f in findings:
        outcome = f"FAILED: {f.violations:,} wrong, such as {f.example}" if f.violations else "ok"
        yield f"{f.name:<{width}}  {outcome}"
    verdict = f"The data is {'not ' if any(f.violations for f in findings) else ''}consistent"
    yield verdict + (f", but {', '.join(unchecked)} was not checked." if unchecked else ".")
    if synthetic:
        yield notice.SYNTHETIC


def acid(result: Acid) -> Iterator[Block]:
    levels = result.levels
    rows = [
        [f"{name} ({title})", *(_cell(tests[name]) for tests in levels.values())]
        for name, title in result.titles.items()
    ]
    yield Table(["", *levels], rows)
    for level, tests in levels.items():
        yield from (
            Text(f"{name} at {level}: {outcome.detail}.")
            for name, outcome in tests.items()
            if outcome.detail
        )
        commits, aborts = (
            sum(getattr(outcome, key) for outcome in tests.values())
            for key in ("committed", "aborted")
        )
        yield Text(f"At {level}, {commits:,} transactions committed and {aborts:,} did not.")
    if "repeatable-read" in levels:
        yield Text("PostgreSQL's REPEATABLE READ is snapshot isolation, which allows write skew.")
    if result.passed:
        yield Text(
            f"Passed, in {result.rounds} round(s): every test that the level must pass.", "good"
        )
    else:
        yield Text("FAILED: a test that the level must pass failed, or was inconclusive.", "bad")


def recovery(result: Recovery) -> Iterator[Block]:
    counts = ("acknowledged", "unknown", "lost", "partial", "inconsistent")
    rows = [
        [
            registry.find(crash.workload).run_type.title,
            *(f"{getattr(crash, key):.2f}" for key in ("after_s", "recovery_s")),
            *(f"{getattr(crash, key):,}" for key in counts),
        ]
        for crash in result.crashes
    ]
    yield Table(["crash", "after, s", "recovery, s", *counts], rows)
    examples = [example for crash in result.crashes for example in crash.examples]
    yield from (Text(example[:300], "bad") for example in examples[:10])
    yield from (Text(f"Not durable: {setting}.", "bad") for setting in result.unsafe_settings)
    if result.error:
        yield Text(f"The check ended early. {result.error}", "bad")
    yield Text(
        f"{'Passed' if result.passed else 'FAILED'}: of {result.acknowledged:,} acknowledged "
        f"writes, {result.lost:,} lost. The longest recovery took {result.recovery_s:.2f} s.",
        "good" if result.passed else "bad",
    )
    yield Text(result.scope)


def _cell(outcome: Outcome) -> str:
    if outcome.verdict != "fail":
        return outcome.verdict
    return "FAIL" if outcome.required else "fail (allowed)"
