"""Limits that dominate on any machine, however busy. benchmarks/bottlenecks.py has the others."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from psycopg.conninfo import make_conninfo

import rowhop
from rowhop.report import run_report
from rowhop.server import monitor, telemetry, waits
from tests.support import in_process
from tests.support.database import wait_until
from tests.support.pooler import behind_pooler
from tests.support.servers import plain_server

QUEUE = "SELECT pg_advisory_xact_lock(1), pg_sleep(0.02);"
COMPUTE = "SELECT count(*) FROM (SELECT generate_series(1, 300000)) AS numbers"
SLEEP = "Timeout:PgSleep"
BRIEF = {"duration": 1.2, "warmup": 0, "processes": 1}


@pytest.fixture(autouse=True)
def _looking_often(db, monkeypatch):
    in_process.use(db, monkeypatch)
    monkeypatch.setattr(waits, "PERIOD_S", 0.005)


def script(text, clients=12, **options):
    Path("planted.sql").write_text(text)
    run = rowhop.run("script", file=["planted.sql"], clients=clients, **BRIEF | options)
    assert run.status == "complete", run.error
    return run


def load_linkbench(dsn):
    rowhop.load("linkbench", dsn=dsn, nodes=300, max_degree=20)


def test_a_lock_is_named_and_other_clients_do_not_count(db):
    with db.connect(application_name="rowhop") as other:
        other.execute("BEGIN; CREATE TABLE held (n integer PRIMARY KEY); COMMIT")
        other.execute("BEGIN; LOCK held")
        with db.connect(application_name="rowhop") as blocked:
            blocked.pgconn.send_query(b"SELECT FROM held")
            wait_until(lambda: db.sessions("wait_event = 'relation'"))
            run = script(QUEUE)
            other.execute("COMMIT")
            blocked.close()
    assert run.bottleneck.kind == "locks", run.bottleneck.text
    assert "Lock:advisory" in run.bottleneck.text
    assert next(iter(run.waits)) == "Lock:advisory"
    assert "Lock:relation" not in run.waits
    assert sum(run.waits.values()) == pytest.approx(1, abs=0.001)
    assert (run.operations["planted"].waits, run.operations["planted"].time_share) == (run.waits, 1)
    assert run.not_seen == []
    assert rowhop.read_run(run.folder) == run
    assert_each_report_opens_with_the_lock_and_shows_the_waits(run)


def assert_each_report_opens_with_the_lock_and_shows_the_waits(run):
    run_report.write(run, ["html", "md"])
    html, markdown = (Path(run.folder, f"report.{kind}").read_text() for kind in ("html", "md"))
    for report in (run_report.as_text(run), html, markdown):
        assert report.index("The run was limited by locks") < report.index("Attempted")
        assert "100.0%" in report.partition("of the total service time")[2]
    assert 'aria-label="Waits over time"' in html
    assert "Lock:advisory" in Path(run.folder, "charts", "script-waits.svg").read_text()


def test_the_wal_is_named(db):
    db.sql("CREATE TABLE log (n integer)")
    db.sql(f"ALTER DATABASE {db.name} SET commit_delay = 100000")
    db.sql(f"ALTER DATABASE {db.name} SET commit_siblings = 0")
    found = script("INSERT INTO log VALUES (1);", clients=16).bottleneck
    assert (found.kind, "LWLock:WALWrite" in found.text) == ("wal", True), found.text


def test_conflicts_are_named_although_nothing_waits(db):
    db.sql("CREATE SEQUENCE tries")
    conflict = "IF nextval('tries') % 5 > 0 THEN RAISE serialization_failure; END IF"
    found = script(f"DO $$ BEGIN {conflict}; END $$;", clients=1).bottleneck
    assert (found.kind, "conflicts" in found.text) == ("locks", True), found.text


def test_a_rate_that_is_kept_is_named(db, clock):
    load_linkbench(db.dsn)
    record = clock.run(db, "linkbench", rate=50, duration=2, warmup=0)
    assert record["bottleneck"]["kind"] == "rate"


def test_busy_programs_on_the_servers_core_are_named(db):
    with ExitStack() as stack:
        conn = stack.enter_context(db.connect())
        postmaster = psutil.Process(conn.info.backend_pid).parent()
        allowed = postmaster.cpu_affinity()
        stack.callback(postmaster.cpu_affinity, allowed)
        postmaster.cpu_affinity(allowed[:1])
        for _ in range(4):
            command = [sys.executable, "-S", "-c", "while True: pass"]
            busy = stack.enter_context(subprocess.Popen(command, start_new_session=True))
            stack.callback(busy.kill)
            psutil.Process(busy.pid).cpu_affinity(allowed[:1])
        run = script(f"{COMPUTE};", clients=2)
    assert (run.bottleneck.kind, run.host_cpu.cores) == ("other-load", 1), run.bottleneck.text


def test_a_script_that_sleeps_in_a_transaction_is_not_blamed_on_the_server():
    run = script("BEGIN;\n\\sleep 300 ms\nEND;", clients=2)
    assert run.bottleneck.kind == "unknown", run.bottleneck.text
    assert "idle in a transaction" in run.bottleneck.text


def test_another_clients_cpu_time_is_told_from_the_runs(db):
    with (
        db.connect(application_name="ours") as ours,
        db.connect() as theirs,
        monitor.watching(db.dsn, monitor.Clients("ours"), local=True) as watcher,
    ):
        backends = [psutil.Process(conn.info.backend_pid) for conn in (ours, theirs)]
        before = watcher.counters()
        for conn, backend, seconds in zip((ours, theirs), backends, (0.3, 0.1), strict=True):
            while sum(backend.cpu_times()[:2]) < seconds:
                conn.execute(COMPUTE)
        after, spent_s = watcher.counters(), [sum(b.cpu_times()[:2]) for b in backends]
    assert after["other_clients_s"] == pytest.approx(spent_s[1], abs=0.05)
    assert after["server_cpu_us"] - before["server_cpu_us"] > 0.3e6


@pytest.mark.parametrize("pooler", ["none", "transaction"])
def test_operations_are_told_apart_when_the_server_cuts_their_sql_short(db, pooler, pgbouncer):
    load_linkbench(db.dsn)
    (folder := Path("mine")).mkdir()
    calls = {"GET_NODE": "get_node($1)", "GET_LINKS_LIST": "get_links_list($1, $2, $3, $4, $5)"}
    for name, call in calls.items():
        sleep = "WHERE (SELECT pg_sleep(0.02)::text) = ''"
        text = f"/* {'The same heading. ' * 100} */ SELECT * FROM linkbench.{call} {sleep}"
        (folder / f"{name}.sql").write_text(text)
    run = rowhop.run("linkbench", queries=folder, pooler=pooler, clients=6, requests=200)
    assert {name for name, op in run.operations.items() if SLEEP in op.waits} == set(calls)
    assert sum(op.time_share for op in run.operations.values()) == pytest.approx(1, abs=0.001)
    assert run.host_cpu.other_share is not None


@pytest.mark.parametrize("protocol", ["simple", "prepared"])
def test_scripts_are_told_apart_although_they_share_their_sql(protocol):
    for name, seconds in {"slow": 0.05, "quick": 0}.items():
        Path(f"{name}.sql").write_text(f"\\set seconds {seconds}\nSELECT pg_sleep(:seconds);")
    run = rowhop.run("script", file=["quick.sql", "slow.sql"], protocol=protocol, requests=60)
    assert SLEEP in run.operations["slow"].waits
    assert SLEEP not in run.operations["quick"].waits
    assert run.not_seen == []


def test_an_ordinary_role_loses_only_the_checkpoints(db):
    db.sql(f"CREATE ROLE {db.name}_plain LOGIN")
    run = script(QUEUE, dsn=make_conninfo(db.dsn, user=f"{db.name}_plain"))
    assert run.bottleneck.kind == "locks", run.bottleneck.text
    assert run.host_cpu.other_share is not None
    assert ["pg_read_all_stats" in sentence for sentence in run.not_seen] == [True]


def test_a_users_pooler_hides_its_queue_but_not_the_waits(db, pgbouncer):
    with behind_pooler(pgbouncer, db, "transaction") as pooled:
        run = script(QUEUE, dsn=pooled.dsn)
    assert run.bottleneck.kind == "locks", run.bottleneck.text
    assert run.host_cpu.other_share is None
    report = " ".join(run_report.as_text(run).split())
    assert "pooler's queue" in report
    assert "cannot be told from that of your pooler" in report


def test_a_remote_server_hides_its_processor_but_not_the_waits(monkeypatch):
    monkeypatch.setattr(telemetry, "is_local", lambda _: False)
    run = script(QUEUE)
    assert run.bottleneck.kind == "locks", run.bottleneck.text
    assert (run.host_cpu.server_share, run.host_cpu.other_share) == (None, None)
    assert "cannot be seen from here" in run.not_seen[0]


def test_without_track_activities_the_limit_is_unknown(db):
    db.sql(f"ALTER DATABASE {db.name} SET track_activities = off")
    run = script(QUEUE)
    assert (run.bottleneck.kind, run.waits, run.sampling) == ("unknown", None, None)
    assert "track_activities is off" in run.not_seen[0]


def test_reads_on_a_standby_are_sampled_there(db):
    with plain_server(db.folder, "fsync=off") as primary:
        load_linkbench(primary.dsn)
        primary.prepend("linkbench.get_links_list", "PERFORM pg_sleep(0.02);")
        with plain_server(db.folder, copy_of=primary) as standby:
            run = rowhop.run("linkbench", dsn=primary.dsn, read_dsn=[standby.dsn], requests=40)
    assert SLEEP in run.operations["GET_LINKS_LIST"].waits
    assert "the standbys" in run.not_seen[-1]
