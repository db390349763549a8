"""`import rowhop`, as docs/python.md describes it."""

import json
import logging
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, is_dataclass

import numpy as np
import pydantic
import pytest

import rowhop
from tests.release.stored import RELEASES
from tests.support import in_process
from tests.support.database import environment

SCRIPT = """
import rowhop

with open("started", "a") as file:
    file.write("once")
rowhop.load("linkbench", nodes=300, max_degree=20, layout="plain", jobs=2)
assert rowhop.run("linkbench", requests=50, processes=2, out="a").attempted == 50
"""


@pytest.fixture(autouse=True)
def _use_the_database(db, monkeypatch):
    in_process.use(db, monkeypatch)


@pytest.fixture(params=RELEASES, ids=lambda release: release.folder.name)
def stored(request, db):
    return request.param.unpack(db.folder, "runs", "audit", "matrix")


def assert_attributes_are(value, document):
    if isinstance(value, pydantic.BaseModel):
        for key, part in document.items():
            assert_attributes_are(getattr(value, "category" if key == "class" else key), part)
    elif isinstance(value, dict):
        assert value.keys() == document.keys()
        for key, part in document.items():
            assert_attributes_are(value[key], part)
    elif isinstance(value, list | tuple):
        for pair in zip(value, document, strict=True):
            assert_attributes_are(*pair)
    else:
        assert (asdict(value) if is_dataclass(value) else value) == document


@pytest.mark.parametrize("source", ["script.py", "-"])
def test_a_script_needs_no_main_guard_and_nothing_is_printed(db, source):
    (db.folder / "script.py").write_text(SCRIPT)
    env = environment(ROWHOP_DSN=db.dsn)
    done = subprocess.run(
        [sys.executable, source], input=SCRIPT, env=env, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (db.folder / "started").read_text() == "once"


def test_a_thread_loads_and_runs_and_notes_go_to_the_log(db, capfd, caplog):
    (db.folder / "preset.toml").write_text("clients = 3\nrequests = 10")
    caplog.set_level(logging.INFO, "rowhop")
    with ThreadPoolExecutor(1) as thread:
        loaded = thread.submit(rowhop.load, "ssca", scale=5, edge_factor=2).result()
        options = {"config": "preset.toml", "requests": 40, "only": ["K1", "K2"]}
        options["sources"] = np.int64(3)
        run = thread.submit(rowhop.run, "ssca", label=None, **options).result()
    assert loaded.rows == {"vertices": 32, "edges": 64}
    assert (run.clients, run.attempted, list(run.operations)) == (3, 40, ["K1", "K2"])
    assert run.warnings[0] in caplog.messages
    assert capfd.readouterr() == ("", "")
    assert rowhop.read_run(run.run_id) == run
    [path] = db.folder.glob("results/*/run.json")
    assert_attributes_are(run, json.loads(path.read_text()))
    with pytest.raises(pydantic.ValidationError, match="frozen"):
        run.status = "failed"
    with pytest.raises(pydantic.ValidationError, match="frozen"):
        run.operations["K1"].service_us.p99 = 0


def test_a_run_that_fails_is_returned(db):
    db.load_linkbench(layout="plain")
    db.prepend("linkbench.get_links_list", "RAISE 'planted';")
    run = rowhop.run("linkbench", requests=100, max_failures=0)
    assert run.status == "failed"
    assert "planted" in run.operations["GET_LINKS_LIST"].first_error


def test_the_attributes_of_a_stored_run_are_its_fields(stored):
    paths = list(stored.rglob("run.json"))
    assert len(paths) > 5
    for path in paths:
        document = json.loads(path.read_text()) | {"folder": str(path.parent)}
        assert_attributes_are(rowhop.read_run(path.parent), document)


def test_operation_rows_are_plain_and_alike(stored):
    snb = rowhop.read_run("runs/snb")
    rows = rowhop.operation_rows([snb, "runs/linkbench", stored / "matrix"])
    assert json.loads(json.dumps(rows)) == rows
    assert {(type(row), *row) for row in rows} == {(dict, *rows[0])}
    assert len({row["run_id"] for row in rows}) == 4
    [row] = [row for row in rows if (row["run_id"], row["operation"]) == (snb.run_id, "IS1")]
    calls = snb.operations["IS1"]
    assert (row["count"], row["service_p99_us"]) == (calls.count, calls.service_us.p99)


def test_a_comparison_is_that_of_the_command(db, stored):
    sides = "runs/linkbench", "runs/failed"
    compared = rowhop.compare(*sides, fail_over=10)
    assert f"{compared!r}\n" == db.rowhop("compare", *sides, "--fail-over", 10, status=1).stdout
    assert (compared.gate.failed, compared.gate.limit) == (True, 0.1)
    assert not rowhop.compare(*sides).gate.failed


def test_the_gate_goes_by_the_limit(stored):
    run = rowhop.read_run("runs/linkbench")
    before, halved = (
        [
            run.replace(run_id=f"{factor}-{n}", throughput_ops_s=factor * (1000 + n), failed=0)
            for n in range(4)
        ]
        for factor in (1, 0.5)
    )
    compared = rowhop.compare(before, halved, fail_over=10)
    assert (compared.gate.failed, compared.gate.regressions) == (True, ["throughput"])
    row = compared.rows()[0]
    assert (row["name"], row["verdict"]) == ("throughput", "slower")
    assert row["change"] == compared.throughput.change == pytest.approx(-0.5)
    assert not rowhop.compare(before, halved, fail_over=60).gate.failed
    assert not rowhop.compare(before[0], before[1], fail_over=1).gate.failed
    assert rowhop.compare(before[0], before[1], fail_over=1, strict=True).gate.failed


def test_what_the_command_would_refuse_raises_an_error_without_the_password(db, stored):
    password = "hunter" + "2"  # A traceback quotes the source.
    no_server = f"host={db.folder} password={password}"
    (db.folder / "runs" / "ssca" / "run.json").write_text("{")
    refusals = {
        "There is no workload 'snub'": lambda: rowhop.run("snub"),
        "Did you mean 'clients'": lambda: rowhop.run("ssca", client=2),
        "key 'clients'": lambda: rowhop.run("ssca", clients=0),
        "key 'duration'": lambda: rowhop.run("ssca", duration=float("nan")),
        "exclude each other": lambda: rowhop.run("snb", rate=1, tcr=1),
        "There is no preset": lambda: rowhop.run("snb", config="absent"),
        "No ssca data is loaded": lambda: rowhop.run("ssca"),
        "unknown key 'path'": lambda: rowhop.load("ssca", "data"),
        "absent": lambda: rowhop.load("snb", "absent"),
        "(?i)connect": lambda: rowhop.load("ssca", dsn=no_server),
        "--dsn": lambda: rowhop.run("ssca", dsn=f"{no_server} nonsense"),
        "read.dsn": lambda: rowhop.run("ssca", read_dsn=[f"{no_server} nonsense"]),
        "index": lambda: rowhop.read_run("an-id", index=f"nonsense://me:{password}@/runs"),
        "no-such-run": lambda: rowhop.read_run("no-such-run"),
        "not JSON": lambda: rowhop.operation_rows("runs/ssca"),
        "each side": lambda: rowhop.compare([], "runs/snb"),
        "each once": lambda: rowhop.compare("runs/snb", "runs/snb"),
        "linkbench and snb": lambda: rowhop.compare("runs/snb", "runs/linkbench"),
        "fail_over": lambda: rowhop.compare("runs/snb", "audit/run", fail_over=float("nan")),
    }
    for words, call in refusals.items():
        with pytest.raises(rowhop.RowhopError, match=words) as raised:
            call()
        assert password not in "".join(traceback.format_exception(raised.value))
