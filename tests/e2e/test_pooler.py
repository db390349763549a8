"""Through pgbouncer, the kit's own or a user's: the right statement at the right isolation."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.database import wait_until
from tests.support.pooler import behind_pooler
from tests.support.runs import assert_adds_up

pytestmark = pytest.mark.usefixtures("pgbouncer")
MODES = ["session", "transaction"]
BRIEF = ["--requests", 600, "-c", 6]


def insist_on(db, level):
    """Make a read and a write fail at any other level, and a read if it is not READ ONLY."""
    wrong = f"current_setting('transaction_isolation') <> '{level}'"
    writable = "current_setting('transaction_read_only') = 'off'"
    db.prepend("linkbench.add_node", f"IF {wrong} THEN RAISE 'wrong level'; END IF;")
    db.prepend("linkbench.get_node", f"IF {wrong} OR {writable} THEN RAISE 'wrong level'; END IF;")


def private_poolers():
    return set(Path("/tmp").glob("rowhop-pooler-*"))


@pytest.mark.parametrize("mode", MODES)
def test_a_private_pooler_keeps_the_level_and_is_recorded(db, mode):
    db.load_linkbench()
    insist_on(db, "serializable")
    before = private_poolers()
    size = ["--pool-size", 2] if mode == "transaction" else []
    record = db.json("linkbench", "run", *BRIEF, "--pooler", mode, *size)
    assert_adds_up(record)
    assert (record["failed"], record["pooler"]["mode"]) == (0, mode)
    assert record["operations"]["ADD_NODE"]["count"] > 0
    assert private_poolers() == before
    assert db.json("check", "consistency")["passed"]
    # The planted check does notice another level.
    other = ["--isolation", "read-committed", "--pooler", mode, "--max-failures", 0]
    assert "wrong level" in db.json("linkbench", "run", *BRIEF, *other, status=1)["error"]


@pytest.mark.parametrize("mode", MODES)
def test_a_users_pooler_serves_every_command_and_keeps_nothing_of_ours(
    db, pgbouncer, synthetic, mode
):
    with behind_pooler(pgbouncer, db, mode) as pooled:
        pooled.rowhop("snb", "load", synthetic)
        record = pooled.json("snb", "run", "--operations", 600, "-c", 6)
        assert (record["failed"], record["pooler"]["mode"]) == (0, mode)
        assert not record["pooler"]["private"]
        pooled.rowhop("snb", "reset")
        pooled.rowhop("linkbench", "load", "--nodes", 500, "--max-degree", 50)
        insist_on(db, "serializable")
        assert pooled.json("linkbench", "run", *BRIEF)["failed"] == 0
        assert pooled.json("check", "consistency")["passed"]
        changed = "SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val"
        with ExitStack() as stack:
            for _ in range(12):  # Each open transaction takes another server connection.
                conn = stack.enter_context(pooled.connect(autocommit=False))
                assert {name for (name,) in conn.execute(changed)} <= {"application_name"}
                assert not conn.execute("SELECT FROM pg_locks WHERE locktype = 'advisory'").rowcount
        other = MODES[mode == "session"]
        refusal = pooled.rowhop("snb", "run", "--pooler", other, status=2).stderr
        assert f"already behind a pooler or proxy, in {mode} mode" in refusal


def test_the_sample_validates_in_transaction_mode(db, shared):
    db.load(shared("sample"))
    file = shared("validation") / "sample.csv"
    result = db.json("snb", "validate", file, "--pooler", "transaction")
    assert (result["checked"], result["mismatches"]) == (1998, 0)
    assert result["pooler"]["mode"] == "transaction"


def test_conflicts_and_timeouts_in_transaction_mode_are_counted(db):
    db.load_linkbench(graph={"nodes": 10, "max_degree": 5})
    db.prepend("linkbench.delete_node", "PERFORM pg_sleep(5);")
    limits = ["--requests", 3000, "--timeout", 0.3, "--max-failures", -1]
    record = db.json("linkbench", "run", "-c", 16, "--pooler", "transaction", *limits)
    assert_adds_up(record)
    assert record["retries_by_sqlstate"]["40001"] > 0
    assert record["operations"]["DELETE_NODE"]["count"] == 0
    assert (
        record["failures_by_sqlstate"]["57014"] >= record["operations"]["DELETE_NODE"]["failed"] > 0
    )
    assert db.json("check", "consistency")["passed"]


def test_a_killed_run_leaves_no_pooler(db):
    db.load_linkbench()
    before = private_poolers()
    with db.spawn("linkbench", "run", "--pooler", "session") as process:
        wait_until(lambda: len(db.sessions()) > 8)
        assert private_poolers() > before
        process.kill()
        wait_until(lambda: private_poolers() == before and not db.sessions())
