"""A benchmark from another package takes part in everything, with no edit to the kit."""

import csv
import shutil

import pytest

import rowhop
from rowhop.suites import registry
from tests.support import example, in_process

QUICK = ["--requests", 100, "--clients", 2]
MATRIX = """
workload = "likes"
repeats = 1
load.posts = 30
run.requests = 40
vary.run.write-share = [0, 1]
"""
LINE = "A request adds a like with a chance of 50%"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return example.install(tmp_path_factory.mktemp("example"))


@pytest.fixture(autouse=True)
def _use_the_database(db, monkeypatch):
    in_process.use(db, monkeypatch)


def test_it_loads_runs_checks_and_reports_and_its_run_outlives_it(db, site):
    with example.on_the_path(site):
        assert "Reads and raises the like counts of posts." in db.rowhop("--help").stdout
        assert db.json("likes", "load", "--posts", 10)["rows"] == {"posts": 10}
        assert "Add --replace" in db.rowhop("likes", "load", status=2).stderr
        assert "Loaded 50 posts" in db.rowhop("likes", "load", "--posts", 50, "--replace").stdout
        printed = db.rowhop("likes", "run", *QUICK, "--write-share", 0.5, "--out", "a").stdout
        assert printed.startswith("Likes run complete")
        assert LINE in printed
        run = rowhop.read_run("a")
        added = run.operations["ADD_LIKE"].count
        assert 0 < added == 100 - run.operations["GET_LIKES"].count < 100
        assert db.sql("SELECT count(*), sum(likes) FROM likes.post") == [(50, added)]
        db.rowhop("report", run.run_id, "--format", "html")
        assert LINE in (db.folder / "a" / "report.html").read_text()
        assert run.run_id in db.rowhop("runs", "--workload", "likes").stdout
        db.rowhop("check", "consistency")
        db.sql("UPDATE likes.post SET likes = likes + 1 WHERE id = 7")
        assert "post 7" in db.rowhop("check", "consistency", status=1).stdout

    assert "likes" not in registry.names()
    db.rowhop("report", run.run_id, "--format", "html", "--out", "later")
    page = (db.folder / "later" / "report.html").read_text()
    assert "ADD_LIKE" in page
    assert "write_share" in page


def test_runs_with_another_value_of_its_option_are_not_repeats(db, site):
    with example.on_the_path(site):
        assert rowhop.load("likes", posts=50).rows == {"posts": 50}
        shares = {"a1": 0.1, "b1": 0.5, "a2": 0.1}
        a1, b1, a2 = (
            rowhop.run("likes", requests=100, write_share=share, out=name)
            for name, share in shares.items()
        )
        assert (a1.write_share, b1.write_share) == (0.1, 0.5)
        assert db.value("SELECT count(*) FROM likes.vote") == a2.operations["ADD_LIKE"].count
        [compared] = db.json("compare", *shares)["comparisons"]
    assert (compared["baseline"], compared["runs"]) == ([a1.run_id, a2.run_id], [b1.run_id])
    assert list(compared["differences"]) == ["likes.changed_options.write_share"]


def test_it_takes_part_in_a_matrix(db, site):
    (db.folder / "shares.toml").write_text(MATRIX)
    with example.on_the_path(site):
        db.rowhop("matrix", "shares.toml", "--out", "m")
        rows = rowhop.operation_rows("m")
    writes = {row["label"]: row["count"] for row in rows if row["operation"] == "ADD_LIKE"}
    assert writes == {"write-share=0": 0, "write-share=1": 40}
    with (db.folder / "m" / "summary.csv").open() as file:
        assert [row["status"] for row in csv.DictReader(file)] == ["complete"] * 2


def edited(site, folder, old, new):
    copy = shutil.copytree(site, folder / "site", ignore=shutil.ignore_patterns("__pycache__"))
    module = copy / "rowhop_likes" / "benchmark.py"
    assert old in module.read_text()
    module.write_text(module.read_text().replace(old, new, 1))
    return copy


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('= "likes"\n', '= "loves"\n', "it calls itself 'loves'"),
        ("def prepare(", "def prepared(", "it has no method prepare"),
        ("load_options, options,", "load_options, option,", "no attribute 'options'"),
        ("from collections", "from __future__ import annotations\nfrom collections", "strings"),
        ("share: Annotated[float,", "share: Annotated[list[int],", "has the type list[int]"),
        ("share: Annotated[float,", "share: Annotated[int | str,", "has the type int | str"),
        ("write_share: Annotated", "seed: Annotated", "has the name --seed"),
        ("write_share: Annotated", "duration: Annotated", "has the name --duration"),
        ("low=0, high=1)] = 0.1", "high=1)] = 0.0", "the default of write-share"),
    ],
    ids=["name", "method", "attribute", "strings", "list", "union", "field", "flag", "default"],
)
def test_a_mistake_in_a_benchmark_is_named(db, site, old, new, cause):
    with example.on_the_path(edited(site, db.folder, old, new)):
        message = db.rowhop("likes", "run", status=2).stderr
    assert "The installed benchmark likes (rowhop_likes.benchmark:Likes) cannot be used" in message
    assert cause in message


def test_a_broken_benchmark_breaks_no_other_command(db, site):
    with example.on_the_path(site):
        rowhop.load("likes", posts=5)
        earlier = rowhop.run("likes", requests=5)
    db.sql("DROP SCHEMA likes CASCADE")
    with example.on_the_path(edited(site, db.folder, "import pipeline", "import gone")):
        assert "cannot import name 'gone'" in db.rowhop("likes", "load", status=2).stderr
        assert "likes" in db.rowhop("--help").stdout
        assert earlier.run_id in db.rowhop("runs").stdout
        db.rowhop("report", earlier.folder, "--format", "csv")
        db.rowhop("ssca", "load", "--scale", 4)
        db.rowhop("check", "consistency")
