"""The servers and the data of the two sides of `rowhop ab`."""

from dataclasses import replace

import psycopg
import pytest

from rowhop.runner import execution
from rowhop.studies.ab import sides
from rowhop_core.progress import Silent

TINY = ["load.nodes=300", "load.max-degree=20", "load.layout=plain", "run.requests=100"]
INDEX = "setup=CREATE INDEX CONCURRENTLY by_type ON nodetable (type)"


class Notes(Silent):
    def __init__(self):
        self.text = ""

    def note(self, text):
        self.text += f"{text}\n"

    def pulse(self, phase, sample): ...


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ROWHOP_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ROWHOP_REPORT", "0")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


def value(dsn, query):
    with psycopg.connect(dsn, autocommit=True) as conn:
        return conn.execute(query).fetchone()[0]


def run(side, **options):
    options = replace(side.options, **options)
    return execution.execute(side.benchmark, side.dsn, options, side.workload_options, Notes())


def test_each_side_gets_a_cluster_that_is_gone_afterwards(home):
    both = sides.variants("linkbench", TINY, ["settings.shared_buffers=32MB"], [INDEX])
    with sides.ready(both, None, False, Notes()) as (a, b):
        assert value(a.dsn, "SHOW shared_buffers") == "32MB" != value(b.dsn, "SHOW shared_buffers")
        has_index = "SELECT to_regclass('linkbench.by_type') IS NOT NULL"
        assert [value(side.dsn, has_index) for side in (a, b)] == [False, True]
        assert run(b).status == "complete"
    assert not list((home / "temporary").iterdir())
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(a.dsn)
