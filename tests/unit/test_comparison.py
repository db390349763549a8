"""The statistics of `rowhop compare`, on copies of the example run with known noise."""

import copy
from pathlib import Path
from random import Random

import pytest

from rowhop.report.comparison import regressions
from rowhop.results import comparison, statistics
from rowhop.results import record as records
from rowhop.results.comparison import Side
from rowhop_loader.errors import InputError

EXAMPLE = records.load(Path(__file__).parents[2] / "results" / "example")


def repeats(random, count, noise=0.05, **factors):
    runs = []
    for _ in range(count):
        run = copy.deepcopy(EXAMPLE) | {"run_id": str(random.random())}
        run["throughput_ops_s"] *= random.lognormvariate(0, noise) * factors.get("throughput", 1)
        for name, own in run["operations"].items():
            for figure in ("p50", "p99") if own["count"] else ():
                own["service_us"][figure] *= random.lognormvariate(0, noise) * factors.get(name, 1)
        runs.append(run)
    return Side("side", runs)


@pytest.mark.parametrize(
    ("risk", "freedom", "tabled"),
    [(0.05, 1, 12.706), (0.05, 4, 2.776), (0.001, 10, 4.587), (0.001, 2, 31.599)],
)
def test_critical_values_are_those_of_the_tables(risk, freedom, tabled):
    assert statistics.student(risk, freedom) == pytest.approx(tabled, rel=1e-3)


def test_repeats_of_one_configuration_seldom_show_anything():
    random = Random(1)
    found = [comparison.compare(repeats(random, 3), repeats(random, 3)) for _ in range(100)]
    assert sum(any(c.verdict in ("slower", "faster") for c in one.changes) for one in found) <= 10
    assert not any(regressions(one, 0.25) for one in found)


def test_each_verdict_and_the_gate():
    random = Random(2)
    found = comparison.compare(
        repeats(random, 5, 0.005), repeats(random, 5, 0.005, IS1=1.5, IS2=0.5, throughput=0.8)
    )
    verdicts = {c.name: c.verdict for c in found.changes if c.figure != "p99"}
    assert [verdicts[name] for name in ("throughput", "IS1", "IS2", "IS3")] == [
        "slower",
        "slower",
        "faster",
        "no change",
    ]
    assert [regressions(found, limit) for limit in (0.1, 0.3, 0.6)] == [
        ["throughput", "IS1"],
        ["IS1"],
        [],
    ]


def test_single_runs_are_inconclusive_but_the_gate_can_still_fail():
    found = comparison.compare(repeats(Random(3), 1), other := repeats(Random(4), 1, IS1=10))
    assert {change.verdict for change in found.changes} <= {"inconclusive", "too few calls"}
    assert (regressions(found, None), regressions(found, 1)) == ([], ["IS1"])
    other.runs[0]["status"] = "failed"
    assert regressions(found, 100) == ["failures"]
    assert regressions(comparison.compare(other, found.baseline), 100) == ["failures"]


def test_runs_are_grouped_by_their_settings_and_other_data_is_flagged():
    runs = repeats(Random(5), 4).runs
    assert [list(side.runs) for side in comparison.sides_of(runs)] == [runs[:2], runs[2:]]
    assert "the first half" in comparison.compare(*comparison.sides_of(runs)).warnings[0]
    for run in runs[1::2]:
        run["options"]["clients"] = 99
        run["data"]["fingerprint"]["person"] = "other"
    found = comparison.compare(*comparison.sides_of(runs))
    assert (list(found.other.runs), list(found.differences)) == (runs[1::2], ["clients"])
    assert "The data differs" in found.warnings[0]
    with pytest.raises(InputError, match="no repeat of itself"):
        comparison.sides_of([runs[0], runs[0]])
