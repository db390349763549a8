"""Where the kit keeps its own files."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rowhop_core.errors import InputError


def home() -> Path:
    """`$ROWHOP_HOME`, or else `rowhop` in the user's state folder."""
    if named := os.environ.get("ROWHOP_HOME"):
        return Path(named).expanduser().resolve()
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "rowhop").resolve()


@contextmanager
def alone(folder: Path, what: str) -> Iterator[None]:
    """Makes the folder, and keeps any other command of this kind out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{what}.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another {what} is using {folder}. Wait for it to end.") from None
        yield
