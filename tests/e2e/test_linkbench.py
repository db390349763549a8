"""`rowhop linkbench load`, `run` and `reset`."""

import json
import math
import os
import re
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks import linkbench_fingerprints as fingerprints
from rowhop.suites.linkbench.settings import profiles
from rowhop_loader.linkbench import rows
from rowhop_loader.linkbench.graph import GraphSpec, ListLengths
from tests.support.database import wait_until
from tests.support.runs import assert_adds_up, finish

STALL = (
    "CREATE FUNCTION stall() RETURNS event_trigger LANGUAGE plpgsql"
    " AS 'BEGIN PERFORM pg_sleep(600); END';"
    " CREATE EVENT TRIGGER stall ON ddl_command_end WHEN TAG IN ('CREATE INDEX')"
    " EXECUTE FUNCTION stall()"
)


@pytest.fixture
def graph(db):
    db.load_linkbench()
    return db


def run(db, *arguments, status=0):
    record = db.json("linkbench", "run", *arguments, status=status)
    assert_adds_up(record)
    return record


def contents(db):
    query = "SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM linkbench.{}table AS t"
    return [db.value(query.format(table)) for table in ("link", "count", "node")]


def added_nodes(db):
    return db.value("SELECT count(*) FROM linkbench.nodetable WHERE id > 1000")


def test_a_load_reports_its_profile_its_batches_and_its_rate(db):
    printed = db.rowhop("linkbench", "load", "--nodes", 3000, "--max-degree", 50).stdout
    assert printed.startswith("Profile paper: 3,000 nodes, degrees capped at 50; partitioned")
    assert re.findall(r"^(LOAD_\w+) count = \d+  p25 = \[", printed, re.MULTILINE) == [
        *["LOAD_NODE_BULK", "LOAD_LINKS_BULK", "LOAD_COUNTS_BULK"]
    ]
    assert "links/s" in printed
    assert (
        db.value(
            "SELECT max(n) FROM (SELECT count(*) AS n FROM linkbench.linktable GROUP BY id1) AS t"
        )
        == 50
    )
    assert (
        db.value("SELECT count(*) FROM pg_partition_tree('linkbench.nodetable') WHERE isleaf") == 16
    )
    assert "--replace" in db.rowhop("linkbench", "load", "--nodes", 5, status=2).stderr
    options = [
        "--nodes",
        5,
        "--max-degree",
        4,
        "--profile",
        "current",
        "--partitions",
        3,
        "--replace",
    ]
    loaded = db.json("linkbench", "load", *options)
    assert (loaded["rows"]["nodes"], loaded["rows"]["counts"], loaded["profile"]) == (
        5,
        10,
        "current",
    )
    assert (
        db.value("SELECT count(*) FROM pg_partition_tree('linkbench.linktable') WHERE isleaf") == 3
    )


def test_a_seed_gives_one_graph_with_any_loaders_or_layout(db):
    size = {"nodes": 20_000, "max_degree": 90_000}
    db.load_linkbench(graph=size, jobs=1, layout="plain")
    first = contents(db)
    db.load_linkbench(graph=size, jobs=12, replace=True)
    assert contents(db) == first
    copies = "SELECT count(DISTINCT xmin::text) FROM linkbench.linktable GROUP BY id1"
    assert max(db.sql(copies)) > (1,)  # The biggest node was split over loaders.
    db.load_linkbench(graph=size | {"seed": 2}, replace=True)
    assert contents(db)[0] != first[0]


def test_the_rows_of_a_seed_never_change(db):
    """A reset of a database that an earlier release loaded depends on this."""
    db.load_linkbench(graph={"nodes": 17_000, "max_degree": 70_000})
    assert contents(db) == [
        "410239628c1ebfd34acbf58ae0b84ea5",
        "8bfe9b9870cf1d285fcfadcd9d920302",
        "3b6d3c71780975e9723de30b126a2066",
    ]


@pytest.mark.parametrize("nodes", [1, 63, 64, 65, 128])
def test_counts_are_exact_at_the_edges_of_batches_with_more_loaders_than_batches(
    db, monkeypatch, nodes
):
    monkeypatch.setattr(rows, "LISTS_PER_BLOCK", 128)
    monkeypatch.setattr(rows, "LINKS_PER_BATCH", 64)
    loaded = db.load_linkbench(
        graph={"nodes": nodes, "max_degree": 256}, jobs=12, layout="plain"
    ).manifest
    lengths = ListLengths(GraphSpec.from_json(loaded.recipe)).of_all_types(np.arange(1, nodes + 1))
    stored = db.sql(
        "SELECT count(*), min(id2) = id1 AND max(id2) = id1 + count(*) - 1 AND c.count = count(*)"
        " AND c.time = max(l.time) AND c.version = 0"
        " FROM linkbench.linktable AS l FULL JOIN linkbench.counttable AS c"
        " ON (c.id, c.link_type) = (l.id1, l.link_type)"
        " GROUP BY id1, l.link_type, c.count, c.time, c.version ORDER BY id1, l.link_type"
    )
    assert stored == [(length, True) for length in lengths.ravel().tolist() if length]
    assert loaded.rows == {"nodes": nodes, "links": lengths.sum(), "counts": len(stored)}
    assert db.sql("SELECT min(id), max(id), count(*) FROM linkbench.nodetable") == [
        (1, nodes, nodes)
    ]
    assert db.value("SELECT linkbench.add_node('', 0)") == nodes + 1


def test_random_id2s_are_distinct_and_in_range(db):
    db.load_linkbench(graph={"random_id2_max": 150})
    assert db.sql("SELECT min(id2), max(id2) FROM linkbench.linktable") == [(0, 149)]


def test_a_list_lies_on_adjacent_pages(db):
    db.load_linkbench(graph={"nodes": 5000, "max_degree": 4000})
    spread = db.value(
        "SELECT max(pages / (1 + links / 70.0)) FROM (SELECT count(*) AS links,"
        " count(DISTINCT (ctid::text::point)[0]) AS pages FROM linkbench.linktable"
        " GROUP BY id1, link_type HAVING count(*) > 500) AS long_lists"
    )
    assert spread < 1.5


def test_a_killed_load_loses_nothing(graph):
    before = contents(graph)
    graph.sql(STALL)
    with graph.spawn("linkbench", "load", "--nodes", 9, "--max-degree", 9, "--replace") as process:
        wait_until(lambda: graph.sessions("wait_event = 'PgSleep'"))
        process.kill()
    wait_until(lambda: not graph.sessions())
    assert contents(graph) == before


@pytest.mark.parametrize("layout", ["partitioned", "plain"])
def test_a_reset_restores_the_load_and_keeps_the_users_objects(db, layout, clock):
    clock.seconds = lambda *_: 0.01
    db.load_linkbench(layout=layout)
    db.sql(
        "CREATE INDEX mine ON linkbench.linktable (id2); CREATE VIEW v AS TABLE linkbench.nodetable"
    )
    indexes = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'linkbench' ORDER BY 1"
    before = contents(db), db.sql(indexes)
    first = clock.run(db, "linkbench", requests=800, clients=1)
    again = clock.run(db, "linkbench", requests=800, clients=1)
    assert (again["linkbench"]["runs_before"], again["linkbench"]["requests_before"]) == (1, 800)
    assert any("not fresh" in warning for warning in again["warnings"])
    assert contents(db) != before[0]
    db.rowhop("linkbench", "reset")
    assert (contents(db), db.sql(indexes)) == before

    def counts(record):
        return {name: (own["count"], own["rows"]) for name, own in record["operations"].items()}

    fresh = clock.run(db, "linkbench", requests=800, clients=1)
    assert counts(fresh) == counts(first) != counts(again)
    assert fresh["warnings"] == first["warnings"]
    assert counts(run(db, "--requests", 800, "-c", 1, "--reset")) == counts(first)


def test_a_run_finishes_an_interrupted_reset(graph):
    graph.sql(STALL)
    with graph.spawn("linkbench", "reset") as process:
        wait_until(lambda: graph.sessions("wait_event = 'PgSleep'"))
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 130
    graph.sql("DROP EVENT TRIGGER stall")
    assert "A reset was interrupted" in graph.rowhop("linkbench", "run", "--requests", 50).stderr


@pytest.mark.parametrize(("requests", "warmup"), [(2000, 0), (3, 0.3), (501, 0.3)])
def test_the_request_limit_is_an_exact_total(graph, requests, warmup):
    record = run(graph, "--requests", requests, "-c", 7, "--warmup", warmup)
    assert (record["attempted"], record["failed"], record["ended_early"]) == (requests, 0, False)
    assert (record["workload"], record["profile"], record["isolation"]) == (
        "linkbench",
        "paper",
        "serializable",
    )
    assert len(record["operations"]) == 10
    assert (added_nodes(graph) == record["operations"]["ADD_NODE"]["count"]) == (not warmup)
    assert any("quick graph" in warning for warning in record["warnings"])


def test_a_rate_is_a_total_and_gives_response_times(graph, clock):
    clock.seconds = lambda *_: 0.04
    record = clock.run(graph, "linkbench", rate=300, duration=3, clients=16)
    assert record["succeeded"] == pytest.approx(900, rel=0.1)
    lists = record["operations"]["GET_LINKS_LIST"]
    assert lists["response_us"]["mean"] > lists["service_us"]["mean"]
    assert (record["offered_ops_s"], record["unstarted"]) == (300, 0)


def test_requests_beyond_the_limit_are_not_counted_as_late(graph, clock):
    clock.seconds = lambda *_: 0.05
    record = clock.run(graph, "linkbench", rate=5000, requests=80, clients=1)
    assert (record["attempted"], record["unstarted"], record["late"]) == (80, 0, 59)
    record = clock.run(graph, "linkbench", rate=5000, requests=500, clients=1, duration=2, warmup=0)
    assert (record["attempted"], record["unstarted"]) == (40, 460)


@pytest.mark.parametrize("level", ["serializable", "repeatable-read", "read-committed"])
def test_many_clients_on_few_nodes_fail_nothing_and_keep_the_counts(db, level):
    db.load_linkbench(graph={"nodes": 20})
    record = run(db, "-c", 32, "--requests", 2500, "--isolation", level)
    assert record["failed"] == 0
    assert (record["retries"] > 0) == (level != "read-committed")
    assert db.json("check", "consistency")["passed"]


def test_failures_are_counted_up_to_the_limit_and_then_abort(graph):
    graph.prepend("linkbench.count_link", "RAISE division_by_zero;")
    record = run(graph, "--requests", 400, "-c", 1)
    assert (record["status"], record["attempted"]) == ("complete", 400)
    assert record["failed"] == record["operations"]["COUNT_LINK"]["failed"] > 3
    assert any(warning.startswith("Failed operations") for warning in record["warnings"])
    record = run(graph, "--requests", 400, "-c", 1, "--max-failures", 3, status=1)
    assert (record["status"], record["failed"]) == ("failed", 4)


def test_a_write_on_a_killed_backend_fails_once_and_the_client_carries_on(graph):
    graph.sql("CREATE TABLE hold AS SELECT")
    graph.prepend("linkbench.add_node", "PERFORM pg_sleep(600) FROM public.hold;")
    with graph.spawn("linkbench", "run", "--json", "-c", 1, "--requests", 600) as process:
        [backend] = wait_until(lambda: graph.sessions("wait_event = 'PgSleep'"))
        graph.sql("DELETE FROM hold")
        graph.sql("SELECT pg_terminate_backend(%s)", backend)
        record = finish(process, 0)
    assert (record["failures_by_sqlstate"], record["retries"]) == ({"08006": 1}, 0)
    assert record["operations"]["ADD_NODE"]["count"] == added_nodes(graph) > 0


def test_a_run_that_does_not_fit_the_data_is_refused(db):
    def refusal(*arguments):
        return db.rowhop("linkbench", "run", "--requests", 9, *arguments, status=2).stderr

    assert "rowhop linkbench load" in refusal()
    db.load_linkbench(graph={"nodes": 2000})
    assert "is 5000 for this run but 2000 in the loaded graph" in refusal("--nodes", 5000)
    assert "is current for this run but paper" in refusal("--profile", "current")
    db.sql("SELECT linkbench.delete_node(5)")
    assert "Another client has written to nodetable" in refusal()
    run(db, "--requests", 9, "--reset")
    db.sql("TRUNCATE linkbench.linktable")
    assert "Another client has written to linktable" in refusal()


@pytest.mark.parametrize(
    "preset",
    sorted(Path(__file__).parents[2].glob("configs/workloads/linkbench-*.toml")),
    ids=lambda p: p.stem,
)
def test_each_shipped_preset_runs(graph, preset):
    assert run(graph, "--config", preset.stem, "-T", 0.5, "--warmup", 0, "-c", 2)["succeeded"] > 0


@pytest.mark.parametrize("profile", ["paper", "current"])
def test_a_smaller_workload_has_the_java_tools_fingerprints(db, linkbench_reference, profile):
    nodes, requests = 100_000, 80_000
    size = {"nodes": nodes, "max_degree": 30_000}
    db.load_linkbench(profile, size, layout="plain")
    found = fingerprints.measure(
        db.dsn, replace(profiles.graph(profile), **size), profile, requests
    )
    reference = json.loads((linkbench_reference / "reference-stats.json").read_text())
    reference = reference["profiles"][fingerprints.REFERENCE_NAMES[profile]]
    # The figures that do not depend on the size, with the wider spread of fewer samples.
    free = r"payload|operation_mix|request_link|multiget_ids|graph\.share|share_node"
    free += r"|share_link_row_exists\."
    # By the paper's rules an added link often repeats an earlier one, so that share grows with
    # the run: from 0.22 at this size to 0.25. The full-size benchmark checks it.
    free += "(?!ADD_LINK)" * (profile == "paper")
    wider = math.sqrt(10**6 / requests)

    def outside(figures):
        compared = [c for c in fingerprints.compare(figures, reference) if re.match(free, c.name)]
        assert len(compared) > 70
        return [c for c in compared if not c._replace(tolerance=c.tolerance * wider).agrees]

    assert outside(found) == []
    found["operation_mix"]["GET_NODE"] += 0.02
    assert [c.name for c in outside(found)] == ["operation_mix.GET_NODE"]
