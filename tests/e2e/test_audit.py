"""`rowhop check recovery`, `rowhop snb search` and `rowhop audit`."""

import json
import tarfile
import tempfile
from functools import partial

import pytest

from rowhop.results.samples import Write
from rowhop.studies.audit.system import read_pricing
from rowhop.studies.durability import Journal
from rowhop.suites.linkbench import durability as linkbench
from rowhop.suites.snb import durability as snb
from rowhop.suites.snb.operations import OPERATIONS
from rowhop.suites.snb.tuned import Tuned
from rowhop.suites.snb.workload import updates
from rowhop_core import database
from rowhop_core.errors import InputError
from rowhop_loader.snb import streams
from tests.support.graph import Growth, day

CHECK_SNB = partial(snb.damaged_writes, Tuned())
INSERTS = [name for name in OPERATIONS if name.startswith("INS")]


def test_a_crash_loses_nothing_unless_commits_are_asynchronous(private, network_files):
    private.load(network_files)
    private.load_linkbench()
    found = private.json("check", "recovery", "--within", 0.5)
    assert [crash["workload"] for crash in found["crashes"] if crash["acknowledged"]] == [
        "snb",
        "linkbench",
    ]
    assert (found["lost"], found["partial"], found["recovery_s"] > 0) == (0, 0, True)
    assert "not a power cut" in found["scope"]
    assert private.server.log.read_text().count("automatic recovery in progress") == 2

    private.dsn = private.server.address().dsn()
    for setting in ("synchronous_commit = off", "wal_writer_delay = 10000", "autovacuum = off"):
        private.sql(f"ALTER SYSTEM SET {setting}")
    private.sql("SELECT pg_reload_conf()")
    found = private.json("check", "recovery", "--within", 0.5, status=1)
    assert [crash["lost"] > 0 for crash in found["crashes"]] == [True, True]
    assert found["unsafe_settings"] == ["synchronous_commit is off"]


def test_a_named_server_is_never_killed(db):
    assert "only on the private one" in db.rowhop("check", "recovery", status=2).stderr
    assert not (db.folder / "home" / "server").exists()


def findings(db, check, writes):
    with tempfile.TemporaryFile() as file, database.connect(db.dsn) as conn:
        journal = Journal(file)
        for name, *rest in writes:
            journal.add([name], [Write(0, *rest)])
        kinds = [kind for kind, _ in check(conn, journal)]
    return kinds.count("lost"), kinds.count("partial")


def test_a_missing_or_partial_insert_of_any_kind_is_found(db, tmp_path):
    growth = Growth(seed=3)
    db.load_graph(growth.grow([day(0)] * 200, persons=30))
    folder = growth.grow([day(1, n) for n in range(600)]).write_streams(tmp_path, 1)
    calls = [
        (u.operation.name, u.arguments()) for u in updates.merged(streams.files(folder), INSERTS)
    ]
    assert {name for name, _ in calls} == set(INSERTS)
    acknowledged, unanswered = ([(*call, 0, 0, rows) for call in calls] for rows in ([], None))
    assert findings(db, CHECK_SNB, acknowledged) == (len(calls), 0)
    assert findings(db, CHECK_SNB, unanswered) == (0, 0)
    db.calls(calls)
    assert findings(db, CHECK_SNB, acknowledged) == (0, 0)
    for damage in [
        "DELETE FROM snb.work_at WHERE NOT bulk_loaded",
        "DELETE FROM snb.knows WHERE person_id < friend_id",
        "UPDATE snb.forum SET tag_ids = '{}'",
        "UPDATE snb.message SET tag_ids = '{}' WHERE depth = 0",
        "UPDATE snb.message SET content = 'other' WHERE depth > 0",
    ]:
        before = findings(db, CHECK_SNB, unanswered)[1]
        db.sql(damage)
        assert findings(db, CHECK_SNB, unanswered)[1] > before


def test_a_link_may_hold_any_write_that_can_have_been_the_last(db):
    db.load_linkbench()
    db.sql("SELECT linkbench.add_link(1, 5, 2, 'old', 1)")
    old, new = (("ADD_LINK", (1, 5, 2, data, 1)) for data in (b"old", b"new"))
    hide, done = ("DELETE_LINK", (1, 5, 2)), [(True,)]
    for later, lost in [
        ((*new, 3, 4, done), 1),
        ((*new, 1, 4, done), 0),
        ((*new, 3, 4, None), 0),
        ((*hide, 3, 4, done), 1),
    ]:
        assert findings(db, linkbench.damaged_writes, [(*old, 0, 2, done), later]) == (lost, 0)
    for rows, lost in [([], 0), ([(False,)], 0), (done, 1)]:
        update = ("UPDATE_NODE", (9999, b"", 1), 0, 1, rows)
        assert findings(db, linkbench.damaged_writes, [update]) == (lost, 0)
    assert findings(db, linkbench.damaged_writes, [("ADD_NODE", (b"", 1), 0, 1, [(9999,)])]) == (
        1,
        0,
    )


def test_a_search_brackets_the_capacity_and_draws_it(network):
    network.prepend("ic13_shortest_path", "PERFORM pg_sleep(0.05);")  # So at most 20 a second.
    options = ["--only", "IC13", "-c", 1, "-T", 2, "--warmup", 0, "--start", 60, "--precision", 100]
    found = network.json("snb", "search", *options, "--out", "s")
    assert 0 < found["rate_ops_s"] < found["lowest_failing_ops_s"] <= 60
    assert {trial["passed"] for trial in found["trials"]} == {True, False}
    hopeless = ["--only", "IC13", "-T", 0.5, "--warmup", 0, "--start", 9000, "--trials", 1]
    assert network.json("snb", "search", *hopeless, status=1)["rate_ops_s"] is None
    assert (network.folder / "s" / "charts" / "latency-by-rate.png").exists()


def test_an_audit_reports_every_section_and_judges_each_rule(private, shared):
    (private.folder / "price.toml").write_text(
        "sponsor = '<b>'\nhardware = 10\nlicence = 0\nsupport = 2.5"
    )
    data, answers = (
        shared("layouts") / "CsvBasic-LongDateFormatter",
        shared("validation") / "layouts.csv",
    )
    options = [
        "-T",
        1,
        "--warmup",
        0,
        "--rate",
        150,
        "--crash-after",
        0.3,
        "--rounds",
        1,
        "--out",
        "a",
    ]
    inputs = ["--data", data, "--validation", answers, "--pricing", "price.toml"]
    found = private.json("audit", "--config", "audit-quick", *options, *inputs)
    states = {rule["rule"]: rule["state"] for rule in found["checklist"]}
    assert {states[rule] for rule in ("Isolation", "Durability", "On time", "Precomputation")} == {
        "met"
    }
    assert {states[rule] for rule in ("Scale", "Warm-up", "Measurement", "Driver and auditor")} == {
        "not met"
    }
    assert states["Data"] == "not checked"
    # This file calls only some of the operations.
    assert (states["Answers"], found["validation"]["mismatches"]) == ("not checked", 0)
    page = (private.folder / "a" / "report.html").read_text()
    assert "did not run" not in page
    for words in (
        "7. Supplementary",
        "&lt;b&gt;",
        "12.50",
        "not LDBC Benchmark Results",
        "write skew",
    ):
        assert words in page
    with tarfile.open(private.folder / "a" / "supplementary.tar.gz") as bundle:
        assert {"logs/postgres.log", "sql/queries/is1_profile.sql", "results/run/run.json"} <= set(
            bundle.getnames()
        )
        assert json.load(bundle.extractfile("results/audit.json")) == found


def test_an_audit_of_a_named_server_fails_for_weak_durability(db, shared):
    weak = f"{db.dsn} options='-c synchronous_commit=off'"
    command = ["audit", "--dsn", weak, "--data", shared("layouts") / "CsvBasic-LongDateFormatter"]
    assert "line 1" in db.rowhop(*command, "--validation", __file__, status=2).stderr
    assert db.value("SELECT to_regnamespace('snb')") is None
    found = db.json(*command, "-T", 0.5, "--warmup", 0, "--rate", 100, status=1)
    assert "durable settings" in found["error"]
    assert {"rule": "Durable settings", "state": "not met"}.items() <= next(
        rule for rule in found["checklist"] if "synchronous_commit" in rule["finding"]
    ).items()


def test_an_interrupted_recovery_check_keeps_the_crashes_that_it_made(private):
    private.load_linkbench()
    options = ["--workload", "linkbench", "--crashes", 50, "--within", 0.5, "--json"]
    with private.spawn("check", "recovery", *options) as process:
        assert any("crash 2:" in line for line in process.stderr)
        process.terminate()
        found = json.loads(process.communicate(timeout=90)[0])
    assert (process.returncode, found["passed"], found["status"]) == (130, False, "interrupted")
    assert found["crashes"][0]["acknowledged"] > 0


def test_official_properties_drive_a_counted_run(network):
    count = 700
    (network.folder / "b.properties").write_text(
        f"operation_count={count}\nwarmup=100\nthread_count=2\nname=X\nignore_scheduled_start_times=true\n"
    )
    record = network.json("snb", "run", "--properties", "b.properties", "-c", 3, "--out", "o")
    assert (record["clients"], record["on_time_share"]) == (3, None)
    assert record["succeeded"] == pytest.approx(count, rel=0.15)
    assert (
        json.loads((network.folder / "o" / "X-results.json").read_text())["unit"] == "MILLISECONDS"
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("hardware = '10'", "key 'hardware': expected the price for three years"),
        ("support = true", "key 'support': expected the price"),
        ("licence = -1", "key 'licence': expected the price"),
        ("licence = nan", "key 'licence': expected the price"),
        ("sponsor = ['a']", "key 'sponsor': expected one text"),
        ("license = 1", "unknown key 'license'. Did you mean 'licence'"),
    ],
)
def test_a_bad_price_is_refused_by_its_key(tmp_path, line, cause):
    (path := tmp_path / "price.toml").write_text("available = 2030-01-02\nmachine = 8\n")
    assert read_pricing(path) == {"available": "2030-01-02", "machine": "8"}
    path.write_text(line)
    with pytest.raises(InputError, match=f"price.toml.*{cause}"):
        read_pricing(path)


def test_an_audit_validates_on_data_of_its_own_and_discloses_its_thresholds(db, shared, synthetic):
    answers = ["--validation", shared("validation") / "layouts.csv"]
    apart = ["--validation-data", shared("layouts") / "CsvBasic-LongDateFormatter"]
    assert "goes with --validation" in db.rowhop("audit", *apart, status=2).stderr
    options = ["-T", 1, "--warmup", 0, "--rate", 50, "--out", "a", "--json"]
    with db.spawn("audit", "--data", synthetic, *answers, *apart, *options) as process:
        found = json.loads(process.communicate(timeout=300)[0])  # A busy machine may make it late.
    assert (found["validation"]["checked"], found["validation"]["mismatches"]) == (437, 0)
    assert found["load"]["source"]["synthetic"]
    [size] = [rule for rule in found["checklist"] if rule["rule"] == "Validation size"]
    assert "on data of its own" in size["finding"]
    assert "CsvBasic-LongDateFormatter, with" in found["validation"]["own_data"]
    assert found["validation"]["synthetic"] is False
    assert not [name for name in found["load"]["derived"] if name.startswith("message_")]
    page = (db.folder / "a" / "report.html").read_text()
    assert "the scan by date reads 20 messages" in page
    assert "is3_friends" in found["load"]["routines_by_setting"]["jit=off"]


def test_validation_data_that_does_not_fit_is_named_as_what_is_now_loaded(db, shared, synthetic):
    wrong = ["--validation", shared("validation") / "layouts.csv", "--validation-data", synthetic]
    said = db.rowhop("audit", "--data", synthetic, *wrong, "-T", 1, "--warmup", 0, status=2).stderr
    assert "now holds the --validation-data" in said
