"""What users stored with a pinned release opens whole: runs, matrices, the index and databases."""

import csv
import json
import socket
import sqlite3
from contextlib import closing

import pytest

from tests.release.stored import ORIGIN, RELEASES
from tests.release.tour import BRIEF
from tests.support.database import rowhop

RUNS = ["runs/snb", "runs/linkbench", "runs/traverse", "runs/ssca", "runs/failed", "audit/run"]


@pytest.fixture(params=RELEASES, ids=lambda release: release.folder.name)
def release(request):
    return request.param


@pytest.fixture
def call(tmp_path):
    def json_of(*arguments):
        done = rowhop(*arguments, "--json", cwd=tmp_path, ROWHOP_HOME=tmp_path / "home")
        return json.loads(done.stdout)

    return json_of


def record_in(folder):
    return json.loads((folder / "run.json").read_text())


def records_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("run.json")}


@pytest.mark.parametrize("run", RUNS)
def test_a_run_reports_in_every_format(release, call, tmp_path, run):
    folder = release.unpack(tmp_path, "runs", "audit") / run
    before, record = records_under(folder), record_in(folder)
    assert call("report", run, "--out", "new")["run_id"] == record["run_id"]
    files = list((tmp_path / "new").rglob("*.*"))
    assert {path.suffix for path in files} == {".html", ".md", ".csv", ".svg", ".png"}
    assert all(path.stat().st_size for path in files)
    for page in ("report.html", "report.md"):
        assert record["run_id"] in (tmp_path / "new" / page).read_text()
    with (tmp_path / "new" / "operations.csv").open() as file:
        counts = {row["operation"]: int(row["count"]) for row in csv.DictReader(file)}
    assert {name: o["count"] for name, o in record["operations"].items()}.items() <= counts.items()
    assert records_under(folder) == before


@pytest.mark.parametrize(
    "runs", [("runs/snb", "audit/run"), ("runs/linkbench", "runs/failed")], ids=" ".join
)
def test_runs_compare(release, call, tmp_path, runs):
    release.unpack(tmp_path, "runs", "audit")
    [comparison] = call("compare", *runs)["comparisons"]
    assert next(iter(record_in(tmp_path / runs[0])["operations"])) in json.dumps(comparison)


def test_moved_runs_are_listed_after_a_rebuild(release, call, tmp_path):
    release.unpack(tmp_path, "runs", "audit", "matrix")
    listed = call("runs", "--rebuild", ".")["runs"]
    stored = [record_in(path.parent) for path in records_under(tmp_path)]
    for field in ("run_id", "status", "throughput_ops_s"):
        assert sorted(run[field] for run in listed) == sorted(run[field] for run in stored)
    assert len(listed) > len(RUNS)


def test_a_matrix_resumes_without_a_run_and_takes_another_repeat(release, call, tmp_path):
    release.unpack(tmp_path, "matrix", "matrix.toml")
    before, command = records_under(tmp_path), ["matrix", "matrix.toml", "--out", "matrix"]
    resumed = call(*command)
    assert (resumed["status"], resumed["made"], len(resumed["runs"])) == ("complete", 0, 2)
    longer = call(*command, "--repeats", 2)
    assert (longer["status"], longer["made"], len(longer["runs"])) == ("complete", 2, 4)
    assert before.items() < records_under(tmp_path).items()
    with (tmp_path / "matrix" / "summary.csv").open() as file:
        assert len(list(csv.DictReader(file))) == 4
    # Each variant now has a run of the release and one of the current code.
    assert len(call("compare", *sorted(tmp_path.glob("matrix/runs/*")))["comparisons"]) == 1


@pytest.mark.any_server
def test_the_index_lists_its_runs_finds_them_and_takes_a_new_one(release, db):
    release.unpack(db.folder, "home", "runs")
    with closing(sqlite3.connect(db.folder / "home/runs.sqlite", isolation_level=None)) as index:
        stored = [run_id for (run_id,) in index.execute("SELECT run_id FROM rowhop_runs")]
        index.execute(  # As if the runs had been made here.
            "UPDATE rowhop_runs SET machine = ?, folder = replace(folder, ?, ?)",
            [socket.gethostname(), str(ORIGIN), str(db.folder)],
        )
    assert sorted(run["run_id"] for run in db.json("runs")["runs"]) == sorted(stored)
    run_id = record_in(db.folder / "runs/ssca")["run_id"]
    assert db.json("report", run_id, "--format", "csv")["run_id"] == run_id
    restore(release, db, "ssca")
    new = db.json("ssca", "run", *BRIEF.split(), "--requests", 20)["run_id"]
    assert sorted(run["run_id"] for run in db.json("runs")["runs"]) == sorted([*stored, new])


def restore(release, db, data_set):
    """With its entries in pg_partman, if the server has the version that made them."""
    dumps = release.unpack(db.folder, "databases", "inputs") / "databases"
    names = [data_set]
    if data_set == "snb":
        available = "SELECT default_version FROM pg_available_extensions WHERE name = 'pg_partman'"
        names += [f"partman-{version}" for (version,) in db.sql(available)]
    for path in (dumps / f"{name}.sql" for name in names):
        if path.exists():
            db.sql(path.read_text().replace(str(ORIGIN), str(db.folder)))
    db.sql("ANALYZE")


def assert_runs_beside_the_stored_run(release, db, workload, *arguments):
    record = db.json(workload, "run", *BRIEF.split(), *arguments)
    assert (record["status"], record["failed"]) == ("complete", 0)
    assert record["succeeded"] > 0
    assert not [warning for warning in record["warnings"] if "not the kit's own" in warning]
    release.unpack(db.folder, "runs")
    assert len(db.json("compare", f"runs/{workload}", record["folder"])["comparisons"]) == 1


@pytest.mark.any_server
@pytest.mark.parametrize(
    ("data_set", "table", "run", "load"),
    [
        ("snb", "snb.message", "--operations 600", "inputs/snb"),
        ("linkbench", "linkbench.linktable", "--requests 500", "--nodes 50 --max-degree 5"),
    ],
    ids=["snb", "linkbench"],
)
def test_a_database_is_consistent_runs_resets_and_is_replaced(
    release, db, data_set, table, run, load
):
    restore(release, db, data_set)
    contents = f"SELECT count(*), sum(hashtext(t::text)) FROM {table} AS t"
    loaded_at = f"SELECT document ->> 'loaded_at' FROM {data_set}.manifest"
    as_stored, first_load = db.sql(contents), db.value(loaded_at)
    db.rowhop("check", "consistency")
    assert_runs_beside_the_stored_run(release, db, data_set, *run.split())
    assert db.sql(contents) != as_stored
    db.rowhop(data_set, "reset")
    assert db.sql(contents) == as_stored
    db.rowhop(data_set, "load", *load.split(), "--replace")
    assert db.value(loaded_at) != first_load


@pytest.mark.any_server
def test_an_snb_database_gives_its_answers_and_is_traversed(release, db):
    restore(release, db, "snb")
    assert db.json("snb", "validate", "inputs/validation.csv")["checked"] == 3
    assert_runs_beside_the_stored_run(release, db, "traverse", "--requests", 50)


@pytest.mark.any_server
def test_an_ssca_database_runs_and_is_replaced(release, db):
    restore(release, db, "ssca")
    assert_runs_beside_the_stored_run(release, db, "ssca", "--requests", 20)
    stored = db.value("SELECT document -> 'rows' FROM ssca.manifest")
    db.rowhop("ssca", "load", "--scale", 4, "--replace")
    assert db.value("SELECT document -> 'rows' FROM ssca.manifest") != stored
