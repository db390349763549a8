"""The statistics and the gate of `rowhop compare`, on copies of the example run."""

import json
from random import Random

import numpy as np
import pytest

from rowhop.report.comparison import headline
from rowhop.results import gate, hlog, statistics
from rowhop_core.errors import InputError
from tests.support.database import rowhop
from tests.support.simulated_runs import TEN, compared, drifting, example, simulated


def regressions(comparison, limit):
    return gate.judge(comparison, limit).regressions


@pytest.mark.parametrize(
    ("risk", "freedom", "tabled"),
    [(0.05, 1, 12.706), (0.05, 4, 2.776), (0.001, 10, 4.587), (0.001, 2, 31.599)],
)
def test_critical_values_are_those_of_the_tables(risk, freedom, tabled):
    assert statistics.student(risk, freedom) == pytest.approx(tabled, rel=1e-3)


@pytest.mark.parametrize("only", [None, TEN], ids=["29 operations", "10 operations"])
@pytest.mark.parametrize(("each", "in_turn"), [(1, True), (3, True), (3, False)])
def test_equal_runs_seldom_fail_the_strictest_limit(only, each, in_turn):
    random = Random(1)
    comparisons = [drifting(random, each, in_turn=in_turn, only=only) for _ in range(60)]
    assert sum(gate.judge(comparison, 0).failed for comparison in comparisons) <= 3


@pytest.mark.parametrize(
    ("each", "name", "factor", "least_found"),
    [(3, "IS2", 1.25, 15), (3, "IS2", 2, 20), (1, "IS2", 3, 20), (1, "throughput", 0.5, 18)],
)
def test_a_slowdown_is_found_although_the_machine_drifts(each, name, factor, least_found):
    random = Random(2)
    comparisons = [drifting(random, each, planted={name: factor}) for _ in range(20)]
    assert sum(name in regressions(comparison, 0.1) for comparison in comparisons) >= least_found


def test_a_slowdown_of_everything_is_not_put_down_to_the_machine():
    random = Random(3)
    comparison = compared(*([simulated(random, speed) for _ in range(3)] for speed in (1, 0.7)))
    assert {"throughput", "IS1", "INS5"} <= set(regressions(comparison, 0.1))


def test_an_operation_is_no_slower_for_its_peers_being_faster():
    faster = dict.fromkeys(["IS2", "IS3", "IS4", "IS5", "IS6", "IS7"], 0.5)
    random = Random(4)
    comparisons = [drifting(random, 3, planted=faster) for _ in range(20)]
    assert not any("IS1" in regressions(comparison, 0) for comparison in comparisons)


def test_each_verdict_and_the_limit():
    planted = {"IS1": 1.5, "IS2": 0.5, "throughput": 0.8}
    comparison = drifting(Random(2), 8, drift=0.002, noise=0.002, planted=planted)
    verdicts = [comparison.medians[name].verdict for name in ("IS1", "IS2", "IS5")]
    assert [comparison.throughput.verdict, *verdicts] == ["slower", "slower", "faster", "no change"]
    assert [regressions(comparison, limit) for limit in (0.1, 0.3, 0.6)] == [
        ["throughput", "IS1"],
        ["IS1"],
        [],
    ]


def test_a_run_that_broke_down_fails_the_gate_and_is_in_no_figure():
    random = Random(3)
    good, broken = simulated(random), simulated(random, 0.01) | {"status": "failed"}
    assert regressions(compared([broken], [good]), 1000) == ["failures"]
    comparison = compared([good], [good, broken])
    assert (regressions(comparison, 0), comparison.throughput.change) == (["failures"], 0)


def test_a_rare_operation_is_pooled_over_the_repeats():
    comparison = drifting(Random(5), 3, planted={"INS1": 25})
    assert example()["operations"]["INS1"]["count"] == 5
    assert comparison.medians["INS1"].pooled
    assert regressions(comparison, 0.25) == ["INS1"]


def write_log(folder, values_us):
    folder.mkdir()
    log = hlog.IntervalLog(folder / "latency.hlog", "Service time", 0)
    for second, value in enumerate(values_us):
        log.write("INS1", second, 1, np.array([value]))
    log.close()
    return example(folder=str(folder))


def test_pooling_takes_the_median_of_all_logged_calls(tmp_path):
    first = write_log(tmp_path / "a", [100, 100, 100, 700, 700])
    second = write_log(tmp_path / "b", [700, 700, 900, 900, 900])
    assert compared([first, second], [first]).medians["INS1"].before == pytest.approx(700)
    path = tmp_path / "a" / "latency.hlog"
    path.write_text(path.read_text()[:-9])
    assert compared([first], [second]).medians["INS1"].before == pytest.approx(14_191)
    path.write_text(f"{path.read_text()}\n")
    with pytest.raises(InputError, match=r"latency\.hlog, line 10"):
        compared([first], [second])


def scheduled(*shares, **fields):
    return [example(on_time_share=s, on_time_rule_met=s >= 0.95, **fields) for s in shares]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([1], [0.7], "slower"),
        ([1, 1, 1], [0.7, 0.7, 1], "slower"),
        ([1, 0.7, 1], [0.7, 0.7, 0.7], "slower"),
        ([1, 1, 1], [0.98, 0.99, 0.98], "slower"),
        ([1, 1, 1], [1, 0.7, 1], "inconclusive"),
        ([1], [0.98], "slower"),
        ([1], [0.995], "slower"),
        ([0.99], [0.975], "inconclusive"),
        ([0.951], [0.949], "inconclusive"),
        ([0.7], [0.7], "inconclusive"),
        ([0.7], [1], "faster"),
        ([1], [1], "no change"),
    ],
)
def test_lateness_fails_any_limit_but_one_stray_stall_does_not(before, after, verdict):
    comparison = compared(scheduled(*before), scheduled(*after))
    assert comparison.on_time.verdict == verdict
    assert gate.judge(comparison, 1000).failed == (verdict == "slower")


def test_a_stored_run_that_fell_behind_did_not_meet_the_rule():
    comparison = compared(scheduled(1), scheduled(1, fell_behind=True))
    assert regressions(comparison, 1000) == ["on-time share"]


def test_response_times_show_a_stall_that_made_nothing_late():
    stalled = example()
    for part in (stalled, stalled["operations"]["IS1"]):
        part["response_us"] |= dict.fromkeys(["p90", "p95", "p99"], 800_000)
    assert regressions(compared([example()], [stalled]), 0.25) == ["response time", "IS1"]


def test_a_stall_in_every_repeat_fails_although_only_the_response_p99_shows_it():
    stalled = example()
    stalled["response_us"] |= {"p99": 20 * stalled["response_us"]["p99"]}
    assert regressions(compared([example()] * 3, [stalled] * 3), 0.25) == ["response time"]
    assert regressions(compared([example()], [stalled]), 0.25) == []


@pytest.mark.parametrize("in_turn", [True, False])
def test_close_repeats_show_a_slowdown_of_everything_or_rule_it_out(in_turn):
    def outcome(factor):
        calm = {"drift": 0.003, "noise": 0.003, "only": TEN, "planted": {"throughput": factor}}
        return gate.judge(drifting(Random(9), 3, in_turn=in_turn, **calm), 0.1)

    assert outcome(0.85).regressions == ["throughput"]
    assert "throughput" in [figure.name for figure in outcome(1).cleared]


def test_keeping_up_with_a_schedule_is_no_evidence_of_throughput():
    comparison = compared(scheduled(1, 1, 1, 1), scheduled(1, 1, 1, 1))
    assert comparison.throughput.verdict == "offered rate"
    assert "throughput" not in [figure.name for figure in gate.judge(comparison, 0.1).cleared]
    flat_out = simulated(Random(6), throughput=4)
    assert compared([flat_out], [example()]).throughput.verdict == "offered rate"


def test_no_regression_is_said_only_where_every_figure_rules_one_out():
    comparison = drifting(Random(7), 1, only=TEN)
    said = {limit: headline(comparison, gate.judge(comparison, limit)) for limit in (0.1, 50)}
    assert said[50] == ["No regression over 5000% found."]
    assert said[0.1][0].startswith("INCONCLUSIVE")
    assert said[0.1][1].startswith("Could not be judged: throughput; p50 of IS1, IS2")


def test_strict_fails_on_what_could_not_be_judged(tmp_path):
    random = Random(8)
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "run.json").write_text(json.dumps(simulated(random, only=TEN)))

    def compare(*flags, status):
        return rowhop("compare", "a", "b", *flags, cwd=tmp_path, status=status).stdout

    assert "No regression" not in compare("--fail-over", 10, status=0)
    document = json.loads(compare("--strict", "--json", status=1))
    assert (document["regressions"], document["unjudged"]) == ([], ["throughput", *TEN])
    assert "No regression" in compare("--fail-over", 5000, "--strict", status=0)


def test_an_unsteady_run_gets_a_warning():
    for steady, expected in ((False, True), (None, False), (True, False)):
        warnings = compared([example()], [example(steady=steady)]).warnings
        assert any("was not steady" in warning for warning in warnings) == expected
