"""Knowing that data has been written to, and taking it back to its loaded state."""

import os
import signal

import pytest

from rowhop_loader import upkeep
from rowhop_loader.snb import tables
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
