"""Tags, and `rowhop trend` on seeded series and on copies of the example run."""

import json
import shutil
import sqlite3
from contextlib import closing
from random import Random

import pytest

from benchmarks import trend as seeded
from rowhop.config.models import parse_tag
from rowhop.results import index, settings
from rowhop_core.errors import InputError
from tests.support.in_process import as_json, command
from tests.support.simulated_runs import TEN, simulated, typed


@pytest.mark.parametrize("case", seeded.CASES)
def test_planted_shifts_are_found_and_few_others(case):
    found, false = seeded.shares(case, 50)
    assert found >= 0.8
    assert false <= (0.16 if "," in case.partition(", ")[2] or "6%" in case else 0.04)


@pytest.mark.parametrize("text", ["commit", "=a", "a=", "a=b\nc"])
def test_a_tag_needs_a_key_and_a_value(text):
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_tag(text)


def history():
    """Two runs for each of ten commits. From c6 on, another routine makes IS1 slow."""
    random = Random(1)
    for number in range(20):
        commit = number // 2
        factors = {"IS1": 2, "throughput": 0.7} if commit >= 6 else {}
        run = simulated(random, random.gauss(1, 0.02), only=TEN, **factors)
        run["data"]["definitions"]["routine is1"] = "new" if factors else "old"
        run["options"]["tags"] = [f"commit=c{commit}"]
        started_at = f"2026-01-{number + 1:02}T00:00:00+00:00"
        yield run | {"tags": {"commit": f"c{commit}"}, "started_at": started_at}


@pytest.fixture
def listed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROWHOP_INDEX", "sqlite:///index")
    runs = list(history())
    others = [{"clients": 99}, {"status": "failed"}, {"tags": {}}]
    runs += [runs[0] | other | {"run_id": str(n)} for n, other in enumerate(others)]
    for number, run in enumerate(runs):
        (folder := tmp_path / "results" / str(number)).mkdir(parents=True)
        (folder / "run.json").write_text(json.dumps(run))
    command("runs", "--rebuild")
    return tmp_path


def test_a_tag_splits_no_repeats():
    assert len(settings.grouped(typed(list(history())[:6]))) == 1


def test_a_trend_marks_the_commit_and_needs_no_folder(listed):
    shutil.rmtree(listed / "results")
    found = as_json("trend", "--by", "commit", "--out", "page")
    line, other = found["lines"]
    assert [len(point["runs"]) for point in line["points"]] == [2] * 10
    assert (other["conditions"]["clients"], len(other["points"])) == (99, 1)
    [shift], [operation] = line["shifts"], line["operation_shifts"]
    assert (shift["at"], shift["verdict"], operation["name"]) == ("c6", "slower", "IS1")
    assert shift["change"] == pytest.approx(-0.3, abs=0.03)
    assert shift["differences"] == {"sql.routine is1": ["old", "new"]}
    assert found["left_out"] == ["Left out: 1 run(s) without the tag commit."]
    for shown in (command("trend", "--by", "commit")[1], (listed / "page/trend.html").read_text()):
        assert "A shift at c6, after c5." in shown
        assert "not LDBC Benchmark Results" in shown
    assert [run["tags"] for run in as_json("runs", "--tag", "commit=c3")["runs"]] == [
        {"commit": "c3"}
    ] * 2
    with pytest.raises(InputError, match="Use one of commit"):
        command("trend", "--by", "comit")


def test_the_first_index_gains_a_column_and_its_runs_are_read_from_their_folders(listed):
    with closing(sqlite3.connect("index", isolation_level=None)) as conn:
        conn.execute("ALTER TABLE rowhop_runs DROP COLUMN result")
        shutil.rmtree(listed / "results" / "3")
        found = as_json("trend")
        assert [len(line["points"]) for line in found["lines"]] == [20, 1]
        assert "1 run(s) that an older rowhop listed" in found["left_out"][0]
        assert conn.execute("SELECT count(*), count(result) FROM rowhop_runs").fetchone() == (23, 0)
        assert conn.execute("SELECT * FROM rowhop_index").fetchall() == [(index.FORMAT_VERSION,)]
