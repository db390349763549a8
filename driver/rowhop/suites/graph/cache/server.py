"""A private Redis, for as long as one run needs it."""

import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rowhop.server import tied
from rowhop_core.errors import ServerError

_PATIENCE_S = 10


def program() -> str:
    if found := shutil.which("redis-server") or shutil.which("valkey-server"):
        return found
    raise ServerError(
        "--cache needs redis-server, which is not installed. Install it with "
        "`sudo apt-get install redis-server`, or name a running one with --cache-url."
    )


@contextmanager
def running() -> Iterator[str]:
    """Its URL. It has no port and saves nothing; its socket's folder is closed to other users."""
    with tied.folder("rowhop-redis-") as folder:
        path = folder / "redis.sock"
        options: list[str | Path] = [
            "--port",
            "0",
            "--unixsocket",
            path,
            "--save",
            "",
            "--dir",
            folder,
        ]
        with tied.process(folder, [program(), *options], subprocess.DEVNULL) as process:
            give_up = time.monotonic() + _PATIENCE_S
            while not _listens(str(path)):
                if process.poll() is not None or time.monotonic() > give_up:
                    raise ServerError(f"The private Redis did not start. Try {program()} yourself.")
                time.sleep(0.01)
            yield f"unix://{path}"


def _listens(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0
