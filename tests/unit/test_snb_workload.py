"""The sequence of tasks, without a server or a clock."""

import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import count, islice, takewhile
from random import Random

import pytest

from rowhop.config.models import RunOptions
from rowhop.engine.retry import RetryPolicy
from rowhop.suites.snb.operations import OPERATIONS
from rowhop.suites.snb.options import SnbOptions
from rowhop.suites.snb.workload import plan, selection, short_reads, updates
from rowhop.suites.snb.workload.dependencies import Parents
from rowhop.suites.snb.workload.schedule import Read, Schedule
from rowhop_core.errors import InputError
from rowhop_core.fields import epoch_ms
from rowhop_loader.manifest import Manifest
from rowhop_loader.snb import sizes, streams
from tests.support.database import STATEMENTS
from tests.support.graph import Graph, Growth, day, write_lines

INSERTS = selection.select("inserts")


@pytest.fixture
def make(network_files):
    def made(persons=9892, duration_s=10, warmup_s=0, seed=1, **options):
        parameters = network_files / "substitution_parameters"
        source = {"synthetic": False, "updates": str(network_files), "parameters": str(parameters)}
        loaded = Manifest("plain", "", source, {"persons": persons}, {}, {}, {})
        run = RunOptions(duration_s=duration_s, warmup_s=warmup_s, seed=seed)
        return plan.make(run, SnbOptions(**options), loaded, STATEMENTS)

    return made


def play(task, ids=count(1)):  # noqa: B008
    """Run a task's script against made-up rows; return its calls."""
    calls, rows = [], None
    try:
        while True:
            statement, arguments = task.script.send(rows)
            calls.append((statement.operation, tuple(arguments)))
            width = len(OPERATIONS[statement.operation].result)
            row = ([1, 2], 0) if statement.operation == "IC14" else (next(ids),) * width
            rows = [row] * 10
    except StopIteration:
        return calls


def tasks(workload):
    return takewhile(bool, map(workload.feed().take, count()))


def test_reads_fall_at_multiples_of_their_gap_after_updates_and_lower_numbers(tmp_path):
    Graph().friends(1, 2, day(0)).friends(1, 3, day(0, 60)).friends(1, 4, day(0, 61)).write_streams(
        tmp_path
    )
    start = epoch_ms(day(0))
    schedule = Schedule(start, {"IC2": 30, "IC10": 20}, tuple(streams.files(tmp_path)), INSERTS)
    slots = [(s.time_ms - start, s.name if isinstance(s, Read) else "INS") for s in schedule]
    assert slots == [
        *[(0, "INS"), (20, "IC10"), (30, "IC2"), (40, "IC10")],
        *[(60, "INS"), (60, "IC2"), (60, "IC10"), (61, "INS")],
    ]


def test_stream_lines_give_back_the_inserts_that_they_were_written_from(tmp_path):
    graph = Growth(seed=3).grow([day(0, n) for n in range(2000)], persons=20)
    found = updates.merged(streams.files(graph.write_streams(tmp_path, files=5)), INSERTS)
    assert [(update.operation.name, update.arguments()) for update in found] == graph.inserts


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("9|0|8|1|2", "found 5 fields, but INS8 has 6"),
        ("9|0|8|1|x|9", "column person2Id: 'x' is not a whole number"),
        ("9|0|77|1|2|9", "lacks an operation from 1 to 8"),
        ("1|0|8|1|2|1", "earlier than the line before"),
        ("soon", "expected a time"),
    ],
)
def test_a_bad_stream_line_is_named(tmp_path, line, cause):
    path = write_lines(tmp_path / "updateStream_0_0_forum.csv", ["5|0|8|1|2|5", "", line])
    with pytest.raises(InputError, match=f"forum.csv, line 3: .*{cause}"):
        [update.arguments() for update in updates.merged([path], INSERTS)]


@pytest.mark.parametrize("capacity", [3, 10**6])
def test_every_insert_waits_for_its_parents_however_little_is_remembered(tmp_path, capacity):
    growth = Growth(seed=4)
    growth.grow([day(0)] * 300, persons=20)
    graph = growth.grow([day(1, n) for n in range(3000)])
    parents, added_by, free = Parents(capacity), {}, 0
    found = updates.merged(streams.files(graph.write_streams(tmp_path, files=3)), INSERTS)
    for ticket, update in enumerate(found):
        values = update.arguments()
        pairs = zip(update.operation.arguments, values, strict=True)
        needed = max((added_by.get(value, -1) for a, value in pairs if a.refers_to), default=-1)
        after = parents.latest(update.operation, values)
        assert needed <= after < ticket
        free += after < ticket - 20
        parents.note(update, ticket)
        if update.operation.creates:
            added_by[values[0]] = ticket
    assert capacity == 3 or free > 1500


def test_the_mix_is_the_official_one_and_parameters_wrap_in_file_order(make):
    made = make()
    calls = [call for task in tasks(made.workload) for call in play(task)]
    counts = Counter(name for name, _ in calls)
    assert counts.keys() == OPERATIONS.keys()
    for name, frequency in made.mix.frequencies.items():
        assert counts[name] == pytest.approx(52_000 / frequency, abs=1.1)
    complex_reads, short = (sum(n for k, n in counts.items() if k[:2] == p) for p in ("IC", "IS"))
    assert short / complex_reads == pytest.approx(8.7864, rel=0.005)
    assert counts["IS1"] == counts["IS3"] == pytest.approx(counts["IS7"], rel=0.02)
    rows = made.workload.parameters["IC3"]
    assert [arguments for name, arguments in calls if name == "IC3"][:12] == (rows * 3)[:12]
    assert [type(value) for value in rows[0]][:3] == [int, str, str]


def test_a_seed_repeats_its_walks_however_tickets_are_shared_out(make):
    def walks(workload, feeds):
        feeds, dice = [workload.feed() for _ in range(feeds)], Random(0)
        played = [play(dice.choice(feeds).take(ticket)) for ticket in range(3000)]
        return [[name for name, _ in calls] for calls in played[1000:]]

    assert walks(make().workload, 1) == walks(make().workload, 3) != walks(make(seed=2).workload, 1)


def test_each_short_read_takes_its_own_id_and_an_empty_buffer_ends_the_walk():
    walker = short_reads.Walker(STATEMENTS, short_reads.SpareIds())
    script = walker.script(STATEMENTS["IC8"], (0,), first_chain=0, chains=3)
    next(script)
    replies = [(person, "", "", None, person * 10, "") for person in (1, 2, 3)]
    roots = [(40, "", None, 50, 6, "", "")]
    calls = [script.send(rows) for rows in (replies, [()], roots, [], [()], [(7, "", "")])]
    calls += [script.send(rows) for rows in ([(0, "", 8, "", "")], [], [()], [])]
    assert [(s.operation, id) for s, (id,) in calls] == [
        *[("IS1", 1), ("IS2", 2), ("IS3", 3), ("IS4", 10), ("IS5", 20), ("IS6", 30), ("IS7", 40)],
        *[("IS1", 6), ("IS2", 7), ("IS3", 8)],
    ]
    assert list(walker.script(None, (), first_chain=0, chains=1)) == []


def test_a_rate_offers_that_rate_and_compression_scales_due_times(make):
    made = make(rate=2000)
    due = takewhile(lambda task: task.due_us < 10**7, tasks(made.workload))
    assert sum(len(play(task)) for task in due) == pytest.approx(20_000, rel=0.02)
    assert made.offered_ops_s == pytest.approx(2000, rel=0.002)
    workload = make(tcr=0.01).workload
    first = [task.due_us for task in islice(tasks(workload), 500)]
    assert first == [due for due, _ in islice(workload.timetable(), 500)]
    assert first[:2] == [0, 10_000]
    assert next(tasks(replace(workload, tcr=None))).due_us is None


@pytest.mark.parametrize("pace", [{"rate": 100_000}, {"tcr": 0.0001}])
def test_a_stream_that_will_not_last_is_refused_beforehand(make, pace):
    with pytest.raises(InputError, match="will not last"):
        make(**pace)
    assert make(**pace, only="reads").offered_ops_s > 0


@pytest.mark.parametrize(
    ("persons", "factor", "row"),
    [
        (222, 0.0099, "1"),
        (1528, 0.1, "1"),
        (9892, 1, "1"),
        (65_645, 10, "10"),
        (3_232_000, 1000, "1000"),
    ],
)
def test_the_scale_comes_from_the_persons_and_small_ones_say_so(make, persons, factor, row):
    made = make(persons)
    assert (sizes.scale_factor(persons), made.mix.frequencies_of_scale) == (factor, row)
    assert any("below SF1" in warning for warning in made.warnings) == (factor < 1)
    assert made.mix.update_interleave_ms == 1000


def test_another_scale_than_the_load_is_refused(make):
    with pytest.raises(InputError, match="--scale is 10, but the loaded data has 9,892 persons"):
        make(scale=10)


def test_only_takes_names_and_groups_but_no_insert_without_its_parents():
    assert selection.select("is2, IC10,ic1") == ("IC1", "IC10", "IS2")
    assert len(selection.select("reads")) == 21
    with pytest.raises(InputError, match="INS1, INS4, INS6 would add"):
        selection.select("INS2")
    with pytest.raises(InputError, match="no operation 'IC15'"):
        selection.select("IC15")


@pytest.mark.parametrize(
    ("code", "tries", "read_only", "again"),
    [
        ("40001", 1, False, True),
        ("40P01", 4, False, True),
        ("40001", 5, False, False),
        ("08006", 1, True, True),
        ("08006", 1, False, False),
        ("23505", 1, False, False),
        ("57014", 1, True, False),
    ],
)
def test_only_conflicts_and_lost_reads_are_tried_again(code, tries, read_only, again):
    pause = RetryPolicy(max_tries=5).pause_ns(code, tries, Random(0), read_only=read_only)
    assert (pause is not None) == again


def test_a_worker_imports_nothing_heavy():
    probe = (
        "import sys, rowhop.__main__, rowhop.engine.worker, rowhop.suites.snb.workload.tasks;"
        "print(*sys.modules)"
    )
    imported = set(subprocess.check_output([sys.executable, "-c", probe], text=True).split())
    assert "psycopg.pq" in imported
    assert not imported & {"sqlalchemy", "numpy", "click", "rich", "jinja2", "pydantic"}


def test_streams_that_are_not_all_there_are_refused_or_warned_of(make, network_files, tmp_path):
    assert make(only="inserts").warnings == []
    for name in ["updateStream.properties", *(f"updateStream_0_{n}_person.csv" for n in (0, 1))]:
        (tmp_path / name).write_bytes((network_files / name).read_bytes())
    forum = tmp_path / "updateStream_0_0_forum.csv"
    forum.write_text("")
    with pytest.raises(InputError, match="no lines in any updateStream"):
        make(updates=tmp_path)
    lines = (network_files / forum.name).read_text().splitlines()
    forum.write_text("\n".join(lines[:100]))
    warned = " ".join(make(updates=tmp_path).warnings)
    for text in ["lacks updateStream_0_1_forum.csv", "ends well before", "ends in mid-line"]:
        assert text in warned
