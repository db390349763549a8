"""`rowhop snb run`: what it counts, and what it reports when things go wrong."""

import os
import re
import signal
from pathlib import Path

import pytest

import rowhop
from rowhop.report import run_report
from rowhop.suites.snb.operations import OPERATIONS
from tests.support.database import wait_until
from tests.support.graph import Growth, day, write_lines
from tests.support.runs import assert_adds_up, finish

STATS = ["min", "mean", "p50", "p90", "p95", "p99", "p999", "max"]


def run(db, *arguments, status=0):
    record = db.json("snb", "run", *arguments, status=status)
    assert_adds_up(record)
    return record


def added_messages(db):
    return db.value("SELECT count(*) FROM snb.added_message")


def messages_in(record):
    return sum(record["operations"][name]["count"] for name in ("INS6", "INS7"))


def test_a_run_at_full_speed_counts_exactly_what_reached_the_database(network):
    record = run(network, "--max-speed", "-c", 4, "--operations", 1500)
    assert (record["format_version"], record["workload"], record["status"]) == (
        1,
        "snb",
        "complete",
    )
    assert (record["isolation"], record["failed"], record["on_time_share"]) == (
        "serializable",
        0,
        None,
    )
    assert list(record["operations"]) == list(OPERATIONS)
    assert messages_in(record) == added_messages(network) > 0
    assert record["driver_cpu_s"] > 0
    profile = record["operations"]["IS1"]
    assert (list(profile["service_us"]), profile["response_us"]) == (STATS, None)
    assert "These are not LDBC Benchmark Results" in record["notice"]
    assert Path(record["folder"]).parent == network.folder / "results"
    assert network.json("check", "consistency")["passed"]


def test_the_report_lists_rare_operations_and_marks_thin_percentiles(network):
    done = network.rowhop("snb", "run", "--rate", 40, "-T", 2, "-P", 1, "--out", "a b")
    assert re.search(r"^IC9 +0 +0 +0 +no data", done.stdout, re.MULTILINE)
    assert re.search(
        r"^INS\d count = \d+  p25 = \[[\d.]+,[\d.]+\]ms  p50 = ", done.stdout, re.MULTILINE
    )
    assert re.search(r"inserts \d+\.\d\d%", done.stdout)
    for text in ["Too few samples", "Response time", "not LDBC Benchmark Results"]:
        assert text in done.stdout
    assert "Using those of SF1" in done.stderr
    assert "measure    1 s: " in done.stderr
    assert "already holds a run" in network.rowhop("snb", "run", "--out", "a b", status=2).stderr


@pytest.mark.parametrize("level", ["serializable", "repeatable-read", "read-committed"])
def test_calls_run_at_the_stated_level_and_reads_are_read_only(network, level):
    name = network.name
    network.sql(f"ALTER DATABASE {name} SET default_transaction_isolation = 'read uncommitted'")
    for routine, read_only in [("is1_profile", "on"), ("ins5_add_member", "off")]:
        network.prepend(
            routine,
            f"ASSERT current_setting('transaction_isolation') = '{level.replace('-', ' ')}'"
            f" AND current_setting('transaction_read_only') = '{read_only}';",
        )
    chosen = ["--isolation", level] if level != "serializable" else []
    record = run(network, "--operations", 600, *chosen)
    assert record["isolation"] == level
    assert min(record["operations"][name]["count"] for name in ("IS1", "INS5")) > 0


def test_the_warm_up_is_in_no_total_and_leaves_no_backlog(network, clock):
    slow = iter([3])
    clock.seconds = lambda *_: next(slow, 0.001) if clock.elapsed_s > 1 else 0.001
    record = clock.run(network, "snb", rate=300, warmup=2, duration=2, clients=1)
    assert record["warmup_s"] == pytest.approx(4, abs=0.05)
    assert 0 < messages_in(record) < added_messages(network)
    assert record["response_us"]["max"] < 100_000
    assert record["succeeded"] == pytest.approx(600, rel=0.2)
    assert "inserts 100.00%" in run_report.as_text(rowhop.read_run(record["folder"]))


def test_a_stall_shows_in_response_time_and_not_only_in_the_stalled_calls(network, clock):
    clock.seconds = lambda *_: 0.001 + (3 - clock.elapsed_s if 1 < clock.elapsed_s < 3 else 0)
    record = clock.run(network, "snb", rate=400, duration=6, warmup=0)
    members = record["operations"]["INS5"]
    assert members["response_us"]["p90"] > 1e6
    assert members["service_us"]["p90"] == 1000
    assert record["classes"]["inserts"]["on_time_rule_met"] is False
    assert record["classes"]["short_reads"]["on_time_share"] == 1


def test_overload_ends_on_time_and_counts_what_never_started(network, clock):
    clock.seconds = lambda *_: 0.05
    record = clock.run(network, "snb", rate=5000, duration=3, warmup=0)
    assert (record["status"], record["on_time_rule_met"]) == ("complete", False)
    assert record["duration_s"] == 3
    assert record["offered_ops_s"] == pytest.approx(5000, rel=0.01)
    assert record["unstarted"] > 1500
    assert record["on_time_share"] < 0.5


@pytest.mark.parametrize(("files", "clients"), [(1, 24), (40, 2)])
def test_any_number_of_files_and_clients_keeps_dependencies(db, tmp_path, files, clients):
    growth = Growth(seed=9)
    db.load_graph(growth.grow([day(0)] * 600, persons=100))
    added = growth.grow([day(1, n) for n in range(1500)])
    # Slow parents give children every chance to overtake them.
    for routine in ("ins1_add_person", "ins4_add_forum", "ins6_add_post", "ins7_add_comment"):
        db.prepend(routine, "PERFORM pg_sleep(0.002);")
    db.sql("CREATE TABLE writers (pid int)")
    db.prepend("ins5_add_member", "INSERT INTO public.writers VALUES (pg_backend_pid());")
    folder = added.write_streams(tmp_path, files)
    options = ["--only", "inserts", "--updates", folder, "-j", 3, "--warmup", 0]
    record = run(db, *options, "-c", clients, "-T", 200)
    assert (record["succeeded"], record["failed"]) == (len(added.inserts), 0)
    assert db.value("SELECT count(DISTINCT pid) FROM writers") > clients / 2
    assert record["ended_early"]
    assert any("The update stream ran out" in warning for warning in record["warnings"])


def test_a_warm_up_cannot_use_up_the_stream(network, tmp_path, network_files):
    for file in network_files.glob("updateStream*.csv"):
        lines = file.read_text().splitlines(keepends=True)
        (tmp_path / file.name).write_text("".join(x for x in lines if x < "1279584400000"))
    record = run(network, "--updates", tmp_path, "--warmup", 100, "-T", 100)
    assert record["warmup_s"] < 99
    assert messages_in(record) == pytest.approx(added_messages(network) / 2, rel=0.3)


def test_short_reads_alone_get_ids_from_the_data(network):
    record = run(network, "--only", "IS1,IS6", "-T", 0.5)
    assert [name for name, own in record["operations"].items() if own["count"]] == ["IS1", "IS6"]
    assert added_messages(network) == 0


def test_a_conflict_at_commit_is_retried_and_counted_within_the_latency(network):
    network.sql(
        "CREATE SEQUENCE tries;"
        " CREATE FUNCTION conflict() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        "  IF nextval('public.tries') % 3 <> 0 THEN"
        "   PERFORM pg_sleep(0.01); RAISE serialization_failure; END IF; RETURN NULL; END $$;"
        " CREATE CONSTRAINT TRIGGER conflict AFTER INSERT ON snb.forum INITIALLY DEFERRED"
        "  FOR EACH ROW EXECUTE FUNCTION conflict()"
    )
    options = ["--only", "inserts", "-c", 1, "--operations", 500]
    forums = run(network, *options)["operations"]["INS4"]
    assert forums["count"] == network.value("SELECT count(*) FROM snb.forum WHERE NOT bulk_loaded")
    assert forums["retries"] == 2 * forums["count"] > 0
    assert forums["service_us"]["min"] > 20_000

    record = run(network, *options, "--max-tries", 2, status=1)
    assert (record["status"], record["failed"], record["retries"]) == ("failed", 1, 1)
    assert "INS4 failed (40001)" in record["error"]


def test_a_hanging_read_times_out_and_the_run_goes_on(network):
    network.prepend("ic9_nearby_messages", "PERFORM pg_sleep(600);")
    record = run(network, "--operations", 2000, "--timeout", 1, status=1)
    assert (record["status"], list(record["failures_by_sqlstate"])) == ("failed", ["57014"])
    assert record["operations"]["IC9"]["failed"] > 1
    assert record["succeeded"] > 100
    assert not network.sessions("state = 'active'")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cancels_on_the_server_and_keeps_the_results(network, how):
    network.prepend("ic9_nearby_messages", "PERFORM pg_sleep(600);")
    with network.spawn("snb", "run", "--json", "--warmup", 0, "--timeout", 900) as process:
        wait_until(lambda: len(network.sessions("wait_event = 'PgSleep'")) == 4)
        os.killpg(process.pid, how)
        record = finish(process, 130)
    assert (record["status"], record["abandoned"], record["failed"]) == ("interrupted", 4, 0)
    assert messages_in(record) == added_messages(network) > 0
    assert not network.sessions("wait_event = 'PgSleep'")
    network.sql("CALL snb.ins4_add_forum(-7, 'Mine', now(), %s, NULL)", person_of(network))
    assert "Another client" in network.rowhop("snb", "run", status=2).stderr


@pytest.mark.parametrize(("routine", "status"), [("ic9_nearby_messages", 0), ("ins4_add_forum", 1)])
def test_after_a_killed_backend_a_read_is_retried_and_a_write_fails(network, routine, status):
    network.sql("CREATE TABLE hold AS SELECT")
    network.prepend(routine, "PERFORM pg_sleep(600) FROM public.hold;")
    with network.spawn("snb", "run", "--json", "-c", 1, "--operations", 2500) as process:
        [backend] = wait_until(lambda: network.sessions("wait_event = 'PgSleep'"))
        network.sql("DELETE FROM hold")
        network.sql("SELECT pg_terminate_backend(%s)", backend)
        record = finish(process, status)
    counted = "failures_by_sqlstate" if status else "retries_by_sqlstate"
    assert (record[counted], record["failed"]) == ({"08006": 1}, status)


def test_a_killed_worker_fails_the_run(network):
    with network.spawn("snb", "run", "--json", "--rate", 500, "--warmup", 0) as process:
        wait_until(lambda: added_messages(network) > 50)
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        os.kill(int(children[-1]), signal.SIGKILL)
        record = finish(process, 1)
    assert f"Worker process {children[-1]} died" in record["error"]
    assert record["succeeded"] > 0


def test_a_run_before_any_load_is_refused(db):
    assert "Load some first" in db.rowhop("snb", "run", status=2).stderr
    assert not (db.folder / "results").exists()


def test_a_password_reaches_no_result_and_weak_durability_is_flagged(network):
    dsn = f"{network.dsn} password=s3cret options='-c synchronous_commit=off'"
    done = network.rowhop("snb", "run", "-T", 0.5, "--dsn", dsn, "--out", "out")
    saved = "".join(file.read_text() for file in (network.folder / "out").iterdir())
    assert "s3cret" not in done.stdout + done.stderr + saved
    assert "Durability is off" in done.stdout


def test_a_preset_sets_options_and_flags_win(network, tmp_path):
    preset = tmp_path / "p.toml"
    preset.write_text(
        '\ufeffclients = 3\r\nduration = 50\r\nrate = 9\r\nonly = ["IC1"]\r\nout = "o"'
    )
    record = run(network, "--config", preset, "-T", 0.5, "--max-speed")
    assert (record["clients"], record["options"]["duration_s"], record["snb"]["tcr"]) == (
        3,
        0.5,
        None,
    )
    assert (list(record["operations"]), record["folder"]) == (["IC1"], str(tmp_path / "o"))
    for text, message in [
        ("clinets = 3", "unknown key 'clinets'. Did you mean 'clients'?"),
        ("clients = 2.5", "key 'clients'"),
        ("rate = 5\ntcr = 1", "exclude each other"),
        ("\nclients = ", "line 2"),
    ]:
        preset.write_text(text + "\n\n")
        assert message in network.rowhop("snb", "run", "--config", preset, status=2).stderr


@pytest.mark.parametrize(
    "preset",
    sorted(Path(__file__).parents[2].glob("configs/workloads/snb-*.toml")),
    ids=lambda p: p.stem,
)
def test_each_shipped_preset_runs(network, preset):
    assert run(network, "--config", preset.stem, "-T", 0.5, "--warmup", 0)["succeeded"] > 0


def test_a_hopeless_rate_still_ends_and_says_how_far_behind_it_fell(network, clock):
    clock.seconds = lambda *_: 0.25
    record = clock.run(network, "snb", only="complex", rate=10**7, duration=3, warmup=0)
    assert record["unstarted"] == pytest.approx(10**7 * (record["duration_s"] - 1), rel=0.02)
    assert any("fell behind: it attempted 0%" in warning for warning in record["warnings"])


def test_changed_sql_and_idle_parameters_are_named_in_the_record(network, tmp_path, clock):
    clock.seconds = lambda *_: 0.1
    unchanged = clock.run(network, "snb", only="reads", duration=10, warmup=0, clients=1)
    assert len(unchanged["warnings"]) == 2  # Of the scale factor, and of too few parameters.
    network.prepend("ic9_nearby_messages", "RETURN;")
    network.sql("DROP INDEX snb.message_by_date")
    write_lines(
        tmp_path / "interactive_9_param.txt",
        ["personId|maxDate", f"{person_of(network)}|89865600000"],
    )
    write_lines(
        tmp_path / "interactive_6_param.txt", ["personId|tagName", f'{person_of(network)}|"zoo0"']
    )
    warned = " ".join(
        run(network, "--only", "IC6,IC9", "--parameters", tmp_path, "-T", 0.2)["warnings"]
    )
    for text in [
        "index message_by_date, routine ic9_nearby_messages",
        "line 2: maxDate '1972-",
        "line 2: tagName",
    ]:
        assert text in warned


def person_of(db):
    return db.value("SELECT min(id) FROM snb.person")


def test_an_interrupt_is_prompt_even_while_a_table_is_locked(network):
    with network.spawn("snb", "run", "--json", "--rate", 400, "--warmup", 0) as process:
        wait_until(lambda: added_messages(network))
        with network.connect() as conn, conn.transaction():
            conn.execute("LOCK snb.person")
            os.killpg(process.pid, signal.SIGINT)
            assert finish(process, 130)["status"] == "interrupted"


def test_a_connectors_own_keys_are_warned_of_in_the_record(network):
    path = network.folder / "benchmark.properties"
    path.write_text("operation_count=100\nignore_scheduled_start_times=true\nage_password=hunter2")
    record = network.json("snb", "run", "--properties", path)
    assert "age_password: not a key of the official driver" in " ".join(record["warnings"])
    assert "hunter2" not in str(record)
