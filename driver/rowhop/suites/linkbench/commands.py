"""`rowhop linkbench reset`."""

from rowhop.server.choice import ServerOptions
from rowhop.suites.linkbench.results import Graph
from rowhop.terminal.command import Invocation, command
from rowhop_core import database
from rowhop_core.options import declared
from rowhop_loader.linkbench import load as loading
from rowhop_loader.pipeline import LoadOptions


@command(declared(LoadOptions, "jobs"), ServerOptions, shows_steps=True)
def reset(call: Invocation) -> None:
    """Bring the graph back to its state just after the load."""
    dsn = call.server().dsn
    with database.exclusive(dsn, loading.SCHEMA) as conn:
        done = loading.reset(conn, dsn, call.progress, call.options(LoadOptions).jobs)
    loaded, graph = done.manifest, Graph.model_validate(done.manifest.source)
    call.show(
        {"seconds": round(done.seconds, 3), "rows": loaded.rows, "steps": loaded.steps},
        f"{graph.in_words()}. Back as loaded, in {done.seconds:.1f} s.",
    )
