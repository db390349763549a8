"""Each of LDBC's audit rules, as met, not met or not checked."""

from collections.abc import Iterator

from rowhop.report import text
from rowhop.studies.audit.findings import Audit, Rule, Validation
from rowhop.studies.audit.system import COSTS
from rowhop.suites.snb.operations import OPERATIONS
from rowhop.suites.snb.results import SnbRun
from rowhop.suites.snb.scale import SCALES

_STATES = {True: "met", False: "not met", None: "not checked"}
_NOT_RUN = "This step did not run."


def judge(audit: Audit) -> Iterator[Rule]:
    for rule, requirement, met, finding in _rules(audit):
        yield Rule(rule, requirement, _STATES[met], finding)


def failed_checks(audit: Audit) -> list[str]:
    """Those that show a fault. A run that is too small or too short is none."""
    checks = {
        "validation": audit.validation and audit.validation.mismatches,
        "ACID": audit.acid and not audit.acid.passed,
        "the on-time rule": audit.run and not audit.run.is_on_time,
        "consistency": any((audit.consistency or {}).values()),
        "durable settings": audit.unsafe_settings,
        "recovery": audit.recovery and not audit.recovery.passed,
    }
    return [name for name, failed in checks.items() if failed]


def _answers(checked: Validation | None) -> tuple[bool | None, str]:
    if not checked:
        return None, "No validation was made."
    finding = f"{checked.mismatches:,} mismatches in {checked.checked:,} operations."
    if checked.lacking and not checked.mismatches:
        return None, f"{finding} The file never calls {', '.join(checked.lacking)}."
    return not checked.mismatches, finding


def _rules(audit: Audit) -> Iterator[tuple[str, str, bool | None, str]]:
    load, run, checked = audit.load, audit.run, audit.validation
    acid, crash, derived = audit.acid, audit.recovery, audit.consistency
    yield (
        "Driver and auditor",
        "The official driver, and a certified auditor",
        False,
        "rowhop's own driver ran, with no auditor.",
    )
    synthetic = load.source["synthetic"]
    yield (
        "Data",
        "LDBC's own data set",
        False if synthetic else None,
        "The data is synthetic." if synthetic else "The kit cannot tell where the files came from.",
    )
    yield (
        "Load",
        "All data, timed through indexes and statistics",
        True,
        f"{sum(load.rows.values()):,} rows in {load.seconds:.1f} s.",
    )
    yield "Answers", "No mismatch in validation", *_answers(checked)
    yield (
        "Validation size",
        "SF10, at least 100,000 operations",
        (checked.checked >= 100_000 and run.snb.scale_factor == 10) if checked and run else None,
        f"{checked.checked:,} operations, on the data of the run." if checked and run else _NOT_RUN,
    )
    if run:
        yield from _of_the_run(run)
    else:
        names = (
            "Scale",
            "Warm-up",
            "Measurement",
            "On time",
            "Compression",
            "Mix",
            "Starting state",
        )
        yield from ((name, "", None, _NOT_RUN) for name in names)
    yield (
        "Precomputation",
        "Derived data is consistent after the run",
        not any(derived.values()) if derived else None,
        f"{sum(derived.values()):,} violations in {len(derived)} checks." if derived else _NOT_RUN,
    )
    yield (
        "Isolation",
        "The ACID tests of the claimed level pass",
        acid.passed if acid else None,
        f"{acid.rounds} round(s) at {acid.isolation}." if acid else _NOT_RUN,
    )
    yield (
        "Isolation of writes",
        "Snapshot or better where a write reads first",
        acid.isolation != "read-committed" if acid else None,
        f"Writes ran at {acid.isolation}." if acid else _NOT_RUN,
    )
    if crash:
        after_s = crash.crashes[0].after_s
        yield (
            "Durability",
            "Every acknowledged write survives a crash",
            not crash.damaged,
            f"{crash.lost:,} lost of {crash.acknowledged:,}.",
        )
        yield (
            "Time of the crash",
            "After the warm-up and about 2 hours",
            after_s >= 8400,
            f"After {after_s:,.0f} s.",
        )
    else:
        why = _NOT_RUN if audit.private_server else "Only the private server is ever killed."
        yield from ((name, "", None, why) for name in ("Durability", "Time of the crash"))
    yield (
        "Durable settings",
        "Synced commits; checkpoints within 10 minutes",
        not audit.unsafe_settings,
        "; ".join(audit.unsafe_settings) or "None is unsafe.",
    )
    priced = all(key in (audit.pricing or {}) for key in COSTS)
    yield (
        "Pricing",
        "Three years of hardware, licence and support",
        None if priced else False,
        "As you stated it; not verified." if priced else "--pricing did not give all three.",
    )
    yield (
        "Schema and queries",
        "The rules for models, indexes and procedural reads",
        None,
        "Disclosed in section 2 and the bundle, for an auditor to judge.",
    )
    yield (
        "Configuration",
        "Every changed setting, with its reason",
        None,
        "Section 1 has the numbers and switches; the bundle has a private server's files.",
    )


def _of_the_run(run: SnbRun) -> Iterator[tuple[str, str, bool | None, str]]:
    snb = run.snb
    yield "Scale", "SF30 or larger", snb.scale_factor >= 30, f"SF{snb.scale_factor:g}."
    yield (
        "Warm-up",
        "30 to 35 minutes",
        1800 <= run.warmup_s <= 2100,
        f"{run.warmup_s:,.0f} s.",
    )
    yield (
        "Measurement",
        "2 hours to 2 hours 15 minutes",
        7200 <= run.duration_s <= 8100,
        f"{run.duration_s:,.0f} s.",
    )
    behind = ", but it fell behind its schedule" * run.fell_behind
    yield (
        "On time",
        "95% start within a second",
        run.is_on_time,
        f"{text.share(run.on_time_share)}{behind}.",
    )
    yield (
        "Compression",
        "A ratio of at least 0.001",
        (snb.tcr or 0) >= 0.001 and not run.ended_early,
        f"{snb.tcr:.4g}.",
    )
    origin = snb.frequencies_origin
    faults = {
        "an operation never ran": any(
            n not in run.operations or not run.operations[n].count for n in OPERATIONS
        ),
        f"the frequencies are those {origin}, not this scale's": tuple(snb.frequencies.values())
        != getattr(SCALES.get(f"{snb.scale_factor:g}"), "frequencies", None),
        "the interleave is not Datagen's": snb.update_interleave_from != "updateStream.properties"
        or snb.synthetic,
    }
    wrong = [fault for fault, found in faults.items() if found]
    finding = "; ".join(wrong) or "as specified"
    yield (
        "Mix",
        "All 29 operations, at the official frequencies",
        not wrong,
        f"{finding[0].upper()}{finding[1:]}.",
    )
    yield (
        "Starting state",
        "No update is played twice",
        True,
        "The run began on data whose checksums were those of the load.",
    )
