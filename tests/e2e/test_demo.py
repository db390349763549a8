"""`rowhop demo`: one report, and no harm to what the user has loaded."""

import json

from tests.support.database import Database, rowhop
from tests.support.runs import assert_adds_up

SMALL = ["demo", "--scale", 0.01, "--nodes", 1000, "-T", 0.5]


def test_it_needs_nothing_and_keeps_to_a_database_of_its_own(tmp_path):
    def command(*arguments):
        return rowhop(*arguments, cwd=tmp_path, ROWHOP_HOME=tmp_path / "home")

    try:
        own = Database(command("server", "dsn").stdout.strip(), tmp_path)
        own.load_linkbench(graph={"nodes": 77})
        printed = command(*SMALL).stdout
        assert own.value("SELECT count(*) FROM linkbench.nodetable") == 77
    finally:
        command("server", "stop")
    [folder] = (tmp_path / "results").iterdir()
    assert (folder / "report.txt").read_text() == printed
    for words in ("SNB run complete", "LinkBench run complete", "synthetic", str(folder)):
        assert words in printed
    saved = json.loads((folder / "demo.json").read_text())
    assert (saved["status"], saved["consistent"]) == ("complete", True)
    for record in saved["runs"].values():
        assert_adds_up(record)


def test_on_a_named_server_it_replaces_only_its_own_data(db):
    db.load_linkbench(graph={"nodes": 77})
    assert "Add --replace" in db.rowhop(*SMALL, status=2).stderr
    assert db.value("SELECT count(*) FROM linkbench.nodetable") == 77
    db.rowhop(*SMALL, "--replace")
    assert db.json(*SMALL, "--nodes", 900)["status"] == "complete"
