"""`rowhop server`: the private PostgreSQL."""

import click

from rowhop.server.postgres import Address, PrivateServer
from rowhop.studies.matrix.servers import own_server
from rowhop.terminal.command import Invocation, command
from rowhop_core.home import home


@command(takes_preset=False, shows_steps=True)
def start(call: Invocation) -> None:
    """Start the private server, creating it the first time."""
    private = PrivateServer(home())
    _show_state(call, private, private.start(call.progress))


@command(takes_preset=False, shows_steps=True)
def stop(call: Invocation) -> None:
    """Stop the private server. Its data stays."""
    own_server().stop()  # A matrix that was killed leaves it running.
    stopped = PrivateServer(home()).stop()
    text = "The private server has stopped." if stopped else "The private server was not running."
    call.show({"running": False, "was_running": stopped}, text)


@command(takes_preset=False, shows_steps=True)
def status(call: Invocation) -> None:
    """Say whether the private server is running, and where."""
    private = PrivateServer(home())
    _show_state(call, private, private.address())


@command(takes_preset=False, shows_steps=True)
def dsn(call: Invocation) -> None:
    """Print the private server's connection string, starting it if need be."""
    text = PrivateServer(home()).start(call.progress).dsn()
    call.show({"dsn": text}, text)


def _show_state(call: Invocation, private: PrivateServer, address: Address | None) -> None:
    document = {
        "running": address is not None,
        "pid": address and address.pid,
        "dsn": address and address.dsn(),
        "data": str(private.data),
        "log": str(private.log),
        "program": str(program) if address and (program := private.program()) else None,
    }
    details = [f"{key + ':':<5} {value}" for key, value in list(document.items())[1:] if value]
    heading = f"The private server is {'running' if address else 'stopped'}."
    call.show(document, "\n".join([heading, *details]))


server = click.Group(
    "server", [start, stop, status, dsn], help="The private PostgreSQL under $ROWHOP_HOME."
)
