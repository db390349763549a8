"""Private servers that last only as long as the command that needs them, even if it is killed."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from rowhop.server import installations, machine, tied
from rowhop.server.postgres import PrivateServer, Recipe
from rowhop_core import database, locks
from rowhop_core.home import home
from rowhop_core.progress import Progress

_OWNER = "owner.lock"


@contextmanager
def folder() -> Iterator[Path]:
    """An empty folder under $ROWHOP_HOME. It is removed afterwards, with any server in it."""
    parent = home() / "temporary"
    parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with locks.held(parent):
            for lock in parent.glob(f"*/{_OWNER}"):  # A crash of the machine leaves them.
                with suppress(FileNotFoundError):  # Its owner has just removed it.
                    if not locks.is_held(lock):
                        remove(lock.parent)
            made = Path(tempfile.mkdtemp(prefix="", dir=parent))
            made.chmod(0o711)  # Root's server runs as another user.
            stack.enter_context(locks.held(made / _OWNER, create=True))
        stack.enter_context(tied.cleaned_up(remove, made))
        yield made


@contextmanager
def cluster(
    programs: Path | None, *, checksums: bool, servers_at_once: int = 1
) -> Iterator[PrivateServer]:
    """It is not started yet. Without `checksums`, its build's default decides about them."""
    programs = programs or installations.postgres(None, machine.server_account())
    options = ["--no-sync", *(["--data-checksums"] if checksums else [])]
    with folder() as made:
        yield PrivateServer(made, Recipe(programs, options, servers_at_once))


@contextmanager
def borrowed(progress: Progress) -> Iterator[str | None]:
    """The user's private server, if there is one. If it was stopped, it is stopped again."""
    private = PrivateServer(home())
    with left_as_found() if private.data.exists() else nullcontext():
        yield private.start(progress).dsn() if private.data.exists() else None


def left_as_found() -> AbstractContextManager[object]:
    """If the user's private server is not running now, it is stopped after the block."""
    is_running = PrivateServer(home()).address()
    return nullcontext() if is_running else tied.cleaned_up(stop_unless_used, home())


def remove(made: Path) -> None:
    server = PrivateServer(made)
    while server.folder.exists() and locks.is_held(server.folder):
        if not server.stop(at_once=True):  # It is still being created, or is starting.
            time.sleep(0.05)
    shutil.rmtree(made, ignore_errors=True)


def stop_unless_used(its_home: Path) -> None:
    server = PrivateServer(its_home)
    if address := server.address():
        with database.connect(address.dsn("postgres")) as conn:
            is_used = database.any_command_runs(conn)
        if not is_used:
            server.stop()
