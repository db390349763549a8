"""A run outlives its terminal, its log and its watching connections, and leaves nothing behind."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread

import psutil
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from rowhop.results import index
from rowhop.server import standbys
from rowhop_core import database
from tests.support.database import COMMAND, LINKBENCH, environment, wait_until
from tests.support.java_files import write_java_files
from tests.support.runs import assert_adds_up, finish
from tests.support.servers import plain_server

FULL = Path("/dev/full")
RUN = ["linkbench", "run", "--warmup", 0, "-P", 1, "--out", "o"]
needs_a_full_disk = pytest.mark.skipif(not FULL.exists(), reason="there is no /dev/full")


@pytest.fixture(scope="module")
def template(new_database):
    loaded = new_database()
    loaded.load_linkbench(layout="plain")
    return loaded.name


@pytest.fixture
def graph(new_database, template):
    return new_database(f"TEMPLATE {template}")


@contextmanager
def started(db, arguments, command=COMMAND, dsn=None, **options):
    env = environment(ROWHOP_DSN=db.dsn if dsn is None else dsn, ROWHOP_HOME=db.folder / "home")
    words = [*command, *map(str, arguments)]
    with subprocess.Popen(words, cwd=db.folder, env=env, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def saved_and_indexed(db, folder):
    record = json.loads((folder / "run.json").read_text())
    assert_adds_up(record)
    with index.opened(f"sqlite:///{db.folder}/home/runs.sqlite") as runs:
        assert runs.find(index.Wanted({"run_id": record["run_id"]}))
    assert record["succeeded"] > 0
    return record


def measuring(folder, pattern="timeline.csv"):
    return any("\nmeasure" in path.read_text() for path in folder.glob(pattern))


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def close_the_terminal(db, arguments, ready, **options):
    """Once `ready()`. Returns the names of its processes at that time, when all have ended."""
    terminal, inside = os.openpty()
    with started(db, arguments, preexec_fn=partial(os.login_tty, inside), **options) as process:
        os.close(inside)
        wait_until(ready)
        children = psutil.Process(process.pid).children(recursive=True)
        names = {child.name() for child in children}
        os.close(terminal)

        def ended():
            # A shell passes the signal on, so it can come again at any moment.
            os.killpg(process.pid, signal.SIGHUP)
            return process.poll() is not None

        wait_until(ended)
    assert process.returncode == 130
    wait_until(lambda: not any(map(alive, children)))
    return names


def test_a_closed_terminal_ends_the_run_and_keeps_it(graph, pgbouncer):
    (own := graph.folder / "own").mkdir()
    (own / "get_node.sql").write_text(
        graph.value("SELECT pg_get_functiondef('linkbench.get_node'::regproc)")
    )
    arguments = [*RUN, "-T", 600, "--pooler", "session", "--queries", own]
    names = close_the_terminal(graph, arguments, lambda: measuring(graph.folder / "o"))
    assert "pgbouncer" in names
    record = saved_and_indexed(graph, graph.folder / "o")
    assert (record["status"], record["error"]) == ("interrupted", None)
    assert graph.value("SELECT to_regnamespace('linkbench_queries')") is None


def test_a_closed_terminal_stops_a_matrix_with_its_server_and_redis(db, needs_redis):
    (db.folder / "m.toml").write_text(
        "workload = 'ssca'\nload.scale = 5\nrun = { duration = 600, warmup = 0, cache = true }"
    )
    ready = partial(measuring, db.folder, "o/runs/*/1/timeline.csv")
    try:
        names = close_the_terminal(db, ["matrix", "m.toml", "--out", "o"], ready, dsn="")
        assert {"postgres", "redis-server"} <= names
    finally:
        db.rowhop("server", "stop")
    [folder] = db.folder.glob("o/runs/*/*")
    assert saved_and_indexed(db, folder)["status"] == "interrupted"


def test_a_closed_terminal_stops_a_load_and_removes_its_scratch_schema(db):
    scratch = partial(db.value, "SELECT to_regnamespace('ssca_loading')")
    close_the_terminal(db, ["ssca", "load", "--scale", 24], scratch)
    assert scratch() is None


def test_under_nohup_the_run_goes_on(graph):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with started(graph, [*RUN, "-T", 1], ["nohup", *COMMAND], **quiet) as process:
        wait_until(lambda: (graph.folder / "o").exists())
        wait_until(lambda: os.killpg(process.pid, signal.SIGHUP) or process.poll() is not None)
    assert process.returncode == 0
    assert saved_and_indexed(graph, graph.folder / "o")["status"] == "complete"


@contextmanager
def pipe(state):
    """The writing end of one whose reader is gone, or has stopped reading."""
    reading, writing = os.pipe()
    with ExitStack() as stack:
        stack.callback(os.close, writing)
        if state == "closed":
            os.close(reading)
        else:
            stack.callback(os.close, reading)
            os.set_blocking(writing, False)
            with suppress(BlockingIOError):
                while True:
                    os.write(writing, bytes(4096))
            os.set_blocking(writing, True)
        yield writing


@needs_a_full_disk
@pytest.mark.parametrize(
    ("stdout", "stderr", "status"),
    [("closed", "closed", 0), ("file", "full", 0), ("file", "stalled", 0), ("full", "file", 2)],
)
def test_output_that_cannot_be_written_does_not_end_the_run(graph, stdout, stderr, status):
    log = graph.folder / "log"
    with ExitStack() as stack:
        ends = {
            "file": stack.enter_context(log.open("w")),
            "full": stack.enter_context(FULL.open("w")),
            **{state: stack.enter_context(pipe(state)) for state in ("closed", "stalled")},
        }
        arguments = [*RUN, "--requests", 200]
        with started(graph, arguments, stdout=ends[stdout], stderr=ends[stderr]) as process:
            assert process.wait(60) == status
    assert saved_and_indexed(graph, graph.folder / "o")["status"] == "complete"
    if stdout == "file":
        assert "LinkBench run complete" in log.read_text()
    if stderr == "file":
        assert "Standard output is incomplete: No space left" in log.read_text()


def test_ctrl_c_ends_the_wait_for_a_reader_that_has_stopped(graph):
    arguments = [*RUN, "--requests", 200, "--no-report"]
    with (
        pipe("stalled") as stdout,
        started(graph, arguments, stdout=stdout, stderr=subprocess.PIPE, text=True) as process,
    ):
        wait_until((graph.folder / "home/runs.sqlite").exists, 60)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(2)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == 130
    assert json.loads((graph.folder / "o/run.json").read_text())["status"] == "complete"


@needs_a_full_disk
def test_the_linkbench_command_outlives_all_its_files_and_names_them(db):
    server, names = conninfo_to_dict(db.dsn), ["-L", "-csvstats", "-csvstream"]
    file = write_java_files(db.folder, extra=f"host = {server['host']}\ndbname = {db.name}")
    keys = ["maxid1=301", "max_degree=20", "requesters=2", "requests=100", "out=o", "layout=plain"]
    arguments = ["-c", file, "-l", "-r", *(f"-D{key}" for key in keys)]
    for name in names:
        (db.folder / name[1:]).symlink_to(FULL)
        arguments += [name, name[1:]]
    with (
        pipe("closed") as head,
        started(db, arguments, LINKBENCH, stdout=head, stderr=subprocess.PIPE) as process,
    ):
        errors = process.communicate(timeout=60)[1].decode()
    assert saved_and_indexed(db, db.folder / "o")["status"] == "complete"
    assert process.returncode == 2
    assert all(f"{name[1:]} is incomplete: No space left" in errors for name in names)


@contextmanager
def frozen(pids):
    """Sessions of the tests' own server that stay connected, but never answer."""
    assert pids
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def test_a_monitor_that_stops_answering_costs_only_its_own_figures(graph):
    with graph.connect() as gate:
        # The run cannot end before the monitor is frozen. A direct statement would meet the lock
        # sooner, as it is prepared.
        gate.execute("BEGIN; LOCK linkbench.nodetable IN SHARE MODE")
        options = ["--requests", 500, "--timeout", 600, "--calls", "routines", "--json"]
        with graph.spawn(*RUN, *options) as process:
            wait_until(lambda: graph.sessions("wait_event_type = 'Lock'"))
            with frozen(graph.sessions("application_name = 'rowhop monitor'")):
                gate.execute("COMMIT")
                record = finish(process, 0)
    assert saved_and_indexed(graph, graph.folder / "o") == record
    assert (record["events_watched"], record["cost"]["wal_bytes"]) == ([], None)


def test_the_commands_idle_connection_fails_once_it_is_silent_but_may_work_for_long(
    db, monkeypatch
):
    with database.exclusive(db.dsn, "snb") as conn:
        monkeypatch.setattr(database, "_IDLE_S", 0, raising=False)
        assert database.scalar(conn, "SELECT 1 FROM pg_sleep(0.3)") == 1
        monkeypatch.setattr(database, "CONNECT_TIMEOUT_S", 0.2)
        errors = []

        def ask():
            try:
                conn.execute("SELECT")
            except psycopg.OperationalError as error:
                errors.append(str(error))

        with frozen([conn.info.backend_pid]):
            (asking := Thread(target=ask)).start()
            asking.join(20)
            assert errors == ["the server has not answered in 0.2 s"]


def test_a_lag_watcher_that_stops_answering_misses_its_samples(tmp_path):
    with plain_server(tmp_path) as primary, plain_server(tmp_path, copy_of=primary) as standby:
        (counting := Event()).set()
        with standbys.following(primary.dsn, [standby.dsn], 1, 1, counting) as [lag]:
            wait_until(lambda: lag.samples)
            with frozen([lag.conn.info.backend_pid]):
                wait_until(lambda: lag.summary().missed_samples, 30)
        assert lag.summary().lag_bytes is not None
