"""Telling a side that did other work from one that met other parameters by chance."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from rowhop.results import gate, work
from tests.release.stored import RELEASES
from tests.support.simulated_runs import compared, example, typed


def differs(before, after):
    return any(measure.differs for measure in work.compare(([before], [after])))


@cache
def stored(workload):
    with TemporaryDirectory() as folder:
        path = RELEASES[0].unpack(Path(folder), "runs") / "runs" / workload / "run.json"
        return json.loads(path.read_text())


def run_of(workload, name, calls, rows, *, seed=1, profile="custom", **details):
    """A stored run of that workload, cut down to one operation."""
    run = stored(workload)
    called = max(run["operations"].values(), key=lambda operation: operation["count"])
    fresh = {"requests_before": 0, "history_queries": 0, "max_degree": None}
    fields = {
        "profile": profile,
        "succeeded": calls,
        "options": {"seed": seed},
        "operations": {name: called | {"count": calls, "rows": round(rows * calls)}},
        workload: run[workload] | fresh | details,
    }
    return typed([run | fields])[0]


@pytest.mark.parametrize(
    ("profile", "calls", "before", "after", "history", "expected"),
    [
        ("paper", 100, 9, 0, 0, True),
        ("paper", 1000, 4, 0.42, 0, True),  # LIMIT 1
        ("current", 1000, 4, 1, 0, True),  # LIMIT 1
        ("paper", 100_000, 9, 1.5, 0, True),  # LIMIT 100
        ("paper", 10, 9, 0, 0, False),
        ("paper", 200, 51, 0.6, 0, False),  # One read of a hub.
        ("paper", 100_000, 34, 14, 0, False),
        ("paper", 100_000, 35, 6, 290, False),
    ],
)
def test_lists(profile, calls, before, after, history, expected):
    lists = ("linkbench", "GET_LINKS_LIST", calls)
    long = run_of(*lists, before, profile=profile, history_queries=history)
    short = run_of(*lists, after, profile=profile)
    assert differs(long, short) == differs(short, long) == expected


@pytest.mark.parametrize(
    ("name", "before", "after", "expected"),
    [
        ("IC2", (15, 20), (15, 0), True),
        ("IC2", (100, 20), (100, 10), True),
        ("IS1", (20, 1), (20, 0), True),
        ("IS3", (400, 50), (400, 1), True),
        ("IC3", (12, 0), (300, 1.4), False),
        ("IC12", (4, 15), (200, 1), False),
        ("IC14", (17, 60), (200, 11), False),
    ],
)
def test_snb_reads_with_their_calls_and_rows(name, before, after, expected):
    assert differs(run_of("snb", name, *before), run_of("snb", name, *after)) == expected


@pytest.mark.parametrize(
    ("after", "requests_before", "expected"),
    [(0, 0, True), (0, 10**6, True), (0.5, 0, True), (0.5, 10**6, False), (0.85, 0, False)],
)
def test_found_shares_may_drift_as_a_graph_is_used(after, requests_before, expected):
    updates = ("linkbench", "UPDATE_NODE", 1000, 1)
    first = run_of(*updates, found_share={"UPDATE_NODE": 1})
    second = run_of(*updates, found_share={"UPDATE_NODE": after}, requests_before=requests_before)
    assert differs(first, second) == expected


@pytest.mark.parametrize("older", ["requests_before", "warmup_requests"])
def test_an_older_graph_may_have_any_number_more_links_but_not_fewer(older):
    def adding(found, **age):
        return run_of("linkbench", "ADD_LINK", 1000, 1, found_share={"ADD_LINK": found}, **age)

    assert not differs(adding(0.11), adding(0.5, **{older: 150_000}))
    assert differs(adding(0.11), adding(0.5))
    assert differs(adding(0.5), adding(0.11, **{older: 150_000}))


def test_a_traversal_goes_by_its_result_and_not_by_its_strategy_or_its_sources():
    def traversal(rows, size, *, seed=1, sources=1000):
        options = {"sources": sources, "skew": 0}
        sizes = {"T1": size}
        return run_of(
            "traverse", "T1", 5000, rows, seed=seed, options=options, mean_result_size=sizes
        )

    assert not differs(traversal(1, 40), traversal(90, 40))
    assert differs(traversal(1, 40), traversal(1, 10))
    assert differs(traversal(1, 40), traversal(1, 10, seed=2))
    assert not differs(traversal(1, 40, sources=3), traversal(1, 10, seed=2, sources=3))


def test_other_work_gets_no_speed_verdict_and_fails_any_limit():
    empty = example()
    empty["operations"]["IS3"] |= {"rows": 0}
    empty["operations"]["IS3"]["service_us"]["p50"] /= 10
    comparison = compared([example()], [empty])
    assert (comparison.throughput.verdict, comparison.medians["IS3"].verdict) == ("other work",) * 2
    assert gate.judge(comparison, 1000).regressions == ["IS3"]


def test_another_choice_of_operations_gets_no_verdict_on_throughput():
    fewer = example()
    del fewer["operations"]["IC10"]
    assert compared([example()], [fewer]).throughput.verdict == "other work"
