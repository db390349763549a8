"""A helper program, and its private folder, that not even a killed rowhop leaves behind."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

_PATIENCE_S = 10
# Ends the program once its standard input closes.
_WATCHED = 'exec 3<&0; (read _ <&3; rm -rf "$0"; kill -s KILL 0) & exec "$@"'


@contextmanager
def folder(prefix: str) -> Iterator[Path]:
    """Make a private folder. It is in /tmp, since the path of a socket must be short."""
    made = Path(tempfile.mkdtemp(prefix=prefix, dir="/tmp"))
    try:
        yield made
    finally:
        shutil.rmtree(made, ignore_errors=True)


@contextmanager
def cleaned_up(clean_up: Callable[[Path], None], path: Path) -> Iterator[None]:
    """Call a module's function after the block. If rowhop does not get so far, a watcher does."""
    call = (
        f"import pathlib, sys, {clean_up.__module__} as module; "
        f"module.{clean_up.__name__}(pathlib.Path(sys.argv[1]))"
    )
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read _ || exec "$@"', "sh", sys.executable, "-Pc", call, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            clean_up(path)
            watcher.communicate(b"done\n")


def listens(process: subprocess.Popen[bytes], path: Path) -> bool:
    """Wait until the program takes connections on that socket. False if it ends, or never does."""
    give_up = time.monotonic() + _PATIENCE_S
    while process.poll() is None and time.monotonic() < give_up:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(path)) == 0:
                return True
        time.sleep(0.01)
    return False


def process(
    private_folder: Path, command: Sequence[str | Path], log: IO[bytes] | int, **more: Any
) -> subprocess.Popen[bytes]:
    """Start the program. It ends with the `with` block of the process that this returns."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCHED, private_folder, *command],
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        start_new_session=True,
        cwd="/",
        env={"PATH": os.defpath},
        **more,
    )
