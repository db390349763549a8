"""The one server that both sides of a comparison use, and the way to run a program beside it."""

import hashlib
import json
import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from psycopg import sql
from psycopg.conninfo import make_conninfo

from rowhop.server import databases, machine
from rowhop.server.postgres import PrivateServer
from rowhop_core import database
from rowhop_core.errors import RowhopError
from rowhop_core.locks import alone
from rowhop_core.progress import Silent
from rowhop_loader import schema as loader_sql

HOST, ROLE = "127.0.0.1", "benchmark"


@dataclass(frozen=True)
class Ran:
    output: str
    errors: str
    seconds: float
    cpu_s: float
    memory_mb: list[float]
    """Of the program and its children together, twice a second."""

    @property
    def json(self) -> Any:
        return json.loads(self.output)


@dataclass(frozen=True)
class Stage:
    """The Java peers speak only TCP, so both sides come in by loopback, with a password."""

    folder: Path
    port: int
    password: str
    environment: Mapping[str, str] = field(default_factory=dict)
    """Added for the programs that it runs."""

    def for_checkout(self, checkout: Path) -> "Stage":
        """The same server, with `rowhop` taken from another checkout of the kit."""
        packages = os.pathsep.join(str(checkout / name) for name in ("driver", "loader"))
        other = replace(
            self, environment={"PYTHONPATH": packages, "ROWHOP_HOME": str(self.folder / "release")}
        )
        found = other.run([sys.executable, "-c", "import rowhop; print(rowhop.__file__)"])
        if not Path(found.output.strip()).is_relative_to(checkout):
            raise RowhopError(f"{checkout} is not a checkout of rowhop: it has no driver/rowhop.")
        return other

    def dsn(self, name: str) -> str:
        """Of a database, which is created if need be. The password is in the environment."""
        server = make_conninfo("", host=HOST, port=self.port, user=ROLE, sslmode="disable")
        return databases.find(server, [name], Silent(), create=True)

    def execute(self, statement: str, name: str = "postgres") -> None:
        with database.connect(self.dsn(name)) as conn:
            conn.execute(statement)

    def drop(self, name: str) -> None:
        self.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    def copy(self, source: str, target: str) -> None:
        self.drop(target)
        self.execute(f"CREATE DATABASE {target} TEMPLATE {source} STRATEGY file_copy")

    def settle(self) -> None:
        """So that no side pays for writing out what the one before it left."""
        self.execute("CHECKPOINT")

    def prewarm(self, name: str, schema: str) -> None:
        """Bring a schema into the server's buffers, as far as they reach."""
        self.execute(
            "CREATE EXTENSION IF NOT EXISTS pg_prewarm; SELECT pg_prewarm(oid) FROM pg_class"
            f" WHERE relnamespace = '{schema}'::regnamespace AND relkind IN ('r', 'i')",
            name,
        )

    def size_mb(self, name: str) -> float:
        with database.connect(self.dsn(name)) as conn:
            return int(database.scalar(conn, "SELECT pg_database_size(%s)", name)) / 2**20

    def holds(self, name: str, what: object) -> bool:
        """Whether `mark` said so of a database."""
        query = "SELECT shobj_description(oid, 'pg_database') FROM pg_database WHERE datname = %s"
        with database.connect(self.dsn("postgres")) as conn:
            return bool(database.scalar(conn, query, name) == str(what))

    def mark(self, name: str, what: object) -> None:
        self.execute(f"COMMENT ON DATABASE {name} IS {sql.quote(str(what))}")

    def rowhop(self, *arguments: object, on: str | None = None) -> Ran:
        where = ["--dsn", self.dsn(on)] if on else []
        return self.run([sys.executable, "-m", "rowhop", *arguments, *where, "--json"])

    def run(self, command: Sequence[object], cwd: Path | None = None) -> Ran:
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            started, before = time.monotonic(), os.times()
            words, memory = list(map(str, command)), []
            cwd, env = cwd or self.folder, {**os.environ, **self.environment}
            with subprocess.Popen(words, cwd=cwd, env=env, stdout=out, stderr=err) as process:
                try:
                    while process.returncode is None:
                        with suppress(subprocess.TimeoutExpired):
                            process.wait(0.5)
                        memory.append(_resident_mb(process.pid))
                finally:
                    process.terminate()
            seconds, after = time.monotonic() - started, os.times()
            out.seek(0)
            err.seek(0)
            if process.returncode:
                printed = (out.read()[-1000:] + err.read()[-2000:]).replace(self.password, "***")
                raise RowhopError(f"{words[0]} ended with status {process.returncode}:\n{printed}")
            output, errors = (file.read().replace(self.password, "***") for file in (out, err))
            return Ran(output, errors, seconds, sum(after[2:4]) - sum(before[2:4]), memory)


@contextmanager
def opened(folder: Path) -> Iterator[Stage]:
    """Starts the server in `folder`, which keeps what earlier commands loaded, and stops it."""
    with alone(folder, "benchmark"), _listening(folder) as stage:
        yield stage


@cache
def loader_version() -> str:
    """A checksum of the loader and its SQL, so that no figure comes from an outdated load."""
    top, core = Path(loader_sql.__file__).parent, Path(database.__file__).parent
    sources = [*top.rglob("*.py"), *core.rglob("*.py")]
    files = sorted([*sources, *(top / "sql").resolve().rglob("*.sql*")])
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


@contextmanager
def _listening(folder: Path) -> Iterator[Stage]:
    server = PrivateServer(folder)
    with socket.create_server((HOST, 0)) as probe:
        stage = Stage(folder, probe.getsockname()[1], secrets.token_hex(16))
    try:
        with database.connect(server.start(Silent()).dsn()) as conn:
            if not database.scalar(conn, "SELECT 1 FROM pg_roles WHERE rolname = %s", ROLE):
                conn.execute(f"CREATE ROLE {ROLE} SUPERUSER LOGIN")
            conn.execute(f"ALTER ROLE {ROLE} PASSWORD '{stage.password}'")
            rules = server.data / "benchmark_hba.conf"
            rules.write_text(
                f"local all all peer map=owner\nhost all {ROLE} {HOST}/32 scram-sha-256\n"
            )
            machine.server_account(server.data).own(rules)
            inside = database.scalar(conn, "SHOW data_directory")
            wanted = {
                "listen_addresses": HOST,
                "port": stage.port,
                "hba_file": f"{inside}/{rules.name}",
            }
            for name, value in wanted.items():
                conn.execute(f"ALTER SYSTEM SET {name} = {sql.quote(value)}")
        server.stop()
        server.start(Silent())
        os.environ.update(PGPASSWORD=stage.password, ROWHOP_HOME=str(folder), ROWHOP_REPORT="0")
        yield stage
    finally:
        server.stop()
        if (altered := server.data / "postgresql.auto.conf").exists():
            own = r"(?m)^(listen_addresses|port|hba_file) = .*\n"
            altered.write_text(re.sub(own, "", altered.read_text()))


def _resident_mb(pid: int) -> float:
    total = 0
    with suppress(psutil.Error):
        top = psutil.Process(pid)
        for process in (top, *top.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total / 2**20
