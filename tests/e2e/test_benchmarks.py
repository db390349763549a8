"""The benchmarks' own checks. No figure is judged here."""

import sys
from pathlib import Path

import pytest

from benchmarks import figures, snb_reads
from rowhop.workloads.snb.operations import OPERATIONS
from rowhop_loader.errors import RowhopError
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


def test_a_benchmark_runs_on_a_server_of_its_own_and_stops_it(tmp_path):
    arguments = ["--work", tmp_path, "snb-growth", "--scale", 0.01, "--seconds", 1]
    command, root = [sys.executable, "-m", "benchmarks"], Path(__file__).parents[2]
    printed = rowhop(*arguments, command=command, cwd=root).stdout
    assert "IC1, median ms" in printed
    assert "stopped" in rowhop("server", "status", ROWHOP_HOME=tmp_path).stdout
