"""`rowhop demo`: a first report, with nothing to prepare."""

from rowhop.config.models import RunOptions
from rowhop.runner import execution
from rowhop.server.choice import ServerOptions
from rowhop.studies import demo as study
from rowhop.terminal.command import EXIT_STATUS, Invocation, command
from rowhop_core.options import declared

_OF_A_RUN = declared(RunOptions, "out", "clients", "pooler", "pool_size", "report", "index")


@command(study.DemoRequest, _OF_A_RUN, ServerOptions)
def demo(call: Invocation) -> int:
    """Generate, load and run both benchmarks at a small size, and write one report."""
    options = execution.run_options(call.given)
    folder, server = study.choose_folder(options.out), call.server()
    done = study.run(server, options, call.options(study.DemoRequest), folder, call.progress)
    call.show(
        done.as_json(), study.write(done, as_page=options.report, private=bool(server.private))
    )
    return EXIT_STATUS[done.status]
