"""`rowhop matrix`."""

import csv
import json
import os
import signal

from tests.support.database import rowhop, wait_until

SMALL = """workload = 'linkbench'
repeats = 2
run.requests = 200
load = { nodes = 300, max-degree = 20 }
"""


def records(folder):
    return {path: json.loads(path.read_text()) for path in folder.glob("runs/*/*/run.json")}


def test_a_killed_matrix_resumes_without_repeating_or_losing_a_run(db):
    (db.folder / "m.toml").write_text(
        f"{SMALL}[vary]\nrun.clients = [1, 2]\n[settings]\nwork_mem = '5MB'"
    )
    command, out = (
        ["matrix", "m.toml", "--out", "o", "--dsn", f"{db.dsn} password=s3cret"],
        db.folder / "o",
    )
    with db.spawn(*command) as process:
        wait_until(lambda: len(list(out.glob("runs/*/*/timeline.csv"))) == 3)
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    before = records(out)
    assert 2 <= len(before) < 4
    assert "Add --replace" in db.rowhop(*command, status=2).stderr
    done = db.json(*command, "--replace")
    assert (done["made"], len(done["runs"])) == (4 - len(before), 4)
    assert before.items() <= (after := records(out)).items()
    assert {
        (r["linkbench"]["runs_before"], r["server"]["settings"]["work_mem"]) for r in after.values()
    } == {(0, "5MB")}
    rows = list(csv.DictReader((out / "summary.csv").read_text().splitlines()))
    assert [(row["vary_clients"], row["repeat"]) for row in rows] == [
        ("1", "1"),
        ("2", "1"),
        ("1", "2"),
        ("2", "2"),
    ]
    assert {path.name.split("-")[0] for path in out.glob("charts/*.png")} == {
        "overview",
        "scaling",
        "variant",
    }
    assert not [p for p in out.rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()]
    assert "another matrix" in db.rowhop(*command, "-T", 1, status=2).stderr


def test_its_own_server_restarts_for_a_setting_and_is_stopped_afterwards(tmp_path):
    (tmp_path / "m.toml").write_text(
        "repeats = 1\nrun.requests = 50\nload.scale = 5\nworkload = 'ssca'\n"
        "switches.'=small'.settings.shared_buffers = '16MB'"
    )
    rowhop("matrix", "m.toml", "--out", "o", cwd=tmp_path, ROWHOP_HOME=tmp_path / "home")
    sizes = {
        r["label"]: r["server"]["settings"]["shared_buffers"]
        for r in records(tmp_path / "o").values()
    }
    assert sizes["=small"] == "16MB" != sizes["baseline"]
    assert "\n'=small," in (tmp_path / "o" / "summary.csv").read_text()
    assert not list((tmp_path / "home").rglob("postmaster.pid"))
    assert not (tmp_path / "home" / "server").exists()


def test_a_refused_run_leaves_a_summary_of_those_before_it(db):
    (db.folder / "m.toml").write_text(f"{SMALL}[vary]\nrun.clients = [1, 900]")
    assert "1800 connections" in db.rowhop("matrix", "m.toml", "--out", "o", status=2).stderr
    [row] = csv.DictReader((db.folder / "o" / "summary.csv").read_text().splitlines())
    assert row["vary_clients"] == "1"


def test_a_setting_that_needs_a_restart_is_refused_on_a_named_server(db):
    (db.folder / "m.toml").write_text(f"{SMALL}[vary]\nsettings.shared_buffers = ['16MB']")
    assert "only the kit's own server" in db.rowhop("matrix", "m.toml", status=2).stderr
    assert db.value("SELECT to_regnamespace('linkbench')") is None
