"""`rowhop ab`. Its slowdowns are sleeps that dwarf whatever else the machine is doing."""

import json
import signal
from pathlib import Path

import psutil
import pytest

import rowhop
from tests.support import in_process
from tests.support.database import Database, wait_until
from tests.support.in_process import as_json, command
from tests.support.runs import assert_adds_up

SMALL = ["--both", "load.nodes=300", "--both", "load.max-degree=20", "--both", "load.layout=plain"]


def runs_of(result):
    return [rowhop.read_run(run["folder"]) for run in result["runs"]]


def test_a_slow_query_is_found_explained_and_gated(db, monkeypatch):
    in_process.use(db, monkeypatch)
    db.load_linkbench(layout="plain")
    Path("slow").mkdir()
    Path("slow/count_link.sql").write_text("SELECT linkbench.count_link($1, $2) FROM pg_sleep(0.1)")
    keys = ["--both", "run.only=COUNT_LINK", "--both", "clients=1", "-b", "run.queries=slow"]
    options = ["--both", "run.warmup=0", "-T", 6, "--fail-over", 50, "--out", "out"]
    result = as_json("ab", "linkbench", *keys, *options, status=1)
    assert result == json.loads(Path("out/ab.json").read_text())
    assert (result["status"], result["failed"]) == ("complete", True)
    throughput, median = result["throughput"], result["operations"]["COUNT_LINK"]
    assert (throughput["verdict"], median["verdict"]) == ("slower", "slower")
    assert throughput["interval"][0] < throughput["change"] < throughput["interval"][1] < 0
    a, b = runs_of(result)
    assert a.operations["COUNT_LINK"].rows == b.operations["COUNT_LINK"].rows
    assert b.service_us.min >= 100_000
    assert b.throughput_ops_s == pytest.approx(throughput["after"], rel=0.01)
    assert b.throughput_ops_s <= 10
    page = Path("out/comparison.md").read_text()
    assert "PgSleep" in page
    assert "rowhop ab linkbench --both run.only=COUNT_LINK" in page
    assert Path("out/comparison.html").exists()
    assert db.value("SELECT count(*) FROM pg_database WHERE datname ^@ 'rowhop_ab'") == 0


def test_both_sides_get_the_same_requests_and_their_own_data(network, monkeypatch):
    in_process.use(network, monkeypatch)
    result = as_json("ab", "snb", "-b", "run.isolation=read-committed", "-T", 1.5)
    a, b = runs_of(result)
    counts = [{name: calls.count for name, calls in run.operations.items()} for run in (a, b)]
    assert counts[0] == counts[1]
    assert (a.isolation, b.isolation, a.failed, b.failed) == (
        "serializable",
        "read-committed",
        0,
        0,
    )
    assert a.duration_s + b.duration_s == pytest.approx(result["measured_s"], abs=0.01)
    for run in (a, b):
        assert_adds_up(run.as_json())
    assert network.value("SELECT count(*) FROM snb.message WHERE NOT bulk_loaded") == 0


def test_whole_runs_give_the_same_document(db, monkeypatch):
    in_process.use(db, monkeypatch)
    Path("one.sql").write_text("SELECT 1;")
    result = as_json("ab", "script", "--both", "file=one.sql", "--whole-runs", 2, "-T", 1)
    assert [run["label"] for run in result["runs"]] == ["A", "B", "A", "B"]
    assert result["throughput"].keys() >= {"change", "interval", "verdict"}
    assert list(result["operations"]) == ["one"]


def test_a_named_database_is_copied_even_if_the_other_side_is_elsewhere(db, monkeypatch):
    in_process.use(db, monkeypatch)
    Path("write.sql").write_text("INSERT INTO t VALUES (1);")
    db.sql("CREATE TABLE t (x int)")
    elsewhere = ["server=private", "setup=CREATE TABLE t (x int)", "run.jit=true"]
    elsewhere.append("settings.default_text_search_config=simple")
    keys = [word for key in elsewhere for word in ("-b", key)]
    result = as_json("ab", "script", "--both", "file=write.sql", *keys, "-T", 0.5)
    assert all(run.succeeded and run.is_sliced for run in runs_of(result))
    assert db.value("SELECT count(*) FROM t") == 0
    assert result["differences"]["server.settings.jit"] == ["off", "on"]
    assert result["differences"]["server.settings.default_text_search_config"] == [None, "…"]
    assert "2 run(s) that are sides of `rowhop ab`" in command("trend")[1]


def test_what_would_end_one_side_alone_is_refused(db, monkeypatch):
    in_process.use(db, monkeypatch)
    with pytest.raises(rowhop.RowhopError, match=r"Leave out run\.requests"):
        command("ab", "linkbench", "-a", "run.requests=5")


def test_an_interrupt_keeps_what_was_measured_and_leaves_no_server(tmp_path):
    nowhere = Database("", tmp_path, server=True)
    keys = [*SMALL, "-b", "settings.max_wal_size=2GB", "--both", "run.warmup=0"]
    with nowhere.spawn("ab", "linkbench", *keys, "-T", 600, "--out", "out", "--json") as process:
        timeline = tmp_path / "out" / "b" / "timeline.csv"
        wait_until(lambda: timeline.exists() and "measure" in timeline.read_text(), 200)
        started = psutil.Process(process.pid).children(recursive=True)
        started += [p for p in psutil.process_iter(["cmdline"]) if str(tmp_path) in str(p.info)]
        assert sum(p.name() == "postgres" for p in started) >= 2
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=120)[0])
    assert (process.returncode, result["status"]) == (130, "interrupted")
    assert [(run.status, run.succeeded > 0) for run in runs_of(result)] == [
        ("interrupted", True)
    ] * 2
    assert result["whole_runs_advised"]
    assert "max_wal_size, which governs background work" in " ".join(result["advice"])
    assert psutil.wait_procs(started, timeout=30)[1] == []
