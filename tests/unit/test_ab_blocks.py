"""The intervals of `rowhop ab`, on simulated slices of a machine whose speed jumps."""

import math

import numpy as np
import pytest

from rowhop.results.comparison import THROUGHPUT
from rowhop.studies.ab import changes
from rowhop.studies.ab.blocks import INSTANCE_NOISE, Blocks
from rowhop.studies.ab.track import Work


def simulated(seed, slowdown=1.0, seconds=30.0, jitter=0.05, stall_s=0.0, planned_s=None):
    """Both sides meet the same calls and the same machine, each with a jitter of its own."""
    random, blocks = np.random.default_rng(seed), Blocks(planned_s or seconds)
    offsets = np.exp(random.normal(0, INSTANCE_NOISE / math.sqrt(2), 2)) * [1, slowdown]
    elapsed_s, machine = 0.0, 1.0
    while elapsed_s < seconds:
        machine = random.choice([1.0, 2.0]) if random.random() < 0.1 else machine
        calls = {"COMMON": random.lognormal(12, 1, 20), "RARE": random.lognormal(15, 1, 1)}
        pair = []
        for side, offset in enumerate(offsets):
            factor = machine * offset * math.exp(random.normal(0, jitter))
            length_s = 0.1 * factor + (stall_s if side and blocks.pairs % 10 == 0 else 0)
            times = {name: (ns * factor).astype(np.int64) for name, ns in calls.items()}
            pair.append(Work(500, length_s, length_s, times))
            elapsed_s += length_s
        blocks.add(pair)
    return blocks


def test_equal_sides_are_seldom_told_apart_and_five_percent_nearly_always_is():
    def excludes_zero(ratio):
        return abs(ratio.shift) > ratio.margin

    equal = [simulated(seed) for seed in range(100)]
    assert sum(excludes_zero(blocks.throughput()) for blocks in equal) <= 4
    assert sum(any(map(excludes_zero, blocks.medians().values())) for blocks in equal) <= 3
    assert max(blocks.throughput().margin for blocks in equal) < 0.03
    slower = [simulated(seed, 1.05, 60).medians()["COMMON"] for seed in range(30)]
    assert sum(ratio.shift > ratio.margin for ratio in slower) >= 28
    assert np.mean([ratio.shift for ratio in slower]) == pytest.approx(math.log(1.05), abs=0.005)


def test_stalls_of_one_side_count_in_full():
    """A median of the pairs would call these sides equal."""
    ratio = simulated(1, stall_s=0.5).throughput()
    assert ratio.after / ratio.before == pytest.approx(0.75, abs=0.05)


def test_the_interval_allows_for_long_calls_that_outlast_the_slices():
    """Until its last task starts, A makes 185 calls a second. With its long calls, it makes 67."""
    blocks = Blocks(16)
    for _ in range(16):
        blocks.add([Work(37, 0.2, 67 / 67, {}), Work(64, 0.08, 67 / 800, {})])
    low, high = map(math.exp, blocks.throughput().bounds)
    assert blocks.is_rough
    assert low < 800 / 185 < 800 / 67 < high
    assert not simulated(1).is_rough


def test_a_comparison_that_ends_early_is_still_judged():
    blocks = simulated(2, 2.0, seconds=10, planned_s=3600)
    assert blocks.throughput().shift == pytest.approx(-math.log(2), abs=0.1)
    assert blocks.medians()["COMMON"].shift == pytest.approx(math.log(2), abs=0.1)


def test_a_few_slices_give_no_interval():
    blocks = Blocks(30.0)
    blocks.add([Work(10, 1.0, 1.0, {"A": np.arange(1, 9)})] * 2)
    assert (blocks.throughput(), blocks.medians()) == (None, {})


def test_the_advised_time_gives_the_promised_width():
    short = simulated(3, jitter=0.3).throughput()
    wanted = short.margin / 2
    longer = simulated(4, seconds=30 * short.times_as_long(wanted), jitter=0.3).throughput()
    assert longer.margin == pytest.approx(wanted, rel=0.4)
    assert short.times_as_long(INSTANCE_NOISE) == math.inf


def test_advice_names_a_duration_or_says_that_none_will_do():
    said = " ".join(changes.advice({THROUGHPUT: 90.0, "IC1": 240.0, "IC9": None}))
    assert "--duration 90 would settle the throughput" in said
    assert "240 for IC1" in said
    assert "over 100 times as long to settle IC9" in said
