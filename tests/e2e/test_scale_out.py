"""Clients on a Dask cluster, reads on standbys, and LinkBench on Citus."""

import csv
import re
import shutil
import signal
import time
from contextlib import ExitStack

import pytest
from psycopg.conninfo import conninfo_to_dict

from rowhop_core.errors import ServerError
from tests.support.database import wait_until
from tests.support.runs import assert_adds_up, finish
from tests.support.servers import dask_cluster, has_citus, plain_server


def counts(record):
    assert_adds_up(record)
    return {name: own["count"] for name, own in record["operations"].items()}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask")) as started:
        yield started


def test_two_hosts_load_the_same_graph_and_run_the_same_requests(db, cluster):
    spread, load = (
        ["--scheduler", cluster[0]],
        ["linkbench", "load", "--nodes", 1000, "--max-degree", 200],
    )
    records = []
    for more in ([], spread):
        db.rowhop(*load, "--replace", *more)
        records.append(db.json("linkbench", "run", "--requests", 2001, *more))
    local, remote = records
    assert remote["data"]["fingerprint"] == local["data"]["fingerprint"]
    assert (counts(remote), remote["succeeded"]) == (counts(local), 2001)
    assert len(remote["hosts"]) == 2
    assert all(
        abs(host["clock_offset_ms"]) <= host["uncertainty_ms"] + 0.1 for host in remote["hosts"]
    )


def test_snb_keeps_its_mix_and_its_dependencies_on_two_hosts(network, cluster):
    network.prepend("ins6_add_post", "PERFORM pg_sleep(0.002);")
    local, remote = (
        counts(network.json("snb", "run", "--operations", 1200, "--warmup-operations", 200, *more))
        for more in ([], ["--scheduler", cluster[0]])
    )
    # A walk ends early if its process has seen no id yet.
    assert {n: c for n, c in remote.items() if n[:2] != "IS"} == {
        n: c for n, c in local.items() if n[:2] != "IS"
    }
    assert sum(remote.values()) == pytest.approx(sum(local.values()), rel=0.025)


def test_a_lost_host_fails_the_run_and_keeps_what_was_measured(db, cluster):
    db.load_linkbench()
    options = ["--scheduler", cluster[0], "--rate", 400, "--warmup", 0, "-T", 600, "--out", "o"]
    with db.spawn("linkbench", "run", "--json", *options) as process:
        course = db.folder / "o" / "timeline.csv"
        wait_until(lambda: course.exists() and "measure" in course.read_text())
        seen = int(next(csv.DictReader(course.read_text().splitlines()))["succeeded"])
        cluster[1][0].kill()
        record = finish(process, 1)
    assert "was lost" in record["error"]
    assert record["succeeded"] >= seen > 0
    wait_until(lambda: not db.sessions())


def test_reads_go_to_a_standby_and_a_miss_through_lag_is_counted(tmp_path, network_files):
    with (
        plain_server(tmp_path, "max_connections=20") as primary,
        plain_server(tmp_path, copy_of=primary) as standby,
    ):
        primary.load(network_files)
        primary.prepend(
            "is3_friends",
            "ASSERT pg_is_in_recovery() "
            " AND current_setting('transaction_isolation') = 'repeatable read';",
        )
        # IS1 then needs a row that is written only after the standby has paused.
        primary.sql("CREATE TABLE wanted AS SELECT 0::bigint AS id WHERE false")
        primary.prepend(
            "is1_profile",
            "IF pg_is_in_recovery() THEN IF pg_is_wal_replay_paused() AND NOT EXISTS"
            " (SELECT FROM public.wanted) THEN RETURN; END IF; END IF;",
        )
        options = ["snb", "run", "--json", "--rate", 500, "--warmup", 0, "--read-dsn"]
        with primary.spawn(*options, f"{standby.dsn} password=s3cret") as process:
            wait_until(lambda: primary.value("SELECT count(*) FROM snb.added_message"))
            standby.sql("SELECT pg_wal_replay_pause()")
            wait_until(lambda: standby.value("SELECT pg_get_wal_replay_pause_state()") == "paused")
            primary.sql("INSERT INTO wanted VALUES (1)")
            wait_until(lambda: primary.sessions("state = 'idle' AND query ~ 'is1_profile'"))
            time.sleep(1)  # The lag grows meanwhile.
            process.send_signal(signal.SIGINT)
            record = finish(process, 130)
        assert (record["isolation"], record["read_isolation"]) == (
            "serializable",
            "repeatable-read",
        )
        assert record["lag_misses"] == record["operations"]["IS1"]["lag_misses"] > 0
        [lag] = record["standbys"]
        assert lag["lag_s"]["max"] > 0.5 and lag["lag_bytes"]["max"] > 0  # noqa: PT018
        assert "s3cret" not in str(record)
        assert "is not a standby" in primary.rowhop(*options, primary.dsn, status=2).stderr
        standby.sql("SELECT pg_wal_replay_resume()")
        with ExitStack() as stack:
            for _ in range(8):
                stack.enter_context(standby.connect())
            refusal = primary.rowhop(*options, standby.dsn, "-c", 12, status=2).stderr
        assert re.search(r"--read-dsn 1 .*needs 12 connections.* is 20,", refusal)


def test_citus_is_refused_for_snb_and_where_it_is_absent(db, network_files):
    assert (
        "recursive queries"
        in db.rowhop("snb", "load", network_files, "--layout", "citus", status=2).stderr
    )
    with pytest.raises(ServerError, match="lacks the extension"):
        db.load_linkbench(layout="citus")


@pytest.mark.skipif(not has_citus(), reason="Citus is not installed for this PostgreSQL")
def test_linkbench_runs_serializable_on_citus_with_two_workers(tmp_path):
    with ExitStack() as stack:
        settings = ["shared_preload_libraries='citus'", "max_pred_locks_per_transaction=512"]
        db, *workers = (stack.enter_context(plain_server(tmp_path, *settings)) for _ in range(3))
        for node in (db, *workers):
            node.sql("CREATE EXTENSION citus")
        for function, node in [
            ("citus_set_coordinator_host", db),
            *(("citus_add_node", w) for w in workers),
        ]:
            place = conninfo_to_dict(node.dsn)
            db.sql(f"SELECT {function}(%s, %s)", place["host"], int(place["port"]))
        load = [
            "linkbench",
            "load",
            "--nodes",
            30,
            "--max-degree",
            20,
            "--layout",
            "citus",
            "--partitions",
            4,
        ]
        db.rowhop(*load)
        db.rowhop(*load, "--replace")
        record = db.json("linkbench", "run", "-c", 12, "--requests", 2000)
        assert (record["failed"], record["retries"] > 0, min(counts(record).values()) > 0) == (
            0,
            True,
            True,
        )
        assert any("within each shard" in warning for warning in record["warnings"])
        assert db.json("check", "consistency")["passed"]
        db.sql("UPDATE linkbench.counttable SET count = count + 1 WHERE id = 3")
        db.rowhop("check", "consistency", status=1)
        db.rowhop("linkbench", "reset")

        # A conflict at a worker's commit reaches the client under another code.
        for worker in workers:
            worker.sql(
                "SET citus.enable_ddl_propagation = off; SET citus.override_table_visibility = off;"
                " CREATE SEQUENCE tries;"
                " CREATE FUNCTION conflict() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
                "  IF nextval('public.tries') % 2 = 1 THEN RAISE serialization_failure; END IF;"
                "  RETURN NULL; END $$;"
                " DO $$ DECLARE shard text; BEGIN FOR shard IN"
                "  SELECT name FROM pg_dist_shard, concat('linkbench.nodetable_', shardid) AS name"
                "  WHERE to_regclass(name) IS NOT NULL"
                "  LOOP EXECUTE format('CREATE CONSTRAINT TRIGGER c AFTER INSERT ON %s'"
                "   || ' INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION conflict()', shard);"
                "  END LOOP; END $$"
            )
        added = db.json("linkbench", "run", "-c", 1, "--requests", 400)["operations"]["ADD_NODE"]
        assert (added["failed"], added["retries"] >= added["count"]) == (0, True)
        assert (
            added["count"] == db.value("SELECT count(*) FROM linkbench.nodetable WHERE id > 30") > 0
        )

        db.load_linkbench(graph={"nodes": 1100}, layout="citus", partitions=4, replace=True)
        workers[1].sql("ALTER SYSTEM SET fsync = off")
        workers[1].sql("SELECT pg_reload_conf()")
        assert "Durability is off" in db.rowhop("linkbench", "run", "--requests", 50).stdout
        assert db.json("linkbench", "run", "--requests", 50)["server"]["citus"]["version"]


def test_a_load_that_cannot_fit_is_refused_before_it_starts(db, network_files):
    for load in (
        lambda: db.load(network_files, free_bytes=1000),
        lambda: db.load_linkbench(free_bytes=1000),
    ):
        with pytest.raises(ServerError, match="needs at least"):
            load()
    with pytest.raises(ServerError, match=r"needs at least [5-9]\d\d\.\d+ GiB"):
        db.load_linkbench(graph={"nodes": 10**9, "max_degree": None}, free_bytes=200 << 30)
    if shutil.disk_usage(db.folder).free < 5 << 40:
        refusal = db.rowhop("snb", "generate", "--scale", 10_000, "--out", "big", status=2)
        assert "takes at least" in refusal.stderr
    assert db.value("SELECT count(*) FROM pg_namespace WHERE nspname ~ 'snb|linkbench'") == 0
