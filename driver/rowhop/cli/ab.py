"""`rowhop ab`: is B faster than A, and why?"""

import json

from rowhop.report import comparison_page
from rowhop.results import gate
from rowhop.server.choice import ServerOptions
from rowhop.studies.ab import findings, study
from rowhop.terminal import hangups
from rowhop.terminal.command import EXIT_STATUS, Invocation, command


@command(study.AbRequest, ServerOptions)
def ab(call: Invocation) -> int:
    """Find out whether B is faster than A, and why.

    Both sides get the same requests, in short slices and in random order, so that the machine's
    drift hits them alike. KEY is any key of a matrix, such as load.nodes, run.queries,
    run.implementation, settings.work_mem, server, pg_bin or setup.
    """
    request, named_dsn = call.options(study.AbRequest), call.options(ServerOptions).named
    result = study.answer(request, named_dsn, call.progress, hangups.check)
    limit = None if request.fail_over is None else request.fail_over / 100
    outcome, lines = None, list(findings.troubles(result))
    if result.comparison:
        outcome = gate.judge(result.comparison, limit, strict=request.strict)
        if result.status == "interrupted":  # That is no regression, and its exit status is another.
            outcome = gate.judge(result.comparison, None)
        posting = comparison_page.Posting(
            [(result.comparison, outcome)],
            findings.command(request, named=named_dsn is not None),
            findings.method(result),
            [*lines, *result.advice],
        )
        page, _ = comparison_page.write(posting, result.folder)
        lines = [comparison_page.as_text(posting), f"The page to post is {page.resolve()}"]
    document = findings.as_json(result, outcome)
    if result.runs:
        (result.folder / "ab.json").write_text(json.dumps(document, indent=2), "utf-8")
    call.show(document, "\n\n".join(lines))
    return EXIT_STATUS[result.status] or int(bool(outcome and outcome.failed))
