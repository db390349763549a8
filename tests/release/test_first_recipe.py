"""A program that followed the first release's "Adding a workload" still runs."""

import json
import sys
from pathlib import Path

from tests.support.database import rowhop

PROGRAM = [sys.executable, Path(__file__).with_name("first_recipe.py")]


def test_it_loads_measures_and_saves_a_run_that_is_listed(db):
    done = rowhop(db.dsn, "a", command=PROGRAM, cwd=db.folder, ROWHOP_HOME=db.folder / "home")
    assert done.stdout == "complete 100\n"
    record = json.loads((db.folder / "a" / "run.json").read_text())
    assert record["squares"] == {"mean_value": 28.5}
    assert [run["run_id"] for run in db.json("runs")["runs"]] == [record["run_id"]]
