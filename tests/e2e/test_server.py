"""The private server, through the command line."""

import json
import os
import pwd
import signal
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import pytest

from tests.support.database import rowhop, wait_until


@pytest.fixture
def home(tmp_path):
    path = tmp_path / "a home, with 'spaces' & $more" / ("long" * 30)
    yield path
    rowhop("server", "stop", ROWHOP_HOME=path)


def server(home, command, **env):
    return json.loads(rowhop("server", command, "--json", ROWHOP_HOME=home, **env).stdout)


def query(dsn, text):
    with psycopg.connect(dsn, autocommit=True) as conn:
        cursor = conn.execute(text)
        return cursor.fetchone() if cursor.description else None


def test_it_starts_in_an_awkward_home_beside_a_taken_port_and_keeps_its_data(home):
    assert not server(home, "status")["running"]
    assert not home.exists()
    with closing(socket.socket()) as squatter:
        with suppress(OSError):  # Then it is taken already.
            squatter.bind(("127.0.0.1", 5432))
        with ThreadPoolExecutor(3) as pool:
            started = list(pool.map(lambda _: server(home, "start"), range(3)))
    assert len({state["pid"] for state in started}) == 1
    dsn = rowhop("server", "dsn", ROWHOP_HOME=home).stdout.strip()
    query(dsn, "CREATE TABLE kept AS SELECT 7")
    names = ["fsync", "synchronous_commit", "full_page_writes", "listen_addresses"]
    settings = query(dsn, "SELECT " + ", ".join(f"current_setting('{n}')" for n in names))
    assert settings == ("on", "on", "on", "")
    sockets = Path(psycopg.conninfo.conninfo_to_dict(dsn)["host"])
    assert stat.S_IMODE(sockets.stat().st_mode) == 0o700

    assert server(home, "stop")["was_running"]
    assert not sockets.exists()
    assert not server(home, "status")["running"]
    assert query(server(home, "dsn")["dsn"], "TABLE kept") == (7,)


def test_a_stale_lock_file_that_names_a_live_process_neither_stops_it_nor_harms_that(home):
    state = server(home, "start")
    lock = Path(state["data"], "postmaster.pid")
    stale = lock.read_text().split("\n")
    os.killpg(state["pid"], signal.SIGKILL)
    wait_until(lambda: not server(home, "status")["running"])
    user = {"user": lock.stat().st_uid} if os.geteuid() == 0 else {}
    with subprocess.Popen(["sleep", "60"], **user) as bystander:
        lock.write_text("\n".join([str(bystander.pid), *stale[1:]]))
        assert not server(home, "stop")["was_running"]
        assert query(server(home, "start")["dsn"], "SELECT 1") == (1,)
        assert bystander.poll() is None
        bystander.kill()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_no_other_user_gets_in(home):
    state = server(home, "start")
    # The account that runs the server owns its files, and so could not be kept out.
    others = {pwd.getpwnam(name).pw_uid for name in ("nobody", "daemon")}
    for uid in others - {Path(state["data"]).stat().st_uid}:
        command = ["psql", "-X", "-w", state["dsn"], "-c", "SELECT 1"]
        done = subprocess.run(command, user=uid, cwd="/", capture_output=True, text=True)
        assert "Permission denied" in done.stderr or "Peer authentication failed" in done.stderr


def test_libpq_variables_do_not_lead_to_another_server(home, db):
    stray = {"PGHOSTADDR": "127.0.0.1", "PGPORT": "1", "PGDATABASE": "x", "PGUSER": "x"}
    done = rowhop("snb", "reset", status=2, ROWHOP_HOME=home, **stray)
    assert "No snb data is loaded in database rowhop" in done.stderr

    named = psycopg.conninfo.conninfo_to_dict(db.dsn)
    libpq = {"PGHOST": named["host"], "PGUSER": named["user"], "PGDATABASE": named["dbname"]}
    done = rowhop("snb", "reset", "--dsn", "", status=2, ROWHOP_HOME=home, **libpq)
    assert f"in database {named['dbname']}" in done.stderr


def test_without_postgresql_it_says_what_to_install(home, tmp_path):
    done = rowhop("server", "start", status=2, ROWHOP_HOME=home, ROWHOP_PG_BIN=tmp_path)
    assert "apt-get install postgresql" in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["--dsn", "host={missing} password=s3cret"],
        ["--dsn", "host={missing} password=half s3cret"],
        ["--dsn", "postgresql://me:half@s3cret@%2Fmissing/db"],
        ["--dsn", "postgresql://me:s3cret/half@%2Fmissing/db"],
        ["--dsn", "postgresql://me:s3cret%zz@%2Fmissing/db"],
        ["--dsn", "host={missing}", "password=s3cret"],
    ],
)
def test_no_error_shows_a_password(home, tmp_path, arguments):
    arguments = [argument.format(missing=tmp_path / "missing") for argument in arguments]
    done = rowhop("snb", "reset", *arguments, status=2, ROWHOP_HOME=home)
    assert "Error" in done.stderr
    assert "s3cret" not in done.stdout + done.stderr
    assert not home.exists()
