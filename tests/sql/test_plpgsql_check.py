"""Every routine's body, checked against the schema. `make lint` runs this too."""

import re

import pytest

from rowhop.suites.snb.operations import OPERATIONS
from tests.support.graph import Graph

FINDINGS = """
    SELECT p.proname, c.level, c.message
    FROM pg_proc AS p
    JOIN pg_language AS l ON l.oid = p.prolang AND l.lanname = 'plpgsql'
    LEFT JOIN pg_trigger AS t ON t.tgfoid = p.oid
    CROSS JOIN LATERAL plpgsql_check_function_tb(
        p.oid, coalesce(t.tgrelid, 0), fatal_errors => false
    ) AS c
    WHERE p.pronamespace IN ('snb'::regnamespace, 'linkbench'::regnamespace)
        AND p.proname <> 'missing'  -- It only raises, so it has no RETURN.
"""


@pytest.fixture(params=["partitioned", "plain"])
def checked(request, db, needs_extension):
    needs_extension("plpgsql_check")
    db.load_graph(Graph().persons(1), layout=request.param)
    db.load_linkbench(layout=request.param)
    db.sql("CREATE EXTENSION plpgsql_check")
    return db


def test_no_routine_has_an_error_or_a_warning(checked):
    assert checked.sql(FINDINGS) == []
    # The plain SQL helpers are checked by creating them again, now that all they need exists.
    helpers = checked.sql(
        "SELECT pg_get_functiondef(p.oid) FROM pg_proc AS p JOIN pg_language AS l"
        " ON l.oid = p.prolang WHERE pronamespace = 'snb'::regnamespace AND lanname = 'sql'"
    )
    assert helpers
    for (source,) in helpers:
        checked.sql(source)


def test_a_planted_mistake_is_found(checked):
    checked.prepend("is1_profile", "PERFORM p.nickname FROM snb.person AS p;")
    assert checked.sql(FINDINGS) == [("is1_profile", "error", "column p.nickname does not exist")]


def test_each_operation_is_one_plpgsql_routine_with_its_contract(db):
    db.load_graph(Graph().persons(1))
    routines = db.sql(
        "SELECT proname, prokind, provolatile, lanname, obj_description(p.oid, 'pg_proc')"
        " FROM pg_proc AS p JOIN pg_language AS l ON l.oid = p.prolang"
        " WHERE pronamespace = 'snb'::regnamespace"
    )
    assert all(contract for *_, contract in routines)
    for name in OPERATIONS:
        [(_, *traits, contract)] = [r for r in routines if re.match(f"{name.lower()}_", r[0])]
        assert traits == (["p", "v", "plpgsql"] if "INS" in name else ["f", "s", "plpgsql"])
        assert contract.startswith(f"{name}. ")
