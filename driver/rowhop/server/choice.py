"""Which server a command uses: the one that the user named, or else the private one."""

import os
from dataclasses import dataclass, field
from typing import Annotated

from rowhop.server.postgres import PrivateServer
from rowhop_core import database
from rowhop_core.home import home
from rowhop_core.options import Option
from rowhop_core.progress import Progress


@dataclass(frozen=True)
class ServerOptions:
    dsn: Annotated[
        str | None,
        Option(
            "Use the PostgreSQL with this connection string, not the private one. Also "
            'ROWHOP_DSN. "" leaves everything to libpq\'s environment.',
            metavar="TEXT",
        ),
    ] = field(default=None, repr=False)

    @property
    def named(self) -> str | None:
        """The connection string, or None for the private server."""
        named = self.dsn if self.dsn is not None else os.environ.get("ROWHOP_DSN") or None
        if named:
            database.parse(named, "ROWHOP_DSN" if self.dsn is None else "--dsn")
        return named


@dataclass(frozen=True)
class Server:
    dsn: str = field(repr=False)
    private: PrivateServer | None = None

    @property
    def free_bytes(self) -> int | None:
        """On its disk. That is known only of a private server."""
        return self.private.free_bytes() if self.private else None


def reach(options: ServerOptions, progress: Progress) -> Server:
    """Starts the private server if it is needed and is not running."""
    if (named := options.named) is not None:
        return Server(named)
    private = PrivateServer(home())
    return Server(private.start(progress).dsn(), private)
