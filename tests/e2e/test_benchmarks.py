"""The benchmarks' own checks. No figure is judged here."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from benchmarks import figures, gate, neug_peer, snb_reads
from benchmarks.stage import Stage
from rowhop.suites.snb.operations import OPERATIONS
from rowhop_core.errors import RowhopError
from tests.support.database import rowhop


def test_sides_take_turns_and_a_miss_is_called_one(capsys):
    turns = iter(range(1, 7))
    found = figures.alternate(dict.fromkeys("ab", lambda: next(turns)), repeats=3)
    assert [(own.values, own.median) for own in found.values()] == [([1, 3, 5], 3), ([2, 4, 6], 4)]
    assert figures.verdict("x", 2, least=2)
    assert not figures.verdict("x", 1.999, least=2)
    assert not figures.verdict("x", 2.001, most=2)
    assert capsys.readouterr().out.count("MISSES") == 2


@pytest.mark.parametrize("wrong", [[], [("forum", 2)], [("other", 3)]])
def test_a_wrong_answer_does_not_pass_for_a_fast_one(wrong):
    read, right = OPERATIONS["IC5"], [("forum", 3)]
    snb_reads.require_same(read, (1, 2), right, right)
    with pytest.raises(RowhopError, match="the reference gives"):
        snb_reads.require_same(read, (1, 2), right, wrong)


@pytest.mark.parametrize("wrong", [[], [["a\\b", 1001]], [["ab", 1000]]])
def test_neug_must_return_every_column_as_the_routine_does(wrong):
    read, ours = OPERATIONS["IS4"], [("a\\b", datetime.fromtimestamp(1, UTC))]
    neug_peer.require_same(read, (1,), [["a\\b", 1000]], ours)
    with pytest.raises(RowhopError, match="NeuG gives"):
        neug_peer.require_same(read, (1,), wrong, ours)


def test_the_kit_is_not_compared_with_itself_for_want_of_a_release(tmp_path):
    stage, root = Stage(tmp_path, 0, "unused"), Path(__file__).parents[2]
    assert str(root / "driver") in stage.for_checkout(root).environment["PYTHONPATH"]
    with pytest.raises(RowhopError, match="not a checkout"):
        stage.for_checkout(tmp_path)


def test_a_benchmark_runs_on_a_server_of_its_own_and_stops_it(tmp_path):
    arguments = ["--work", tmp_path, "snb-growth", "--scale", 0.01, "--seconds", 1]
    command, root = [sys.executable, "-m", "benchmarks"], Path(__file__).parents[2]
    printed = rowhop(*arguments, command=command, cwd=root).stdout
    assert "IC1, median ms" in printed
    assert "stopped" in rowhop("server", "status", ROWHOP_HOME=tmp_path).stdout


def test_the_gate_is_tried_on_neighbouring_runs_with_either_side_as_the_baseline():
    assert list(gate.equal_pairs([1, 2, 3, 4, 5, 6], 3, in_turn=True)) == [
        ([1, 3, 5], [2, 4, 6]),
        ([2, 4, 6], [1, 3, 5]),
    ]
    assert next(gate.equal_pairs([1, 2, 3, 4, 5, 6], 3, in_turn=False)) == ([1, 2, 3], [4, 5, 6])


def test_the_gate_benchmark_plants_slowdowns_keeps_its_runs_and_analyses_them_again(tmp_path):
    def benchmark(*arguments):
        command, root = [sys.executable, "-m", "benchmarks"], Path(__file__).parents[2]
        # One round has too few comparisons to meet the target.
        done = rowhop("--work", tmp_path, "gate", *arguments, command=command, cwd=root, status=1)
        return done.stdout

    kept = tmp_path / "kept"
    small = ["--workload", "linkbench", "--nodes", 200, "--rounds", 1, "--seconds", 0.6]
    printed = benchmark(*small, "--out", kept)
    runs = [json.loads(path.read_text()) for path in sorted(kept.glob("*/*/run.json"))]
    assert [run["label"] for run in runs] == ["equal", "10%", "equal", "25%", "equal", "100%"]
    routines = [run["data"]["definitions"]["routine get_node"] for run in runs]
    assert len(set(routines[::2])) == 1
    assert routines[0] not in routines[1::2]
    again = benchmark("--analyse", kept)
    assert "Comparisons behind a rate" in again
    assert printed.endswith(again)
