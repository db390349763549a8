"""`rowhop server`: the private PostgreSQL."""

import click

from rowhop.server.postgres import Address, PrivateServer
from rowhop.studies.matrix.servers import own_server
from rowhop.terminal import options
from rowhop.terminal.console import Reporter, show
from rowhop_core.home import home


@click.group()
def server() -> None:
    """The private PostgreSQL under $ROWHOP_HOME."""


@server.command()
@options.as_json
def start(as_json: bool) -> None:
    """Start it, creating it the first time."""
    private = PrivateServer(home())
    _show_state(private, private.start(Reporter()), as_json=as_json)


@server.command()
@options.as_json
def stop(as_json: bool) -> None:
    """Stop it. Its data stays."""
    own_server().stop()  # A matrix that was killed leaves it running.
    stopped = PrivateServer(home()).stop()
    text = "The private server has stopped." if stopped else "The private server was not running."
    show({"running": False, "was_running": stopped}, text, as_json=as_json)


@server.command()
@options.as_json
def status(as_json: bool) -> None:
    """Say whether it is running, and where."""
    private = PrivateServer(home())
    _show_state(private, private.address(), as_json=as_json)


@server.command()
@options.as_json
def dsn(as_json: bool) -> None:
    """Print its connection string, starting it if need be."""
    text = PrivateServer(home()).start(Reporter()).dsn()
    show({"dsn": text}, text, as_json=as_json)


def _show_state(private: PrivateServer, address: Address | None, *, as_json: bool) -> None:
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
    show(document, "\n".join([heading, *details]), as_json=as_json)
