"""Telling a shift in throughput from ordinary noise."""

from random import Random

import pytest

from rowhop.results.run import Measurements
from rowhop.results.steadiness import Shift, judge
from rowhop.runner.judging import shift_warnings


def noisy(levels, random, spread=0.1, memory=0.3):
    """Noise that lingers from one second to the next, as a machine's does."""
    counts, drift = [], 0.0
    for level in levels:
        drift = memory * drift + random.gauss(0, spread)
        counts.append(max(0, round(level * (1 + drift) + random.gauss(0, level**0.5))))
    return counts


@pytest.mark.parametrize("seconds", [5, 10, 60, 7200])
@pytest.mark.parametrize("level", [50, 5000])
def test_ordinary_noise_is_steady(seconds, level):
    random, runs = Random(seconds), 100 if seconds < 1000 else 5
    verdicts = [judge(noisy([level] * seconds, random))[0] for _ in range(runs)]
    assert verdicts.count(False) <= runs // 50


@pytest.mark.parametrize(
    ("levels", "start_s", "end_s", "words"),
    [
        ([5800] * 5 + [300] * 5, 5, 10, "it fell from 5,800 to 300 ops/s (-95%) after 5 s"),
        ([5800] * 3 + [0] * 3, 3, 6, "to 0 ops/s (-100%) after 3 s"),
        ([1000] * 6 + [3000] * 24, 6, 30, "(+200%) after 6 s. The run's figures mix both"),
        ([900] * 9 + [0] * 3 + [900] * 8, 9, 12, "0 ops/s (-100%) from second 9 to 12, and 900"),
        ([5000] * 3600 + [3000] * 3601, 3596, 7201, "it fell from 5,000 to 3,00"),
    ],
)
def test_a_shift_is_placed_and_sized(levels, start_s, end_s, words):
    steady, shift = judge(levels)
    assert (steady, shift.start_s, shift.end_s) == (False, start_s, end_s)
    [warning] = shift_warnings(Measurements.model_construct(shift=shift, duration_s=len(levels)))
    assert words in warning
    assert ("warming up" in warning) == (levels[0] < levels[-1])
    random = Random(1)
    assert sum(judge(noisy(levels, random))[0] is False for _ in range(20)) >= 19


def test_a_run_that_is_still_climbing_is_not_steady():
    assert judge(list(range(1000, 3000, 200))) == (False, Shift(5, 10, 2400, 1400))


def test_a_brief_dip_in_a_long_run_is_no_shift():
    assert judge([5000] * 100 + [0] * 2 + [5000] * 100) == (True, None)


def test_a_short_or_nearly_idle_run_cannot_tell():
    assert judge([5000, 5000, 10, 10]) == judge([3] * 30) == (None, None)


@pytest.mark.parametrize(
    "seconds",
    [
        [41, 61, 48, 46, 40, 6, 1, 3, 1, 2],
        [10] * 30 + [2] * 30,
        ([5000] * 3 + [300] * 2) * 2,
        ([5000] * 8 + [300] * 2) * 12,
    ],
    ids=["slow calls", "few calls", "two stalls", "many stalls"],
)
def test_a_collapse_shows_at_a_low_rate_and_when_it_repeats(seconds):
    assert judge(seconds)[0] is False


def test_a_large_gap_in_loud_noise_is_not_called_steady():
    assert judge([900, 100, 700, 1200, 50, 150]) == (None, None)
