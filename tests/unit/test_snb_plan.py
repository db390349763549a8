"""What a plan says of its run: the offered rate, its inputs' sources, and what it refuses."""

import re
from dataclasses import replace
from itertools import count, islice

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rowhop.config.given import Given
from rowhop.config.models import FOREVER_S, RunOptions
from rowhop.runner import execution
from rowhop.studies.audit import checklist
from rowhop.suites.snb import notice
from rowhop.suites.snb.benchmark import Snb
from rowhop.suites.snb.operations import OPERATIONS
from rowhop.suites.snb.options import SnbOptions
from rowhop.suites.snb.scale import SCALES
from rowhop.suites.snb.workload import plan
from rowhop_core.errors import InputError
from rowhop_core.progress import Silent
from rowhop_loader.manifest import Manifest
from tests.support.database import STATEMENTS
from tests.support.graph import Growth, day, write_lines
from tests.support.simulated_runs import example, typed

KEY = "ldbc.snb.interactive."
SELECTIONS = [None, "reads", "inserts", "complex,inserts", "IC9,IS1,IS2", "IS4", "IC2,IS6,INS1"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """3,000 updates in bursts and lulls, many at the same time as a read or as each other."""
    folder, growth = tmp_path_factory.mktemp("bursts"), Growth(seed=5)
    growth.grow([day(0)] * 300, persons=40)
    growth.write_parameters(folder, span_days=160, rows=12)
    times = sorted(int(3000 * growth.random.random() ** 1.3) * 1000 for _ in range(3000))
    growth.grow([day(200, time) for time in times]).write_streams(folder, files=2)
    return folder


def make(files, duration_s=10, warmup_s=0, seed=1, snb=None, **options):
    source = {"synthetic": False, "updates": str(files), "parameters": str(files)}
    loaded = Manifest("plain", "", source, {"persons": 1528}, {}, {}, {})
    run = RunOptions(duration_s=duration_s, warmup_s=warmup_s, seed=seed)
    return plan.make(run, snb or SnbOptions(**options), loaded, STATEMENTS)


def from_properties(files, folder, *lines):
    path = write_lines(folder / "my.properties", ["operation_count=100", *lines])
    given = Given.nothing_of(SnbOptions, RunOptions).overruled_by({"properties": [path]})
    options, snb = execution.chosen(Snb(), given, Silent())
    return make(files, duration_s=options.duration_s, snb=snb)


def played(workload):
    """The due time and the number of calls of each task that has any, with ids in plenty."""
    feed = workload.feed()
    feed._walker._persons.extend(range(1000))
    feed._walker._messages.extend(range(1000))
    for ticket in count():
        if (task := feed.take(ticket)) is None:
            return
        calls, rows = 0, None
        try:
            while True:
                name = task.script.send(rows)[0].operation
                row = ([1, 2], 0) if name == "IC14" else (1,) * len(OPERATIONS[name].result)
                calls, rows = calls + 1, [row]
                feed._walker._persons.append(1)
                feed._walker._messages.append(1)
        except StopIteration:
            if calls:
                yield task.due_us, calls


def walked_rate(workload, warmup_s, duration_s):
    """Takes the tasks one by one, as the engine does."""
    tasks = played(workload)
    task = next(tasks)
    for seconds in (warmup_s, duration_s):
        origin_us, operations = task[0], 0
        while task and (task[0] - origin_us) * 1000 < int(seconds * 1e9):
            last_us, operations, task = task[0], operations + task[1], next(tasks, None)
    return operations / (duration_s if task else (last_us - origin_us) / 1e6 or duration_s)


runs = {
    "only": st.sampled_from(SELECTIONS),
    "seed": st.integers(0, 9),
    "dissipation": st.sampled_from([0.2, 0.07, 1]),
}
phases = {"warmup_s": st.sampled_from([0, 0.3, 2]), "duration_s": st.sampled_from([1, 2.5, 4])}


@given(tcr=st.floats(0.003, 0.2), frequencies=st.sampled_from(["1", "30"]), **runs, **phases)
def test_the_offered_rate_is_what_a_walk_of_the_schedule_finds(
    files, tcr, frequencies, only, seed, dissipation, warmup_s, duration_s
):
    options = {"only": only, "dissipation": dissipation, "frequencies": frequencies}
    try:
        made = make(files, duration_s, warmup_s, seed, tcr=tcr, **options)
    except InputError as refusal:
        assume("nothing to do" not in str(refusal))
        raise
    expected = walked_rate(made.workload, warmup_s, duration_s)
    assert made.offered_ops_s == pytest.approx(expected, rel=1e-5)


@given(rate=st.floats(20, 300), **runs, **phases)
def test_a_rate_is_offered_to_within_a_burst(
    files, rate, only, seed, dissipation, warmup_s, duration_s
):
    rate /= 10 if only == "IC2,IS6,INS1" else 1  # These few would not last.
    made = make(files, duration_s, warmup_s, seed, rate=rate, only=only, dissipation=dissipation)
    walked = walked_rate(made.workload, warmup_s, duration_s)
    assert made.offered_ops_s == pytest.approx(walked, rel=1e-5)
    assert abs(walked - rate) * duration_s <= 25


@given(
    pace=st.sampled_from([{"rate": 500}, {"tcr": 0.01}]),
    operations=st.integers(150, 900),
    warmup=st.sampled_from([0, 1, 200]),
    only=st.sampled_from(SELECTIONS[:5]),
    seed=st.integers(0, 9),
)
def test_counted_phases_offer_their_operations_over_their_span(
    files, pace, operations, warmup, only, seed
):
    counts = {"operations": operations, "warmup_operations": warmup}
    made = make(files, FOREVER_S, seed=seed, only=only, **counts, **pace)
    tasks = played(made.workload)
    for wanted, length in ((warmup, made.warmup_tasks), (operations, made.tasks)):
        phase = list(islice(tasks, length))
        calls = [calls for _, calls in phase]
        assert sum(calls) >= wanted
        assert not wanted or sum(calls[:-1]) < wanted
    walked = sum(calls) * 1e6 / (phase[-1][0] - phase[0][0])
    assert made.offered_ops_s == pytest.approx(walked, rel=1e-4)
    assert walked == pytest.approx(pace.get("rate", walked), rel=1e-4)


def test_a_duration_that_cuts_a_counted_run_short_sets_its_rate(files):
    made = make(files, 2, rate=200, operations=5000)
    assert made.offered_ops_s == walked_rate(made.workload, 0, 2) == pytest.approx(200, abs=10)


def test_a_run_too_long_to_list_is_planned(files):
    made = make(files, FOREVER_S, 60, rate=10**7, only="reads")
    assert made.offered_ops_s == pytest.approx(10**7)
    assert make(files, 5, operations=2**60, only="complex").tasks == 2**60


def test_the_highest_rate_that_a_refusal_names_is_accepted(files):
    with pytest.raises(InputError, match="will not last") as refusal:
        make(files, 4, 2, rate=10**5)
    rate = float(re.search(r"--rate to ([\d.]+)", str(refusal.value))[1])
    assert make(files, 4, 2, rate=rate).offered_ops_s == pytest.approx(rate, rel=0.01)


def test_a_rate_that_bursts_cannot_meet_is_warned_of(files):
    made = make(files, 1, rate=2, only="reads", frequencies="0.1")
    assert made.offered_ops_s == walked_rate(made.workload, 0, 1) > 100
    assert "not the 2 asked for" in made.warnings[-1]


def test_distinct_parameter_rows_are_counted_and_too_few_are_warned_of(files, tmp_path):
    def warned(made):
        return [warning for warning in made.warnings if "distinct" in warning]

    assert warned(make(files, only="IC3")) == []
    write_lines(tmp_path / "interactive_7_param.txt", ["personId", *["5"] * 50])
    write_lines(tmp_path / "interactive_8_param.txt", ["personId", *map(str, [*range(10), 3])])
    made = make(files, only="IC7,IC8", parameters=tmp_path)
    assert made.mix.distinct_parameters == {"IC7": 1, "IC8": 10}
    assert "rows: 1 for IC7. " in warned(made)[0]


def test_generated_parameters_are_varied_enough(files, synthetic):
    made = make(files, only="complex", parameters=synthetic)
    assert set(made.mix.distinct_parameters.values()) == {10}
    assert "distinct" not in " ".join(made.warnings)


@pytest.mark.parametrize(
    ("values", "words", "scale", "warning"),
    [
        ([], "of SF1", "1", True),
        (range(7, 99, 7), "from my.properties", None, False),
        ([7, 14], "of SF1, except IC1, IC2 from my.properties", None, True),
        (SCALES["10"].frequencies, "from my.properties", "10", False),
    ],
)
def test_frequencies_name_their_source(files, tmp_path, values, words, scale, warning):
    lines = [f"{KEY}LdbcQuery{n}_freq={value}" for n, value in enumerate(values, start=1)]
    made = from_properties(files, tmp_path, *lines)
    assert made.mix.frequencies_of_scale == scale
    assert made.mix.frequencies_from == words
    used = [text.partition("Using those ")[2] for text in made.warnings if "below SF1" in text]
    assert used == ([f"{words}."] if warning else [])
    said = notice.for_run(made.mix)
    assert words in said
    assert ("SF1" in said) == ("SF1" in words)
    [run] = typed([example(snb=made.mix.as_json())])
    findings = {rule: finding for rule, _, finding in checklist._of_the_run(run)}
    assert f"those {words}, not this scale's" in findings["Mix"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("update_interleave=900", "my.properties"),
        ("scale_factor=1", "the scale factor in my.properties"),
        ("short_read_dissipation=0.2", "updateStream.properties"),
    ],
)
def test_the_interleave_names_its_source(files, tmp_path, line, words):
    assert from_properties(files, tmp_path, KEY + line).mix.update_interleave_from == words


@pytest.mark.parametrize(
    ("lines", "place"),
    [
        ([f"{KEY}update_interleave={2**62}"], f"line 2, key {KEY}update_interleave"),
        ([f"{KEY}LdbcQuery{n}_freq={2**62}" for n in range(1, 15)], f"line 2, key {KEY}LdbcQuery1"),
        (["time_compression_ratio=1000000", "warmup=500"], "line 2, key time_compression_ratio"),
        ([f"warmup={2**62}"], "line 2, key warmup"),
        (["operation_count=999999"], "line 2, key operation_count"),
    ],
)
def test_an_absurd_number_in_a_properties_file_is_named(files, tmp_path, lines, place):
    with pytest.raises(InputError, match=f"my.properties, {place}"):
        from_properties(files, tmp_path, *lines)


def test_one_read_that_is_too_rare_to_run_is_warned_of(files, tmp_path):
    made = from_properties(files, tmp_path, f"{KEY}LdbcQuery3_freq={2**62}")
    assert any("never reaches IC3:" in warning for warning in made.warnings)


@pytest.mark.parametrize(
    ("name", "lines", "cause"),
    [
        ("updateStream.properties", ["#", f"{KEY}update_interleave:{2**62}"], "line 2, key ldbc"),
        ("updateStream_0_0_forum.csv", ["5|0|8|1|2|5", f"{10**30}|0|8|1|2|5"], "line 2: .* time"),
    ],
)
def test_an_absurd_number_beside_the_streams_is_named(files, tmp_path, name, lines, cause):
    write_lines(tmp_path / "updateStream_0_0_forum.csv", ["5|0|8|1|2|5"])
    write_lines(tmp_path / name, lines)
    with pytest.raises(InputError, match=f"{name}, {cause}"):
        make(files, updates=tmp_path)


@pytest.mark.parametrize("only", [None, "reads"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rate": 1e-15}, "--rate 1e-15 offers less than one operation"),
        ({"rate": 5e-324}, "offers less than one operation"),
        ({"rate": 1e-6, "operations": 100, "duration_s": FOREVER_S}, "more than 115 days"),
        ({"tcr": 1e6}, r"--tcr 1e\+06, the run has nothing to do"),
        ({"tcr": 1e5, "operations": 100}, "the run has nothing to do"),
        ({"tcr": 1e-12}, "will not last|offers more than"),
    ],
)
def test_a_pace_that_leaves_nothing_to_measure_is_refused(files, only, options, cause):
    with pytest.raises(InputError, match=cause):
        make(files, only=only, **options)


def test_simulated_time_without_inserts_never_outgrows_a_sample(files):
    workload = make(files, only="IC9").workload
    late = replace(workload, schedule=replace(workload.schedule, start_ms=2**63 - 2))
    assert late.feed().take(0).stamp == 2**63 - 1
