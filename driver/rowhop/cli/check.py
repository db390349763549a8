"""`rowhop check`: checks of the loaded data."""

import click

from rowhop.checks import consistency as consistency_checks
from rowhop.cli import options
from rowhop.cli.console import Reporter, show


@click.group()
def check() -> None:
    """Checks of the loaded data."""


@check.command()
@options.common
def consistency(dsn: str | None, as_json: bool) -> int:
    """Recompute all derived data, and follow every reference."""
    reporter = Reporter(show_steps=False)
    findings = consistency_checks.check(options.resolve_dsn(dsn, reporter), reporter)
    violations = sum(finding.violations for finding in findings)
    width = max(len(finding.name) for finding in findings)
    lines = [
        f"{f.name:<{width}}  "
        + (f"FAILED: {f.violations:,} wrong, such as {f.example}" if f.violations else "ok")
        for f in findings
    ]
    lines.append("The data is not consistent." if violations else "The data is consistent.")
    document = {
        "passed": not violations,
        "violations": violations,
        "checks": {f.name: {"violations": f.violations, "example": f.example} for f in findings},
    }
    show(document, "\n".join(lines), as_json=as_json)
    return 1 if violations else 0
