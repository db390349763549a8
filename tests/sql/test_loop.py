"""When the loop starts each call and what it counts, on a virtual clock. Times are exact."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import pytest

from rowhop.config.models import RunOptions
from rowhop.engine.contract import Statement, Task
from rowhop.engine.coordinator import Coordinator
from rowhop.engine.session import Target
from rowhop.results.tally import Tally

READ = Statement("READ", "reads", "SELECT work($1)", ("int4",), read_only=True)
WRITE = Statement("WRITE", "writes", "SELECT work($1)", ("int4",), read_only=False)


@dataclass
class Tasks:
    """So many tasks, each of which calls `work(ticket)`, due at even intervals."""

    count: int
    every_ms: int | None = None
    statement: Statement = READ
    calls_each: int = 1
    parents: dict[int, int] = field(default_factory=dict)
    statements = (READ, WRITE)

    @property
    def scheduled(self):
        return self.every_ms is not None

    @property
    def ordered(self):
        return bool(self.parents)

    def feed(self, process):
        return self

    def timetable(self):
        return ((n * self.every_ms * 1000, self.statement.operation) for n in range(self.count))

    def take(self, ticket, client):
        def script():
            for _ in range(self.calls_each):
                yield self.statement, (ticket,)

        if ticket >= self.count:
            return None
        due_us = ticket * self.every_ms * 1000 if self.scheduled else None
        after, awaited = self.parents.get(ticket, -1), ticket in self.parents.values()
        return Task(script(), due_us, after, awaited, essential=awaited, stamp=ticket)


class Sample(NamedTuple):
    """In milliseconds since the phase began."""

    sent: float
    due: float
    ended: float
    ticket: int


class Phase:
    def __init__(self, coordinator, tasks, seconds, limit):
        intervals = []
        self.tally = Tally(
            ["READ", "WRITE"], scheduled=tasks.scheduled, on_interval=intervals.append
        )
        self.outcome = coordinator.run(seconds, self.tally, limit)
        self.totals = self.tally.operations[tasks.statement.operation]
        self.failures = [failure for second in intervals for failure in second.failures]
        self.samples = sorted(
            Sample(self.ms(sent), self.ms(due), self.ms(sent + 1000 * service), int(ticket))
            for s in intervals
            for sent, due, service, ticket in zip(
                s.sent_ns, s.due_ns, s.service_us, s.stamp, strict=True
            )
        )

    def ms(self, time_ns):
        return int(time_ns - self.tally.start_ns) / 1e6


@pytest.fixture
def run(db, clock):
    def run(tasks, seconds, *, ms, clients=1, sql="", limit=None, warmup_s=0, **options):
        """A call takes `ms(ticket)`, and runs `sql`. Returns the measured phase."""
        db.sql(
            "CREATE SEQUENCE tries; CREATE FUNCTION work(ticket int) RETURNS void LANGUAGE plpgsql"
            f" AS $$ BEGIN {sql} END $$"
        )
        clock.seconds = lambda _, arguments: ms(*arguments) / 1000
        chosen = RunOptions(clients=clients, processes=1, **options)
        target = Target(db.dsn, "serializable", chosen.timeout_s)
        with Coordinator(tasks, target, chosen) as coordinator:
            if warmup_s:
                Phase(coordinator, tasks, warmup_s, None)
            return Phase(coordinator, tasks, seconds, limit)

    return run


def test_each_task_starts_when_it_is_due_and_none_at_the_windows_end(run):
    phase = run(Tasks(1000, every_ms=250), 10, ms=lambda _: 600, clients=3)
    assert phase.samples == [(250 * n, 250 * n, 250 * n + 600, n) for n in range(40)]
    assert (phase.totals.late, phase.totals.unstarted, phase.outcome.exhausted) == (0, 0, False)


def test_without_a_schedule_a_client_starts_a_task_as_soon_as_it_is_free(run):
    phase = run(Tasks(1000), 1, ms=lambda _: 100, clients=2)
    assert [sample.sent for sample in phase.samples] == sorted(2 * list(range(0, 1000, 100)))
    assert (phase.tally.window.throughput_ops_s, phase.tally.window.mean_in_flight) == (20, 2)


def test_a_further_call_is_due_when_the_one_before_ends_even_after_the_window(run):
    phase = run(Tasks(9, every_ms=900, calls_each=3), 1, ms=lambda _: 100)
    times = [0, 100, 200, 900, 1000, 1100]
    assert [sample[:3] for sample in phase.samples] == [(t, t, t + 100) for t in times]


def test_a_stall_is_in_the_response_time_of_every_task_that_it_held_up(run):
    phase = run(Tasks(60, every_ms=100), 6, ms=lambda ticket: 2000 if ticket == 10 else 20)
    # From 3 s on, the client gains 80 ms on the schedule with each task.
    delays = [0] * 11 + list(range(1900, 0, -80)) + [0] * 25
    assert [sample.sent - sample.due for sample in phase.samples] == delays
    assert phase.totals.late == sum(delay >= 1000 for delay in delays) == 12
    assert phase.totals.service.stats().p90 == pytest.approx(20_000, rel=0.001)
    assert phase.totals.response.stats().p90 == pytest.approx(1_520_000, rel=0.001)


def test_a_slow_call_holds_up_only_its_own_client(run):
    phase = run(Tasks(30, every_ms=100), 3, ms=lambda n: 2000 if n == 5 else 20, clients=2)
    assert [sample.sent for sample in phase.samples] == list(range(0, 3000, 100))


@pytest.mark.parametrize(("limit", "unstarted"), [(None, 401 - 50), (200, 200 - 50)])
def test_overload_ends_on_time_and_counts_what_was_late_without_starting(run, limit, unstarted):
    """Tasks 0 to 400 are due a second or more before the end, and 50 of them start."""
    phase = run(Tasks(10_000, every_ms=10), 5, ms=lambda _: 100, limit=limit)
    assert (phase.outcome.duration_s, phase.outcome.overrun_s) == (5, 0)
    assert (len(phase.samples), phase.totals.unstarted) == (50, unstarted)
    assert phase.totals.late == sum(90 * ticket >= 1000 for ticket in range(50))


def test_a_warm_up_leaves_no_backlog(run):
    phase = run(Tasks(99, every_ms=100), 1, ms=lambda n: 5000 if n == 3 else 20, warmup_s=2)
    assert phase.samples == [(100 * n, 100 * n, 100 * n + 20, 4 + n) for n in range(10)]


def test_a_slow_last_call_keeps_its_latency_and_does_not_stretch_the_window(run):
    phase = run(Tasks(999, every_ms=100), 8, ms=lambda n: 6000 if n == 74 else 20, clients=2)
    assert (phase.outcome.duration_s, phase.outcome.overrun_s) == (8, 5.4)
    assert phase.samples[74] == (7400, 7400, 13_400, 74)
    assert phase.tally.window.throughput_ops_s == pytest.approx((79 + 0.6 / 6) / 8)
    assert (phase.totals.late, phase.totals.unstarted) == (0, 0)


@pytest.mark.parametrize(
    ("slow_ms", "seconds", "window_s"), [(6000, 60, 1.9), (6000, 5, 1.9), (900, 60, 2.4)]
)
def test_when_the_tasks_run_out_a_slow_ending_is_left_out_of_the_window(
    run, slow_ms, seconds, window_s
):
    tasks = Tasks(999, every_ms=100)
    phase = run(tasks, seconds, ms=lambda n: slow_ms if n == 15 else 20, clients=2, limit=20)
    assert (len(phase.samples), phase.outcome.duration_s) == (20, window_s)
    assert phase.outcome.overrun_s == pytest.approx(1.5 + slow_ms / 1000 - window_s)


def test_calls_that_outlast_the_window_count_by_their_share_of_it(run):
    phase = run(Tasks(99), 1, ms=lambda _: 4000, clients=2)
    assert (len(phase.samples), phase.outcome.duration_s, phase.outcome.overrun_s) == (2, 1, 3)
    assert (phase.tally.window.throughput_ops_s, phase.tally.window.mean_in_flight) == (0.5, 2)


def test_retries_are_within_the_latency_and_their_pauses_double_up_to_a_ceiling(run, clock):
    sent_ms = []

    def ms(_):
        sent_ms.append(clock.elapsed_s * 1000)
        return 10

    conflict = "IF nextval('tries') <= 50 THEN RAISE serialization_failure; END IF;"
    phase = run(Tasks(1, statement=WRITE), 1, ms=ms, sql=conflict)
    pauses = [later - earlier - 10 for earlier, later in pairwise(sent_ms)]
    assert all(-1e-6 < pause < min(100, 0.5 * 2**n) for n, pause in enumerate(pauses))
    assert max(pauses) > 50  # That all 42 at the ceiling are shorter has a chance of 2**-42.
    assert phase.totals.retries == {"40001": 50}
    assert phase.samples == [(0, 0, pytest.approx(sent_ms[-1] + 10, abs=0.001), 0)]


@pytest.mark.parametrize(
    ("error", "options", "code", "retries"),
    [
        ("deadlock_detected", {"max_tries": 3}, "40P01", 2),
        ("serialization_failure", {"timeout_s": 30}, "40001", 3),
        ("division_by_zero", {}, "22012", 0),
    ],
)
def test_tries_end_at_their_limit_at_the_timeout_or_with_an_error_that_is_no_conflict(
    run, error, options, code, retries
):
    sql = f"IF ticket = 0 THEN RAISE {error}; END IF;"
    phase = run(Tasks(2), 60, ms=lambda _: 7600, sql=sql, **options)
    assert (phase.totals.failures, phase.totals.retries.total()) == ({code: 1}, retries)
    assert [sample.ticket for sample in phase.samples] == [1]


def test_a_silent_call_fails_a_second_after_its_timeout_and_its_client_goes_on(run):
    phase = run(Tasks(3), 60, ms=lambda ticket: 10**9 if ticket == 1 else 100, timeout_s=30)
    [failure] = phase.failures
    assert (failure.code, failure.message) == ("57014", "no answer within the timeout")
    failed_ms = phase.ms(failure.ended_ns)
    assert 31_100 < failed_ms <= 31_200  # The loop looks ten times a second.
    assert [(sample.ticket, sample.sent) for sample in phase.samples] == [(0, 0), (2, failed_ms)]


def test_a_task_waits_for_its_parent_and_the_wait_is_in_its_response_time(run):
    tasks = Tasks(4, every_ms=10, statement=WRITE, parents={2: 0})
    phase = run(tasks, 1, ms=lambda ticket: 300 if ticket < 2 else 5, clients=4)
    assert [sample.ticket for sample in phase.samples] == [0, 1, 3, 2]
    assert phase.samples[2].sent == 30
    assert phase.samples[3][:2] == (pytest.approx(300.05, abs=0.051), 20)


def test_a_task_whose_parent_failed_never_starts(run):
    tasks = Tasks(3, statement=WRITE, parents={2: 1})
    sql = "IF ticket = 1 THEN RAISE division_by_zero; END IF;"
    phase = run(tasks, 60, ms=lambda ticket: 10 + 100 * ticket, clients=3, sql=sql)
    assert "WRITE failed (22012)" in phase.outcome.error
    assert ([sample.ticket for sample in phase.samples], phase.outcome.abandoned) == ([0], 0)
