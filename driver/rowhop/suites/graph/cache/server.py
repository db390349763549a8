"""A private Redis, for as long as one run needs it."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from rowhop.server import tied
from rowhop_core.errors import ServerError


def program() -> str:
    if path := shutil.which("redis-server") or shutil.which("valkey-server"):
        return path
    raise ServerError(
        "--cache needs redis-server, which is not installed. Install it with "
        "`sudo apt-get install redis-server`, or name a running one with --cache-url."
    )


@contextmanager
def running() -> Iterator[str]:
    """Yields its URL. It has no port, saves nothing, and only this user can reach its socket."""
    with tied.folder("rowhop-redis-") as folder:
        path = folder / "redis.sock"
        options = ["--port", "0", "--unixsocket", str(path), "--save", "", "--dir", str(folder)]
        with tied.process(folder, [program(), *options], subprocess.DEVNULL) as process:
            if not tied.listens(process, path):
                raise ServerError(f"The private Redis did not start. Try {program()} yourself.")
            yield f"unix://{path}"
