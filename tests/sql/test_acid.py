"""`rowhop check acid`: the anomalies of each level, and a planted fault for every other test."""

from contextlib import suppress
from dataclasses import replace

import psycopg
import pytest

from rowhop.studies.acid import suite
from rowhop.studies.acid.cases import CASES, EMPTY
from rowhop.studies.acid.race import History, Race, Role, Transaction

BY_NAME = {case.name: case for case in CASES}


@pytest.mark.any_server
def test_each_level_shows_exactly_its_own_anomalies(db):
    found = db.json("check", "acid", "--isolation", "all")
    assert {
        level: [(name, own["verdict"]) for name, own in tests.items() if own["verdict"] != "pass"]
        for level, tests in found["levels"].items()
    } == {
        "read-committed": [(name, "fail") for name in ("IMP", "PMP", "FR", "LU-RW", "WS")],
        "repeatable-read": [("WS", "fail")],
        "serializable": [],
    }
    assert found["tests"] == dict.fromkeys(BY_NAME, "pass")
    assert db.value("SELECT to_regnamespace('rowhop_acid')") is None


@pytest.fixture(scope="module")
def arena(new_database):
    with suite.arena(new_database().dsn) as opened:
        yield opened


class WithoutTransactions(Race):
    """Commits each statement by itself."""

    def transact(self, transaction, body):
        with suppress(psycopg.Rollback):
            transaction.seen, transaction.committed = body(transaction), True


def verdict(arena, case, kind=Race):
    conn, pool = arena
    conn.execute(f"{EMPTY}; {case.graph}")
    return suite.judge(
        case, conn, kind("read committed", case.leaders, case.followers, "1").run(pool)
    )


@pytest.mark.parametrize("name", ["Atomicity-RB", "G1a", "G1b", "G1c"])
def test_statements_that_commit_by_themselves_are_caught(arena, name):
    assert verdict(arena, BY_NAME[name], WithoutTransactions)[0] == "fail"


@pytest.mark.parametrize(
    ("name", "statements"),
    [
        (
            "Atomicity-C",
            "UPDATE person SET emails = '{a,d}' WHERE id = 1; INSERT INTO person VALUES (3)",
        ),
        ("G0", "UPDATE person SET history = ARRAY[id, 3 - id]; UPDATE knows SET history = '{1,2}'"),
        ("LU", "INSERT INTO knows VALUES (1, 2)"),
    ],
)
def test_a_broken_final_state_is_caught(arena, name, statements):
    case = replace(BY_NAME[name], leaders=Role(lambda t: t.run(statements), 1, 1))
    outcome, detail = verdict(arena, case)
    assert (outcome, detail.startswith("error")) == ("fail", False)


def test_a_transaction_that_is_seen_in_part_is_caught(arena):
    conn, case = arena[0], BY_NAME["OTV"]
    conn.execute(f"{EMPTY}; {case.graph}; UPDATE person SET version = 2 WHERE id = 1")
    reader = Transaction(conn, 1, committed=True)
    reader.seen = case.leaders.body(reader)
    assert suite.judge(case, conn, History([reader]))[0] == "fail"


@pytest.mark.parametrize("name", ["G0", "G1a", "FR", "WS"])
def test_transactions_that_never_overlap_prove_nothing(arena, name):
    class OneByOne(Race):
        def meet(self):
            return False

        await_follower = meet

    case = BY_NAME[name]
    alone = replace(case, leaders=replace(case.leaders, count=2, threads=1), followers=None)
    assert verdict(arena, alone, OneByOne) == ("inconclusive", "its transactions never overlapped")


def test_an_error_other_than_a_conflict_fails_the_test(arena):
    case = replace(BY_NAME["WS"], leaders=Role(lambda t: t.run("SELECT misspelt"), 2))
    assert verdict(arena, case) == ("fail", 'error 42703: column "misspelt" does not exist')
