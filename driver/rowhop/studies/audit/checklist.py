"""Each of LDBC's audit rules, as met, not met or not checked."""

from collections.abc import Iterator
from typing import TypeAlias

from rowhop.report import text
from rowhop.studies.audit.findings import COSTS, Audit, Rule
from rowhop.suites.snb.operations import OPERATIONS
from rowhop.suites.snb.results import SnbRun
from rowhop.suites.snb.scale import SCALES

_REQUIREMENTS = {
    "Driver and auditor": "The official driver, and a certified auditor",
    "Data": "LDBC's own data set",
    "Load": "All data, timed through indexes and statistics",
    "Answers": "No mismatch in validation",
    "Validation size": "SF10, at least 100,000 operations",
    "Scale": "SF30 or larger",
    "Warm-up": "30 to 35 minutes",
    "Measurement": "2 hours to 2 hours 15 minutes",
    "On time": "95% start within a second",
    "Compression": "A ratio of at least 0.001",
    "Mix": "All 29 operations, at the official frequencies",
    "Starting state": "No update is played twice",
    "Precomputation": "Derived data is consistent after the run",
    "Isolation": "The ACID tests of the claimed level pass",
    "Isolation of writes": "Snapshot or better where a write reads first",
    "Durability": "Every acknowledged write survives a crash",
    "Time of the crash": "After the warm-up and about 2 hours",
    "Durable settings": "Synced commits; checkpoints within 10 minutes",
    "Pricing": "Three years of hardware, licence and support",
    "Schema and queries": "The rules for models, indexes and procedural reads",
    "Configuration": "Every changed setting, with its reason",
}
_STATES = {True: "met", False: "not met", None: "not checked"}
_WHERE_SETTINGS_ARE = (
    "Section 1 has the numbers and switches; the bundle has a private server's files."
)

_Verdicts: TypeAlias = Iterator[tuple[str, bool | None, str]]
"""A rule, whether it is met, and why. A rule whose step did not run is left out."""


def judge(audit: Audit) -> Iterator[Rule]:
    verdicts = {rule: (met, finding) for rule, met, finding in _of_the_audit(audit)}
    for rule, requirement in _REQUIREMENTS.items():
        met, finding = verdicts.get(rule, (None, "This step did not run."))
        yield Rule(rule, requirement, _STATES[met], finding)


def failed_checks(audit: Audit) -> list[str]:
    """The checks that show a fault. A run that is too small or too short is not a fault."""
    checks = {
        "validation": audit.validation and audit.validation.mismatches,
        "ACID": audit.acid and not audit.acid.passed,
        "the on-time rule": audit.run and not audit.run.is_on_time,
        "consistency": any((audit.consistency or {}).values()),
        "durable settings": audit.unsafe_settings,
        "recovery": audit.recovery and not audit.recovery.passed,
    }
    return [name for name, failed in checks.items() if failed]


def _of_the_audit(audit: Audit) -> _Verdicts:
    load, unsafe = audit.load, audit.unsafe_settings
    yield "Driver and auditor", False, "rowhop's own driver ran, with no auditor."
    if load.source["synthetic"]:
        yield "Data", False, "The data is synthetic."
    else:
        yield "Data", None, "The kit cannot tell where the files came from."
    yield "Load", True, f"{sum(load.rows.values()):,} rows in {load.seconds:.1f} s."
    yield from _of_the_validation(audit)
    if audit.run:
        yield from _of_the_run(audit.run)
    if checks := audit.consistency:
        violations = sum(checks.values())
        yield (
            "Precomputation",
            not violations,
            f"{violations:,} violations in {len(checks)} checks.",
        )
    if acid := audit.acid:
        level = acid.isolation
        yield "Isolation", acid.passed, f"{acid.rounds} round(s) at {level}."
        yield "Isolation of writes", level != "read-committed", f"Writes ran at {level}."
    if crash := audit.recovery:
        after_s = crash.crashes[0].after_s
        yield "Durability", not crash.damaged, f"{crash.lost:,} lost of {crash.acknowledged:,}."
        yield "Time of the crash", after_s >= 8400, f"After {after_s:,.0f} s."
    elif not audit.private_server:
        for rule in ("Durability", "Time of the crash"):
            yield rule, None, "Only the private server is ever killed."
    if audit.system.server.is_neon and not unsafe:
        yield "Durable settings", None, "Neon's own storage keeps commits, whatever fsync says."
    else:
        yield "Durable settings", not unsafe, "; ".join(unsafe) or "None is unsafe."
    if set(COSTS) <= set(audit.pricing or ()):
        yield "Pricing", None, "As you stated it; not verified."
    else:
        yield "Pricing", False, "--pricing did not give all three."
    yield (
        "Schema and queries",
        None,
        "Disclosed in section 2 and the bundle, for an auditor to judge.",
    )
    yield "Configuration", None, _WHERE_SETTINGS_ARE


def _of_the_validation(audit: Audit) -> _Verdicts:
    if not (result := audit.validation):
        yield "Answers", None, "No validation was made."
        return
    counts = f"{result.mismatches:,} mismatches in {result.checked:,} operations."
    if result.lacking and not result.mismatches:
        yield "Answers", None, f"{counts} The file never calls {', '.join(result.lacking)}."
    else:
        yield "Answers", not result.mismatches, counts
    if scale := result.own_scale_factor or (audit.run and audit.run.snb.scale_factor):
        data = "data of its own" if result.own_scale_factor else "the data of the run"
        enough = result.checked >= 100_000 and scale == 10 and not result.synthetic
        size = f"SF{scale:g}, synthetic" if result.synthetic else f"SF{scale:g}"
        yield "Validation size", enough, f"{result.checked:,} operations, on {data}: {size}."


def _of_the_run(run: SnbRun) -> _Verdicts:
    mix, scale = run.snb, f"{run.snb.scale_factor:g}"
    yield "Scale", mix.scale_factor >= 30, f"SF{scale}."
    yield "Warm-up", 1800 <= run.warmup_s <= 2100, f"{run.warmup_s:,.0f} s."
    yield "Measurement", 7200 <= run.duration_s <= 8100, f"{run.duration_s:,.0f} s."
    behind = ", but it fell behind its schedule" if run.fell_behind else ""
    yield "On time", run.is_on_time, f"{text.share(run.on_time_share)}{behind}."
    yield "Compression", (mix.tcr or 0) >= 0.001 and not run.ended_early, f"{mix.tcr:.4g}."
    faults = []
    if any(name not in run.operations or not run.operations[name].count for name in OPERATIONS):
        faults.append("an operation never ran")
    if scale not in SCALES or tuple(mix.frequencies.values()) != SCALES[scale].frequencies:
        faults.append(f"the frequencies are those {mix.frequencies_origin}, not this scale's")
    if mix.synthetic or mix.update_interleave_from != "updateStream.properties":
        faults.append("the interleave is not Datagen's")
    finding = "; ".join(faults) or "as specified"
    yield "Mix", not faults, f"{finding[0].upper()}{finding[1:]}."
    yield "Starting state", True, "The run began on data whose checksums were those of the load."
