"""A worker process must start quickly and stay small, so it leaves the large libraries alone."""

import os
from pathlib import Path

import pytest

from tests.support.database import rowhop

HEAVY = {"pydantic", "click", "rich", "sqlalchemy", "matplotlib", "jinja2", "distributed"}
# Python runs this at the start of every process.
RECORDER = """
import os, sys

class Recorder:
    def find_spec(self, name, *_):
        role = "worker" if "--multiprocessing-fork" in sys.orig_argv else "parent"
        with open(os.path.join(os.path.dirname(__file__), role), "a") as file:
            print(name, file=file)

sys.meta_path.insert(0, Recorder())
"""
RUNS = {
    "snb": (["snb", "run", "--operations", 300], {"numpy", "redis"}),
    "linkbench": (["linkbench", "run", "--requests", 300], {"redis"}),
    "traverse": (["traverse", "run", "--requests", 30, "--strategy", "bfs"], {"redis"}),
    "ssca": (["ssca", "run", "--requests", 30, "--cache", "--overlap", "--prefetch"], set()),
}
"""With what else that run's workers do without."""


@pytest.mark.parametrize("name", RUNS)
def test_a_worker_imports_no_large_library(request, tmp_path, name):
    db = request.getfixturevalue("network" if name in ("snb", "traverse") else "db")
    if name == "linkbench":
        db.load_linkbench()
    elif name == "ssca":
        request.getfixturevalue("needs_redis")
        db.rowhop("ssca", "load", "--scale", 6)
    (tmp_path / "sitecustomize.py").write_text(RECORDER)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    command, unneeded = RUNS[name]
    rowhop(*command, "--dsn", db.dsn, cwd=db.folder, ROWHOP_HOME=db.folder, PYTHONPATH=path)
    parent, worker = (set(Path(tmp_path, n).read_text().split()) for n in ("parent", "worker"))
    assert {"click", "pydantic"} <= parent
    assert "rowhop.engine.loop" in worker
    assert any(module.startswith("rowhop.suites.") for module in worker)
    assert not worker & (HEAVY | unneeded)
