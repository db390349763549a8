"""What one slow call, one slow connection or a change in mid-run does to a run's figures."""

import json
import os
import signal
from contextlib import suppress
from pathlib import Path
from threading import Barrier, BrokenBarrierError, Event

import pytest

from tests.support.database import wait_until
from tests.support.link import link_to
from tests.support.runs import finish

RUN = ["linkbench", "run", "--warmup", 0, "--isolation", "read-committed"]
CANCEL_REQUEST = (80877102).to_bytes(4)


@pytest.fixture
def links(db):
    db.load_linkbench()
    db.sql("CREATE SEQUENCE calls")
    return db


def added_nodes(db):
    return db.value("SELECT last_value FROM linkbench.nodetable_id_seq")


def sleep_once(db, seconds):
    db.prepend(
        "linkbench.add_node", f"PERFORM pg_sleep({seconds}) WHERE nextval('public.calls') = 1;"
    )


@pytest.mark.parametrize("limit", [{"duration": 4}, {"requests": 400, "duration": 5}])
def test_a_slow_last_call_keeps_its_latency_and_stays_out_of_the_throughput(links, clock, limit):
    slow = iter([6])
    clock.seconds = lambda *_: next(slow, 0.001) if clock.elapsed_s > 3.2 else 0.001
    record = clock.run(links, "linkbench", rate=100, warmup=0, **limit)
    assert record["service_us"]["max"] == pytest.approx(6e6, rel=0.001)
    assert record["duration_s"] + record["overrun_s"] == pytest.approx(9.2, abs=0.05)
    assert record["duration_s"] == pytest.approx(4, abs=0.4 if "requests" in limit else 0)
    assert record["throughput_ops_s"] * record["duration_s"] == pytest.approx(
        record["succeeded"], abs=2
    )
    assert any("after the measuring window" in warning for warning in record["warnings"])
    assert (record["fell_behind"], record["unstarted"], record["late"]) == (False, 0, 0)


def test_calls_that_outlast_the_window_count_by_their_share_of_it(network):
    network.prepend("ic13_shortest_path", "PERFORM pg_sleep(3);")
    record = network.json("snb", "run", "--only", "IC13", "-c", 2, "-T", 1, "--warmup", 0)
    service_s = record["service_us"]["mean"] / 1e6
    assert (record["succeeded"], record["duration_s"]) == (2, 1)
    assert record["throughput_ops_s"] == pytest.approx(
        record["mean_in_flight"] / service_s, rel=0.1
    )
    assert 0 < record["mean_in_flight"] <= 2


def test_a_run_that_falls_behind_has_one_verdict(links):
    links.prepend("linkbench.get_links_list", "PERFORM pg_sleep(0.05);")
    done = links.rowhop(*RUN, "-R", 5000, "-T", 0.5, "--out", "run")
    assert "MISSES" in done.stdout
    assert "meets" not in done.stdout
    record = json.loads((links.folder / "run" / "run.json").read_text())
    assert (record["fell_behind"], record["on_time_rule_met"]) == (True, False)


def test_a_collapse_in_mid_run_is_named(links):
    links.sql("CREATE TABLE starts (at timestamptz)")
    links.prepend(
        "linkbench.add_node",
        "INSERT INTO public.starts VALUES (now());"
        " PERFORM pg_sleep(3) FROM public.starts HAVING now() > min(at) + '3 s';",
    )
    record = links.json(*RUN, "-R", 200, "-T", 6, "-c", 1)
    assert record["steady"] is False
    assert any("not steady" in warning for warning in record["warnings"])


def test_the_warning_of_a_collapse_says_when_and_by_how_much(links, clock):
    clock.seconds = lambda *_: 0.02 if clock.elapsed_s < 6 else 0.2
    record = clock.run(links, "linkbench", duration=12, warmup=0, clients=1)
    assert record["steady"] is False
    assert any("it fell from 50 to 5 ops/s (-90%) after 6 s" in w for w in record["warnings"])


def test_earlier_requests_are_those_of_earlier_runs(links):
    first, second = (links.json(*RUN[:2], "--requests", 50, "--warmup", 0.5) for _ in range(2))
    assert first["linkbench"]["requests_before"] == 0
    assert second["linkbench"]["requests_before"] > 50


def test_the_report_gives_the_calls_in_flight_the_version_and_no_stand_in(links):
    done = links.rowhop(*RUN, "-R", 100, "--requests", 50, "-c", 8, "--report", "--out", "run")
    record = json.loads((links.folder / "run" / "run.json").read_text())
    assert record["options"]["duration_s"] is None
    total_s = record["service_us"]["mean"] * record["succeeded"] / 1e6
    in_flight = total_s / (record["duration_s"] + record["overrun_s"])
    assert record["mean_in_flight"] == pytest.approx(in_flight, rel=0.02) or record["overrun_s"]
    assert "on average, of 8 at most" in done.stdout
    assert f"PostgreSQL {record['server']['version']}" in done.stdout
    page = Path(links.folder, "run", "report.html").read_text()
    for name in (
        "Service p99 of all operations",
        "Response p99 of all",
        "Service time in LinkBench",
    ):
        assert name in page
    assert not any(f">{stand_in}<" in page for stand_in in ("1e+07", "10000000"))


def test_clients_connect_and_cancel_side_by_side(links):
    links.prepend("linkbench.get_links_list", "PERFORM pg_sleep(600);")
    meetings = {b"transaction_read_only', $": Barrier(6), CANCEL_REQUEST: Barrier(6)}
    met = set()

    def meet(data, _):
        for sign, barrier in meetings.items():
            if sign in data and sign not in met:
                with suppress(BrokenBarrierError):
                    barrier.wait(20)
                    met.add(sign)

    with link_to(links, meet) as dsn:
        with links.spawn(*RUN, "--json", "-c", 6, "-j", 1, "--dsn", dsn) as process:
            wait_until(lambda: len(links.sessions("wait_event = 'PgSleep'")) == 6)
            os.killpg(process.pid, signal.SIGINT)
            record = finish(process, 130)
        assert met == set(meetings)
    assert (record["abandoned"], record["mean_in_flight"] > 0) == (6, True)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGSTOP], ids=["lost", "silent"])
def test_the_others_go_on_while_a_client_reconnects(links, how):
    sleep_once(links, 600)
    closed, knocked, opened = Event(), Event(), Event()

    def door(data, first):
        if first and closed.is_set() and CANCEL_REQUEST not in data:
            knocked.set()
            opened.wait(100)

    options = ["--json", "-T", 600, "-j", 1, "--timeout", 4]
    with link_to(links, door) as dsn, links.spawn(*RUN, *options, "--dsn", dsn) as process:
        [backend] = wait_until(lambda: links.sessions("wait_event = 'PgSleep'"))
        closed.set()
        os.kill(backend, how)
        try:
            assert knocked.wait(60)
            before = added_nodes(links)
            wait_until(lambda: added_nodes(links) > before + 20, 30)
        finally:
            opened.set()
            with suppress(ProcessLookupError):
                os.kill(backend, signal.SIGCONT)
            os.killpg(process.pid, signal.SIGINT)
        record = finish(process, 130)
    assert record["operations"]["ADD_NODE"]["failed"] >= 1
