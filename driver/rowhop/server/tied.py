"""A helper program, and its private folder, that not even a killed rowhop leaves behind."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

# Ends the program once its standard input closes.
_WATCHED = 'exec 3<&0; (read _ <&3; rm -rf "$0"; kill -s KILL 0) & exec "$@"'


@contextmanager
def folder(prefix: str) -> Iterator[Path]:
    """In /tmp, since the path of a socket must be short."""
    made = Path(tempfile.mkdtemp(prefix=prefix, dir="/tmp"))
    try:
        yield made
    finally:
        shutil.rmtree(made, ignore_errors=True)


def process(
    own_folder: Path, command: Sequence[str | Path], log: IO[bytes] | int, **more: Any
) -> subprocess.Popen[bytes]:
    """Use it as a context manager."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCHED, own_folder, *command],
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        start_new_session=True,
        cwd="/",
        env={"PATH": os.defpath},
        **more,
    )
