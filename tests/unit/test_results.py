"""Histograms, intervals and the counts made from them, on a fake clock."""

import math
from array import array
from collections import Counter

import numpy as np
from hdrh.histogram import HdrHistogram
from hypothesis import given
from hypothesis import strategies as st

from rowhop.report import text
from rowhop.results import measurements
from rowhop.results.latency import HIGHEST_US, Histogram, Latency
from rowhop.results.samples import Batch, Failure
from rowhop.results.tally import Tally
from rowhop.runner import judging

MS, S = 10**6, 10**9
samples = st.lists(st.integers(0, 5000) | st.integers(0, HIGHEST_US - 10**7), min_size=1)


def latency_of(values):
    latency = Latency()
    latency.record(np.array(values))
    return latency


@given(samples)
def test_recording_an_array_equals_the_library_recording_each_value(values):
    ours, theirs = Histogram(), HdrHistogram(1, HIGHEST_US, 3)
    ours.record(np.array([7, HIGHEST_US]))
    ours.clear()
    ours.record(np.array(values))
    for value in values:
        theirs.record_value(value)
    assert ours.encode() == theirs.encode().decode()


@given(samples)
def test_percentiles_are_within_a_thousandth_and_the_rest_exact(values):
    stats, ordered = latency_of(values).stats(), sorted(values)
    assert (stats["min"], stats["max"]) == (ordered[0], ordered[-1])
    assert abs(stats["mean"] - sum(values) / len(values)) <= 0.051
    for name, per_mille in {"p50": 500, "p90": 900, "p95": 950, "p99": 990, "p999": 999}.items():
        exact = ordered[math.ceil(per_mille * len(values) / 1000) - 1]
        assert exact <= stats[name] <= min(exact * 1.001, stats["max"])


def test_a_latency_beyond_the_range_keeps_its_true_value():
    latency = latency_of([5, 5, 3 * HIGHEST_US])
    assert latency.stats()["max"] == latency.stats()["p99"] == 3 * HIGHEST_US
    assert (latency.count, latency.beyond_range, latency.stats()["p50"]) == (3, 1, 5)


def test_no_samples_is_no_data_and_few_are_flagged():
    assert set(Latency().stats().as_json().values()) == {None}
    assert latency_of([1] * 999).thin_percentiles() == ["p99", "p999"]
    assert latency_of([1] * 1000).thin_percentiles() == ["p999"]


def test_bucket_lines_follow_linkbench():
    latency = latency_of([99] * 25 + [500] * 25 + [1000] * 25 + [199_999] * 20 + [12_000_000] * 5)
    [line] = text.bucket_lines({"IS1": latency.timings()})
    assert line == (
        "IS1 count = 100  p25 = [0,0.1]ms  p50 = [0.5,0.6]ms  p75 = [1,2]ms  p95 = [100,200]ms"
        "  p99 = [10000,100000]ms  max = 12000ms  mean = 640.4ms"
    )
    assert latency_of([2500]).buckets_ms()["p25"] == [2, 3]


def batch(through_ns, *successes, **more):
    return Batch(
        array("q", [n for row in successes for n in (*row, 0, 1, 0, -1, 0)]),
        through_ns=through_ns,
        **more,
    )


def test_intervals_close_when_every_worker_has_reported_and_go_to_disk_at_once(tmp_path):
    pulses = []
    tally = Tally(
        ["A", "B"], scheduled=True, folder=tmp_path, progress_s=1, on_progress=pulses.append
    )
    tally.begin(0, workers=2)
    tally.add(0, batch(3 * S, (0, 0, MS, 3 * MS), (1, 2 * S, 2 * S, 2 * S + MS)))
    assert pulses == []
    tally.add(1, batch(2 * S, (0, 0, 0, 4 * MS)))
    assert [(p.ops_s, p.service_us["max"]) for p in pulses] == [(2, 4000), (0, None)]
    assert "Tag=A,0.000,1.000,4.000," in (tmp_path / "latency.hlog").read_text()
    tally.finish(2 * S + 500 * MS)

    def logged(name):
        lines = [line.split(",") for line in (tmp_path / name).read_text().splitlines()]
        found = [(line[:3], HdrHistogram.decode(line[4])) for line in lines if "Tag=" in line[0]]
        return [(*head, h.get_total_count(), h.get_min_value()) for head, h in found]

    b_line = ("Tag=B", "2.000", "0.500", 1, 1000)
    assert logged("latency.hlog") == [("Tag=A", "0.000", "1.000", 2, 2000), b_line]
    assert logged("response.hlog") == [("Tag=A", "0.000", "1.000", 2, 3000), b_line]


def test_outcomes_add_up_and_what_never_started_is_late():
    tally = Tally(["A", "B", "C"], scheduled=True)
    tally.begin(0, workers=1)
    on_time, late = (0, 0, S - 1, S), (0, 0, S, 2 * S)
    failure = Failure(1, 0, 0, MS, 0, "57014", "timed out")
    tally.add(0, batch(3 * S, on_time, late, failures=[failure], retries=[(0, "40001")] * 2))
    tally.finish(4 * S)
    tally.add_unstarted(Counter(B=1))
    found = measurements.summarise(tally, {"A": "reads", "B": "writes", "C": "rare"}).as_json()
    counts = [found[name] for name in ("attempted", "succeeded", "failed", "retries", "unstarted")]
    assert counts == [3, 2, 1, 2, 1]
    assert (found["throughput_ops_s"], found["on_time_share"]) == (0.5, 0.5)
    assert [own["on_time_share"] for own in found["classes"].values()] == [0.5, 0.5, None]
    assert found["on_time_rule_met"] is False
    assert found["retries_by_sqlstate"] == {"40001": 2}
    assert found["operations"]["C"]["count"] == 0


def summary_of(calls, ended_ns, window_end_ns, offered_ops_s=None):
    """Each call is when it was sent, when it ended, and how long its reply lay unread."""
    tally = Tally(["A"], scheduled=bool(offered_ops_s))
    tally.begin(0, workers=1)
    for sent, ended, unread in sorted(calls, key=lambda call: call[1]):
        last_start = min(window_end_ns, max(call[0] for call in calls if call[0] <= ended))
        row = array("q", [0, sent, sent, ended, 0, 1, 0, -1, unread])
        tally.add(0, Batch(row, through_ns=ended, last_start_ns=last_start))
    tally.finish(ended_ns, window_end_ns)
    return measurements.summarise(tally, {"A": "reads"}, offered_ops_s)


@given(
    st.lists(st.tuples(st.integers(0, 5000), st.integers(1, 4000)), min_size=1), st.integers(1, 5)
)
def test_the_window_counts_each_call_as_far_as_it_lies_inside(spans, seconds):
    calls = [(sent * MS, (sent + length) * MS, 0) for sent, length in spans]
    end = seconds * S
    found = summary_of(calls, 10 * S, end)
    inside = [(max(0, min(ended, end) - sent), ended - sent) for sent, ended, _ in calls]
    assert (found.duration_s, found.succeeded) == (seconds, len(calls))
    assert abs(found.throughput_ops_s - sum(a / b for a, b in inside) / seconds) < 0.001
    assert abs(found.mean_in_flight - sum(a for a, _ in inside) / end) < 0.001


def test_a_run_that_fell_behind_meets_no_rule_although_nothing_was_late():
    found = summary_of([(n * MS, n * MS + 1000, 0) for n in range(500)], S, S, offered_ops_s=5000)
    assert (found.on_time_share, found.fell_behind) == (1, True)
    assert found.on_time_rule_met is found.classes["reads"].on_time_rule_met is False


def test_waiting_for_the_decoding_of_others_is_named_where_it_moves_a_percentile():
    def calls(every):
        waits = [4 * MS if n % every == 0 else 20_000 for n in range(1100)]
        return [(n * MS, n * MS + MS + wait, wait) for n, wait in enumerate(waits)]

    rare, often = (summary_of(calls(every), 2 * S, 2 * S) for every in (500, 30))
    assert (rare.decode_wait_us["max"], judging.decode_warnings(rare)) == (4000, [])
    assert often.operations["A"].inflated_percentiles == {"p99": 1000}
    assert "service p99 of A could be 1.000 ms, not 5.000" in judging.decode_warnings(often)[0]
