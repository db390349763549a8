"""A matrix's table, page and charts say what `rowhop compare` says of the same runs."""

import json
from random import Random

import pytest

from rowhop.studies.matrix import plan
from rowhop.studies.matrix.execution import Done
from rowhop.studies.matrix.summary import Summary
from tests.support.database import rowhop
from tests.support.simulated_runs import TEN, simulated, typed


def test_a_matrix_and_compare_agree(tmp_path):
    (tmp_path / "m.toml").write_text("workload = 'snb'\n[vary]\nrun.clients = [1, 2]")
    matrix, random, runs = plan.read(tmp_path / "m.toml", {}), Random(1), []
    for repeat, speed in enumerate([1, 1.02, 1.2], start=1):
        for variant, factor in zip(matrix.variants, (1, 0.5), strict=True):
            run = simulated(random, speed * factor, only=TEN)
            (folder := tmp_path / variant.folder / str(repeat)).mkdir(parents=True)
            (folder / "run.json").write_text(json.dumps(run))
            runs.append((variant, repeat, *typed([run])))
    summary = Summary(matrix, Done(tmp_path, runs, made=6))
    command = ["compare", *(tmp_path / variant.folder for variant in matrix.variants)]
    [comparison] = json.loads(rowhop(*command, "--json").stdout)["comparisons"]
    changes = [change for change in comparison["changes"] if change["figure"] != "p99"]
    rate = changes[0]

    baseline, row = summary.table().rows
    assert (baseline[2], row[2]) == (f"{rate['before']:,.1f}", f"{rate['after']:,.1f}")
    assert row[4:7] == ["0.50", "{:+.0%} to {:+.0%}".format(*rate["interval"]), rate["verdict"]]
    assert row[7:] == [f"{change['after'] / 1000:,.3f}" for change in comparison["overall"]]

    charts = summary.charts_by_section()
    for chart in (charts["Overview"][0], charts["Scaling"][0]):
        [series] = chart.series
        assert series.y == pytest.approx([rate["before"], rate["after"]])
        ends = [rate["before"] * (1 + end) for end in rate["interval"]]
        assert [series.low[1], series.high[1]] == pytest.approx(ends)
    [beside] = charts["Each variant beside its baseline"]
    assert beside.groups == [f"{c['name']} {c['figure']}: {c['verdict']}" for c in changes]
    assert beside.series[0].low == pytest.approx([100 + 100 * c["interval"][0] for c in changes])

    summary.write()
    verdict = rowhop(*command).stdout.splitlines()[1]
    assert verdict.startswith("REGRESSION: throughput")
    assert verdict in (tmp_path / "report.html").read_text()
