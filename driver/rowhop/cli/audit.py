"""`rowhop audit`: every step of an audit, ending in a disclosure report."""

from rowhop.config.models import RunOptions
from rowhop.report import text
from rowhop.runner import execution
from rowhop.server.choice import ServerOptions
from rowhop.server.postgres import PrivateServer
from rowhop.studies.audit import disclosure, steps
from rowhop.terminal.command import EXIT_STATUS, Invocation, command
from rowhop_core.home import home


@command(steps.AuditRequest, RunOptions, ServerOptions)
def audit(call: Invocation) -> int:
    """Load, validate, test ACID, measure, crash and check; then write a disclosure report.

    Without --rate or --tcr, it measures at 60% of full speed. The crash ends every session on the
    private server. The presets are audit-quick and audit-full.
    """
    named = call.options(ServerOptions).named
    server = PrivateServer(home()) if named is None else named
    result = steps.audit(
        server, execution.run_options(call.given), call.options(steps.AuditRequest), call.progress
    )
    lines = [f"{rule.rule:<20} {rule.state:<12} {rule.finding}" for rule in result.checklist]
    if run := result.run:
        lines.append(
            f"\n{run.throughput_ops_s:,.1f} ops/s, {text.share(run.on_time_share)} on time."
        )
    lines += [disclosure.tally(result), text.short_notice(result.notice)]
    call.show(result, "\n".join([*lines, f"The report is {result.folder}/report.html"]))
    return EXIT_STATUS[result.status]
