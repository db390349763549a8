"""Knowing that data has been written to, and taking it back to its loaded state."""

import os
import signal
from dataclasses import replace

import pytest

from rowhop.suites.snb.tuned import Tuned
from rowhop_core import database
from rowhop_core.errors import ServerError
from rowhop_core.progress import Silent
from rowhop_loader import manifest, upkeep
from rowhop_loader.snb import reset, tables
from tests.support.database import wait_until
from tests.support.graph import Graph, day

ORDERS = {
    "message": "creator_id, created_at, id DESC",
    "likes": "message_creator_id, created_at, person_id DESC, message_id DESC",
    "membership": "person_id, joined_at, forum_id",
    "knows": "person_id, friend_id",
}


def contents(db):
    return {t: db.sql(f"SELECT t::text FROM snb.{t} AS t ORDER BY 1") for t in tables.ALL}


def assert_clustered_and_vacuumed(db):
    for table, order in ORDERS.items():
        # PostgreSQL fits the odd short row into a gap in an earlier page.
        backward_steps = db.value(
            "SELECT avg((ctid < previous)::int) FROM (SELECT ctid,"
            f" lag(ctid) OVER (PARTITION BY tableoid ORDER BY {order}) AS previous"
            f" FROM snb.{table}) AS in_order"
        )
        assert backward_steps <= (0.02 if table == "message" else 0), table
    assert not db.sql(
        "SELECT relname FROM pg_class WHERE relnamespace = 'snb'::regnamespace"
        " AND relkind = 'r' AND relallvisible < relpages AND relname <> 'manifest'"
    )


def add_a_person(db):
    db.calls(Graph().person(10**7, at=day(0)).inserts)


@pytest.mark.parametrize("layout", ["partitioned", "plain"])
def test_a_reset_restores_rows_order_visibility_and_index_size(db, network_files, layout):
    sizes = db.load(network_files, layout=layout).manifest.index_bytes
    before = contents(db)
    places = "SELECT id, ctid::text FROM snb.message ORDER BY id"
    places_before = db.sql(places)
    assert_clustered_and_vacuumed(db)
    inserted = db.json("snb", "run", "--only", "inserts", "--operations", 3000)["operations"]
    assert contents(db) != before
    removed = db.json("snb", "reset")["removed"]
    assert removed["message"] == inserted["INS6"]["count"] + inserted["INS7"]["count"]
    assert removed["membership"] == inserted["INS5"]["count"]
    assert contents(db) == before
    assert db.sql(places) == places_before
    assert_clustered_and_vacuumed(db)
    with db.connect() as conn:
        assert all(
            now <= 1.05 * sizes[name] for name, now in upkeep.index_bytes(conn, "snb").items()
        )


def test_a_second_run_just_works_and_says_why(network):
    first, second = (network.rowhop("snb", "run", "-T", 0.5) for _ in range(2))
    assert "Resetting" not in first.stderr
    assert "An earlier rowhop command wrote to the data. Resetting it first." in second.stderr


def test_a_run_after_a_killed_run_just_works(network):
    with network.spawn("snb", "run", "--rate", 500, "-T", 100) as process:
        wait_until(lambda: network.value("SELECT count(*) FROM snb.added_message"))
        os.kill(process.pid, signal.SIGKILL)  # The workers must notice by themselves.
        process.communicate(timeout=60)
    wait_until(lambda: not network.sessions())
    assert "Resetting" in network.rowhop("snb", "run", "-T", 0.5).stderr


@pytest.mark.parametrize("after_a_run", [False, True])
def test_another_clients_rows_are_never_removed_unasked(network, after_a_run):
    if after_a_run:
        network.rowhop("snb", "run", "-T", 0.5)
    add_a_person(network)
    refusal = network.rowhop("snb", "run", "-T", 0.5, status=2).stderr
    assert "Another client has written to person" in refusal
    assert "rowhop snb reset" in refusal
    assert network.call("IS1", 10**7)
    network.rowhop("snb", "reset")
    assert not network.call("IS1", 10**7)
    network.rowhop("snb", "run", "-T", 0.5)


@pytest.mark.parametrize(
    "write",
    [
        "UPDATE snb.message SET content = 'edited' WHERE id = (SELECT min(id) FROM snb.message)",
        "UPDATE snb.tag SET class_id = 1 - class_id WHERE id IN (0, 1)",
        "TRUNCATE snb.likes",
    ],
)
def test_a_change_to_loaded_rows_is_seen_and_needs_a_new_load(network, write):
    network.sql(write)
    assert "Another client" in network.rowhop("snb", "run", "-T", 0.5, status=2).stderr
    assert "load --replace" in network.rowhop("snb", "reset", status=2).stderr
    assert "load --replace" in network.rowhop("snb", "run", "-T", 0.5, status=2).stderr


def run_inserts(db):
    """With one client, so that none is retried."""
    db.rowhop("snb", "run", "--only", "inserts", "--operations", 150, "-c", 1)
    wait_until(lambda: not db.sessions())


def make_fresh(db):
    """Does what a run does first. Returns the large tables that this read in full."""

    def scans():
        wait_until(lambda: not db.sessions())
        return db.sql(
            "SELECT coalesce(pg_partition_root(relid), relid)::regclass::text, sum(seq_tup_read)"
            " FROM pg_stat_user_tables WHERE relname ~ '^(message|likes|membership|knows|forum)'"
            " GROUP BY 1"
        )

    before = scans()
    with database.connect(db.dsn) as conn:
        reset.freshness().ensure_fresh(conn, db.dsn, Silent())
    return {table for table, _ in set(scans()) - set(before)}


@pytest.fixture
def checked(network):
    """It passes for big, since a few inserts would have small tables and indexes rebuilt."""
    with database.connect(network.dsn) as conn:
        loaded = manifest.require(conn, "snb")
        sizes = {
            name: size * 9 if size > 8192 else size for name, size in loaded.index_bytes.items()
        }
        rows = loaded.rows | {"memberships": 10**6}
        manifest.save(conn, "snb", replace(loaded, index_bytes=sizes, rows=rows))
    assert "snb.message" in make_fresh(network)
    return network


@pytest.mark.any_server
def test_checking_and_resetting_read_no_large_table_that_only_the_kit_wrote_to(checked):
    before = contents(checked)
    assert make_fresh(checked) == set()
    for _ in range(2):
        run_inserts(checked)
        assert contents(checked) != before
        assert make_fresh(checked) == set()
        assert contents(checked) == before


EDIT = "UPDATE snb.message SET content = 'edited' WHERE id = (SELECT min(id) FROM snb.message)"
CHANGES = {
    "update": EDIT,
    "delete": "DELETE FROM snb.likes WHERE bulk_loaded AND person_id % 2 = 0",
    "count": "UPDATE snb.membership SET post_count = post_count + 1 WHERE bulk_loaded",
    "forged row": "INSERT INTO snb.forum SELECT -id - 1, moderator_id, created_at, true, title,"
    " tag_ids FROM snb.forum LIMIT 1",
    "truncate": "TRUNCATE snb.study_at",
    "new column": "ALTER TABLE snb.tag ADD extra integer DEFAULT 1",
    "rewrite": "ALTER TABLE snb.place ALTER url TYPE text USING url || 'x'",
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("after_a_run", [False, True])
def test_the_quick_check_sees_every_kind_of_change(checked, change, after_a_run):
    if after_a_run:
        run_inserts(checked)
    checked.sql(CHANGES[change])
    with pytest.raises(ServerError, match=r"Another client|load --replace"):
        make_fresh(checked)


def test_it_sees_a_change_that_the_server_has_not_counted_yet_or_has_forgotten(checked):
    with checked.connect() as other, database.connect(checked.dsn) as conn:
        other.execute(f"{EDIT}; COMMIT; BEGIN")  # No count leaves a session in a transaction.
        with pytest.raises(ServerError, match="written to message"):
            reset.freshness().ensure_fresh(conn, checked.dsn, Silent())
    wait_until(lambda: not checked.sessions())
    checked.sql("SELECT pg_stat_reset()")
    with pytest.raises(ServerError, match="written to message"):
        make_fresh(checked)


def test_a_write_that_was_rolled_back_costs_one_reading_of_its_table(checked):
    run_inserts(checked)
    checked.sql(f"BEGIN; {EDIT}; ROLLBACK")
    assert make_fresh(checked) == {"snb.message"}
    assert make_fresh(checked) == set()


def test_own_sql_that_writes_as_many_rows_but_other_values_is_found(checked):
    [routine] = (Tuned().sql_folders()["procedures"]).glob("ins6*")
    (checked.folder / routine.name).write_text(
        routine.read_text().replace("m.post_count + 1", "m.post_count + 2")
    )
    checked.rowhop(
        "snb", "run", "--only", "inserts", "--operations", 1000, "-c", 1, "--queries", "."
    )
    with pytest.raises(ServerError, match="in membership"):
        make_fresh(checked)


def test_the_command_finds_even_a_write_that_was_not_counted(checked):
    checked.sql(f"SET track_counts = off; {EDIT}")
    assert "load --replace" in checked.rowhop("snb", "reset", status=2).stderr
