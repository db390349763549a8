"""The private PostgreSQL: created, sized and started on demand, and left running."""

import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from psycopg import pq
from psycopg.conninfo import make_conninfo

from rowhop.server import installations, machine, templates
from rowhop.server.machine import Account
from rowhop_core import database, locks
from rowhop_core.errors import ServerError
from rowhop_core.progress import Progress
from rowhop_loader.bulk import usable_cores

NAME = "rowhop"
"""The name of both the role and the database."""
_PORT = 5432  # Only names the socket, in a folder of the server's own.
_MAX_CONNECTIONS = 500
_PATIENCE_S = 600  # Recovery after a crash in mid-load can be slow.
_UNANSWERED_S = 30
_SOCKET_PREFIX = "rowhop-socket-"
# A socket's whole path must fit in about 100 bytes.
_SHORT_AND_SIMPLE = re.compile(r"[A-Za-z0-9_./-]{1,80}")


@dataclass(frozen=True)
class Address:
    pid: int
    socket_folder: str
    port: int

    def dsn(self, dbname: str = NAME) -> str:
        # The empty values keep libpq's environment from leading to another server.
        stray = {"hostaddr": ""} if {"PGHOSTADDR", "PGSERVICE"} & os.environ.keys() else {}
        return make_conninfo(
            "", host=self.socket_folder, port=self.port, user=NAME, dbname=dbname, **stray
        )

    def ping(self) -> int:
        return pq.PGconn.ping(os.fsencode(f"{self.dsn('postgres')} connect_timeout=2"))


@dataclass(frozen=True)
class Recipe:
    """How a cluster is made, where that is not as the user's private one is."""

    programs: Path | None = None
    initdb_options: Sequence[str] = ()
    servers_at_once: int = 1
    """It is sized for that share of the machine's memory."""


class PrivateServer:
    """The cluster in `<home>/server`.

    Its processes inherit a lock on that folder. So the kernel knows whether any of them lives,
    even when postmaster.pid was left by a crash and its number has gone to another process.
    """

    def __init__(self, home: Path, recipe: Recipe | None = None) -> None:
        self._recipe = recipe or Recipe()
        self.folder = home / "server"
        self.data = self.folder / "data"
        self.log = self.folder / "postgres.log"
        self._turn = home / "server.lock"

    def address(self) -> Address | None:
        """Where the server listens, or None if it is not running."""
        recorded = self._recorded()
        if recorded and (self._has_processes() or recorded.ping() != pq.Ping.NO_RESPONSE):
            return recorded
        return None

    def start(self, progress: Progress, settings: Mapping[str, str] | None = None) -> Address:
        """Start the server unless it is running, and wait until it takes connections.

        `settings` hold from this start until it stops.
        """
        if self._turn.exists() and (owner := self._turn.stat().st_uid) != os.geteuid():
            raise ServerError(
                f"The private server in {self.folder} belongs to user id {owner}. "
                "Run rowhop as that user, or set ROWHOP_HOME to a folder of your own."
            )
        with self._one_at_a_time():
            address = self._await_ready(None)
            self._check_named_build(running=address is not None)
            if address is None:
                address = self._await_ready(self._launch(progress, settings or {}))
                assert address is not None
            with database.connect(address.dsn("postgres")) as conn:
                if not database.scalar(conn, "SELECT 1 FROM pg_database WHERE datname = %s", NAME):
                    conn.execute(f"CREATE DATABASE {NAME}")
            return address

    def stop(self, *, at_once: bool = False) -> bool:
        """Shut down, ending any sessions; return whether the server was running.

        `at_once` leaves out the checkpoint, so the next start has to recover.
        """
        if not self.data.exists():
            return False
        with self._one_at_a_time():
            address = self.address()
            if address is None:
                return False
            with suppress(ProcessLookupError):
                os.kill(address.pid, signal.SIGQUIT if at_once else signal.SIGINT)
            give_up = time.monotonic() + _PATIENCE_S
            while self.address() or self._has_processes():
                if time.monotonic() > give_up:
                    raise self._failure("does not stop")
                time.sleep(0.02)
            self._remove_socket_folder(address)
            return True

    def program(self) -> Path | None:
        """The `postgres` that last started it, by the record that PostgreSQL itself keeps."""
        with suppress(FileNotFoundError):
            command = os.fsdecode((self.data / "postmaster.opts").read_bytes())
            return Path(command.partition(' "')[0].rstrip("\n"))
        return None

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.data).free

    def require_own(self) -> Address:
        """Only a server that the kit started holds the folder's lock."""
        address = self._recorded()
        if address is None or not self._has_processes():
            raise ServerError(
                f"rowhop did not start the server in {self.data}, and so will not kill it. "
                "Stop it, then run the command again."
            )
        return address

    def crash(self) -> int:
        """Kill all its processes at once; return how many there were."""
        with self._one_at_a_time():
            address = self.require_own()
            postmaster = psutil.Process(address.pid)
            postmaster.suspend()  # It must start no more, and see none of them die.
            victims = [*postmaster.children(recursive=True), postmaster]
            for act in (psutil.Process.suspend, psutil.Process.kill):
                for process in victims:
                    with suppress(psutil.NoSuchProcess):
                        act(process)
            while self._has_processes():
                time.sleep(0.005)
            with suppress(ChildProcessError):
                os.waitpid(postmaster.pid, 0)
            self._remove_socket_folder(address)
            return len(victims)

    @contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                self.folder.parent.mkdir(parents=True, exist_ok=True)
                self.folder.mkdir(mode=0o700, exist_ok=True)
                stack.enter_context(locks.held(self._turn, create=True))
            except OSError as error:
                raise ServerError(
                    f"Cannot use {error.filename} for the private server: {error.strerror}. "
                    "Set ROWHOP_HOME to a folder that you can write to."
                ) from None
            yield

    def _has_processes(self) -> bool:
        return locks.is_held(self.folder)

    def _recorded(self) -> Address | None:
        try:
            lines = (self.data / "postmaster.pid").read_text(errors="replace").split("\n")
            # A copy of a home folder holds the file of the original's server.
            ours = lines[1].startswith("/proc/") or Path(lines[1]) == self.data
            if ours and lines[4] and (not lines[1].startswith("/proc/") or self._has_processes()):
                return Address(int(lines[0]), lines[4], int(lines[3]))
        except (FileNotFoundError, IndexError, ValueError):
            pass
        return None

    def _check_named_build(self, *, running: bool) -> None:
        """Refuse to measure another build than the one in ROWHOP_PG_BIN."""
        version = self.data / "PG_VERSION"
        if self._recipe.programs or not (named := installations.named()) or not version.exists():
            return
        wanted, used = (named / "postgres").resolve(), self.program()
        if running and used and used.resolve() == wanted and wanted.exists():
            started = (self.data / "postmaster.opts").stat().st_mtime
            if not started < wanted.stat().st_mtime <= time.time():
                return
        installations.postgres(None, machine.server_account(self.data))
        major, made_by = installations.major_version(named), int(version.read_text())
        if major != made_by:
            raise ServerError(
                f"ROWHOP_PG_BIN names PostgreSQL {major} ({named}), but the private server in "
                f"{self.folder} was made by version {made_by}, and only that can open its files. "
                f"Set ROWHOP_HOME to another folder, to get a second server on version {major}; "
                "or unset ROWHOP_PG_BIN."
            )
        if running:
            other = "an earlier build from there" if used == wanted else used or "another build"
            raise ServerError(
                f"ROWHOP_PG_BIN names {named}, but the private server is running on {other}. Run "
                "`rowhop server stop`; the next command then starts it on the named build, with "
                "its data."
            )

    def _await_ready(self, launched: subprocess.Popen[bytes] | None) -> Address | None:
        """Wait until the server takes connections, or until it is plain that there is none."""
        began = answered = time.monotonic()
        while True:
            address = self._recorded()
            answer = address.ping() if address else pq.Ping.NO_RESPONSE
            if answer == pq.Ping.OK:
                return address
            if launched and launched.poll() is not None:
                raise self._failure("did not start")
            if answer == pq.Ping.REJECT:
                answered = time.monotonic()
            elif not launched and not self._has_processes():
                return None
            if time.monotonic() > min(began + _PATIENCE_S, answered + _UNANSWERED_S):
                raise self._failure("is running but does not answer")
            time.sleep(0.02)

    def _launch(self, progress: Progress, settings: Mapping[str, str]) -> subprocess.Popen[bytes]:
        version = self.data / "PG_VERSION"
        account = machine.server_account(self.data)
        major = int(version.read_text()) if version.exists() else None
        programs = self._recipe.programs or installations.postgres(major, account)
        account.own(self.folder)
        with locks.held(self.folder) as descriptor, self.log.open("ab") as log:
            # Root's folders are closed to the server's account. Going in through the open
            # descriptor needs no change to their permissions.
            reachable = account.can_enter(self.folder)
            inside = self.folder if reachable else Path(f"/proc/self/fd/{descriptor}")
            spawn: dict[str, Any] = {
                "cwd": "/",
                "env": {"PATH": os.defpath, "LC_ALL": "C"},
                "stdin": subprocess.DEVNULL,
                "stdout": log,
                "stderr": log,
                "pass_fds": [descriptor],
                **account.switch(),
            }
            try:
                if not version.exists():
                    progress.note(f"Creating a private PostgreSQL in {self.folder}.")
                    self._initialise(programs, inside, spawn)
                self._configure(account)
                sockets = self._socket_folder(account, reachable=reachable)
                command = [f"{programs}/postgres", "-D", f"{inside}/data", "-k", str(sockets)]
                command += [f"--{name}={value}" for name, value in settings.items()]
                return _Daemon(command, start_new_session=True, **spawn)
            except PermissionError as error:
                raise ServerError(
                    f"Cannot start the private server as user id {account.uid}: {error}. Install "
                    "PostgreSQL where that user can run it, or run rowhop as an ordinary user."
                ) from None

    def _initialise(self, programs: Path, inside: Path, spawn: dict[str, Any]) -> None:
        # The data folder appears under its name only when it is complete.
        unfinished = self.folder / "data.new"
        shutil.rmtree(unfinished, ignore_errors=True)
        options = [f"--username={NAME}", "--encoding=UTF8", "--locale=C", "--auth=reject"]
        options += self._recipe.initdb_options
        command = [str(programs / "initdb"), f"--pgdata={inside / unfinished.name}", *options]
        if subprocess.run(command, check=False, **spawn).returncode:
            raise self._failure("could not be created")
        unfinished.rename(self.data)

    def _configure(self, account: Account) -> None:
        settings = templates.render(
            "postgresql.conf",
            port=_PORT,
            max_connections=_MAX_CONNECTIONS,
            memory_mb=machine.memory_mb() // self._recipe.servers_at_once,
            cores=usable_cores(),
        )
        # Root's private pgbouncer runs as the server's account, which owns the files anyway.
        owners = sorted({pwd.getpwuid(uid).pw_name for uid in (os.geteuid(), account.uid)})
        for name, text in {
            "postgresql.conf": settings,
            "pg_hba.conf": templates.render("pg_hba.conf"),
            "pg_ident.conf": "".join(f'owner "{owner}" {NAME}\n' for owner in owners),
        }.items():
            (self.data / name).write_text(text)
            account.own(self.data / name)
        # No process of this cluster lives, or the folder's lock would not be ours.
        (self.data / "postmaster.pid").unlink(missing_ok=True)

    def _socket_folder(self, account: Account, *, reachable: bool) -> Path:
        sockets = self.folder / "socket"
        if sockets.is_symlink():
            self._remove_socket_folder(Address(0, str(sockets.readlink()), _PORT))
        shutil.rmtree(sockets, ignore_errors=True)
        if reachable and _SHORT_AND_SIMPLE.fullmatch(str(sockets)):
            sockets.mkdir(mode=0o700)
        else:
            sockets.symlink_to(tempfile.mkdtemp(prefix=_SOCKET_PREFIX, dir="/tmp"))
        account.own(sockets.resolve())
        return sockets.resolve()

    def _remove_socket_folder(self, address: Address) -> None:
        link = self.folder / "socket"
        if link.is_symlink():
            link.unlink()
            if address.ping() == pq.Ping.NO_RESPONSE:
                shutil.rmtree(address.socket_folder, ignore_errors=True)

    def _failure(self, what: str) -> ServerError:
        last_lines = "\n".join(self.log.read_text(errors="replace").splitlines()[-5:])
        return ServerError(f"The private server {what}. The end of {self.log}:\n{last_lines}")


class _Daemon(subprocess.Popen[bytes]):
    """A process that is meant to outlive this one."""

    def __del__(self) -> None:
        self.poll()
