"""Locks on files and folders, which the kernel releases when their last holder ends."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from rowhop_core.errors import InputError


@contextmanager
def held(
    path: Path, refusal: Exception | None = None, *, create: bool = False, shared: bool = False
) -> Iterator[int]:
    """Gives the locked descriptor. A child process that inherits it holds the lock too.

    If another holds the lock, this raises `refusal`, or waits if there is none.
    """
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT if create else os.O_RDONLY, 0o666)
    try:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB if refusal else kind)
        except BlockingIOError as error:
            raise refusal or error from None
        yield descriptor
    finally:
        os.close(descriptor)


def is_held(path: Path) -> bool:
    try:
        with held(path, BlockingIOError(), shared=True):
            return False
    except BlockingIOError:
        return True


def alone(folder: Path, what: str) -> AbstractContextManager[int]:
    """Makes the folder, and keeps any other command of this kind out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    refusal = InputError(f"Another {what} is using {folder}. Wait for it to end.")
    return held(folder / f"{what}.lock", refusal, create=True)
