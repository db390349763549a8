"""Servers beyond the session's one: another private one, a standby, Citus, and a Dask cluster."""

import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from socket import create_server

from rowhop.server import installations, machine, tied
from rowhop.server.postgres import PrivateServer
from rowhop_core.progress import Silent
from tests.support.database import Database, environment, wait_until


@contextmanager
def own_server(folder, **settings):
    server = PrivateServer(folder / "home")
    try:
        yield Database(server.start(Silent(), settings).dsn(), folder, server)
    finally:
        server.stop(at_once=True)


def free_port():
    with create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def programs():
    return installations.postgres(None, machine.server_account())


@contextmanager
def plain_server(results, *settings, copy_of=None):
    """One that the kit did not make, on a socket in a closed folder. Yields it as a Database."""
    account = machine.server_account()
    with tied.folder("rowhop-test-") as folder:
        account.own(folder)
        data, port = folder / "data", free_port()

        def run(program, *arguments):
            command = [programs() / program, "-D", data, *arguments]
            subprocess.run(
                command, check=True, stdout=subprocess.DEVNULL, cwd="/", **account.switch()
            )

        if copy_of:
            run("pg_basebackup", "-d", copy_of.dsn, "-R", "-c", "fast", "--no-sync")
        else:
            run("initdb", "-U", "tester", "-E", "UTF8", "--locale=C", "-A", "trust", "--no-sync")
        lines = [f"port={port}", "listen_addresses=''", f"unix_socket_directories='{folder}'"]
        with (data / "postgresql.conf").open("a") as file:
            file.write("\n".join(["", *lines, *settings, ""]))
        run("pg_ctl", "-l", folder / "log", "start")
        try:
            yield Database(f"host={folder} port={port} user=tester dbname=postgres", results)
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def has_citus():
    config = programs() / "pg_config"
    if not shutil.which(config):
        return False
    return Path(
        subprocess.check_output([config, "--pkglibdir"], text=True).strip(), "citus.so"
    ).exists()


@contextmanager
def dask_cluster(folder, workers=2):
    """The scheduler's address and the workers' processes, all on loopback."""
    dask, address = Path(sys.executable).with_name("dask"), f"tcp://127.0.0.1:{free_port()}"
    with ExitStack() as stack:

        def start(name, ready, *arguments):
            log = folder / f"{name}.log"
            process = subprocess.Popen(
                [
                    dask,
                    *arguments,
                    "--host",
                    "127.0.0.1",
                    "--no-dashboard",
                    "--dashboard-address",
                    "127.0.0.1:0",
                ],
                stderr=stack.enter_context(log.open("w")),
                cwd=folder,
                env=environment(),
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process, lambda: ready in log.read_text()

        started = [
            start("scheduler", "Scheduler at", "scheduler", "--port", address.split(":")[-1])
        ]
        for number in range(workers):
            started.append(
                start(
                    f"worker{number}",
                    "Registered to",
                    "worker",
                    address,
                    "--nthreads",
                    "1",
                    "--no-nanny",
                )
            )
        wait_until(lambda: all(ready() for _, ready in started))
        yield address, [process for process, _ in started[1:]]
