"""`rowhop compare --fail-over` on real runs with planted faults."""

import json
import shutil
from pathlib import Path

import pytest

LISTS = Path(__file__).parents[2] / "sql" / "queries" / "linkbench" / "get_links_list.sql"
BEYOND_ANY_SPEED = 10**9
"""A limit in percent, which leaves only the checks that ignore it."""


@pytest.fixture
def graph(db):
    db.load_linkbench()
    return db


def compared(db, *arguments, status):
    [comparison] = db.json("compare", *arguments, status=status)["comparisons"]
    return comparison


def verdicts(comparison):
    return {c["name"]: c["verdict"] for c in comparison["changes"] if c["figure"] != "p99"}


def test_a_stalled_side_fails_whatever_the_limit(graph):
    command = ["linkbench", "run", "-R", 100, "--requests", 300, "-c", 1, "--out"]
    graph.rowhop(*command, "a")
    graph.sql("CREATE SEQUENCE public.calls")
    stall = "IF nextval('public.calls') = 1 THEN PERFORM pg_sleep(2.5); END IF;"
    graph.prepend("linkbench.update_node", stall)
    graph.rowhop(*command, "b")
    comparison = compared(graph, "a", "b", "--fail-over", BEYOND_ANY_SPEED, status=1)
    assert comparison["regressions"] == ["on-time share"]
    assert comparison["on_time"]["after"] < 0.8
    responses = {(c["name"], c["figure"]): c["after"] for c in comparison["responses"]}
    assert responses["all operations", "response p90"] > 1_000_000


def test_a_list_that_is_empty_or_cut_short_is_other_work(graph):
    command = ["linkbench", "run", "--requests", 1500, "-c", 1, "--out"]
    graph.rowhop(*command, "a")
    graph.rowhop(*command, "again", "--reset")
    equal = compared(graph, "a", "again", "--fail-over", BEYOND_ANY_SPEED, status=0)
    assert equal["differences"] == {}
    for limit in (0, 1):
        (queries := graph.folder / f"queries-{limit}").mkdir()
        edited = LISTS.read_text().replace("LIMIT row_limit", f"LIMIT {limit}")
        (queries / LISTS.name).write_text(edited)
        graph.rowhop(*command, f"cut-{limit}", "--reset", "--queries", queries)
        cut = compared(graph, "a", f"cut-{limit}", "--fail-over", BEYOND_ANY_SPEED, status=1)
        assert cut["regressions"] == ["GET_LINKS_LIST"]
        without_verdict = [name for name, word in verdicts(cut).items() if word == "other work"]
        assert without_verdict == ["throughput", "GET_LINKS_LIST"]
    assert "GET_LINKS_LIST did other work" in graph.rowhop("compare", "a", "cut-0").stdout


def test_a_rare_operation_is_pooled_from_the_logs_or_from_the_record_alone(graph):
    names = ["a1", "a2", "b1", "b2"]
    for name in names:
        if name == "b1":
            graph.prepend("linkbench.delete_node", "PERFORM pg_sleep(0.4);")
        graph.rowhop("linkbench", "run", "--requests", 800, "-c", 4, "--out", name)
        run = json.loads((graph.folder / name / "run.json").read_text())
        assert 0 < run["operations"]["DELETE_NODE"]["count"] < 20
        (graph.folder / "bare" / name).mkdir(parents=True)
        shutil.copy(graph.folder / name / "run.json", graph.folder / "bare" / name)
    for folders in (names, [f"bare/{name}" for name in names]):
        comparison = compared(graph, *folders, "--fail-over", 400, status=1)
        assert "DELETE_NODE" in comparison["regressions"]
        [change] = [c for c in comparison["changes"] if c["name"] == "DELETE_NODE"]
        assert change["pooled"]
        assert change["after"] > 399_000
