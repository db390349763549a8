"""`rowhop linkbench validate`, `explain` and `run --only`."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import rowhop
from rowhop.suites.linkbench import commands
from rowhop.suites.linkbench.workload.statements import STATEMENTS
from rowhop_loader import consistency, manifest
from tests.conftest import dropped_afterwards
from tests.support import in_process

SQL = Path(__file__).resolve().parents[2] / "sql"
COUNT = "SELECT count(*) FROM linkbench.linktable WHERE id1 = $1 AND link_type = $2"
LIST = (
    "SELECT * FROM linkbench.linktable WHERE id1 = $1 AND link_type = $2 AND visibility = 1"
    " AND time BETWEEN $3 AND $4 ORDER BY time DESC, id2 OFFSET $5 LIMIT 10000; -- 100%"
)
UPSERT = (
    "INSERT INTO linkbench.linktable VALUES ($1, $3, $2, 1, $4, $5, 0) ON CONFLICT"
    " (id1, link_type, id2) DO UPDATE SET data = $4, time = $5, visibility = 1 RETURNING false"
)


def edited(name, old="", new=""):
    text = next(SQL.glob(f"*/linkbench/{name}.sql")).read_text()
    assert old in text
    return text.replace(old, new)


# Each round plants one fault in several operations: the SQL, and the field that shows it first.
FAULTS = {
    "order, lost writes, counts": {
        "get_links_list": (edited("get_links_list", "l.time DESC", "l.time"), "time"),
        "count_link": (COUNT, "count"),
        "multiget_link": (edited("multiget_link", "DISTINCT "), "number of rows"),
        "add_link": (UPSERT, "counttable.count"),
        "update_link": ("SELECT true", "linktable.data"),
        "delete_link": (edited("delete_link", "was = 1", "was >= 0"), "counttable.count"),
        "add_node": ("SELECT 1000000::bigint", "nodetable rows"),
        "update_node": (
            edited("update_node", "= update_node.version", "= n.version + 1"),
            "nodetable.version",
        ),
    },
    "bounds, stray writes, results": {
        "get_links_list": (
            LIST.replace("BETWEEN $3 AND $4", ">= $3 AND time < $4"),
            "number of rows",
        ),
        "get_node": (edited("get_node", "n.time, n.data", "n.time, ''::bytea"), "data"),
        "count_link": ("SELECT 1 / ($1 - $1)", "error"),
        "update_link": (
            edited("update_link", '"time", version, v', "0, version, v"),
            "linktable.time",
        ),
        "delete_link": (
            "UPDATE linkbench.linktable SET visibility = 0 WHERE id1 = $1 AND id2 = $3"
            " RETURNING true",
            "linktable.visibility",
        ),
        "delete_node": (edited("delete_node", "RETURN FOUND", "RETURN true"), "result"),
    },
    "limit, cascade, a read that writes": {
        "get_links_list": (LIST.replace("10000", "9999"), "number of rows"),
        "get_node": ("DELETE FROM linkbench.nodetable WHERE id = $1 RETURNING *", "error"),
        "delete_node": (
            "WITH gone AS (DELETE FROM linkbench.linktable WHERE id2 = $1)"
            " DELETE FROM linkbench.nodetable WHERE id = $1 RETURNING true",
            "linktable rows",
        ),
        "multiget_link": (edited("multiget_link", "(id2s)", "(id2s[1:127])"), "number of rows"),
    },
    "sizes that a small load lacks": {
        "get_links_list": (
            "SELECT * FROM (SELECT * FROM linkbench.linktable WHERE id1 = $1 AND link_type = $2"
            " AND visibility = 1 ORDER BY time DESC LIMIT 10001) AS newest"
            " WHERE time BETWEEN $3 AND $4 ORDER BY time DESC OFFSET $5 LIMIT 10000",
            "number of rows",
        ),
        "count_link": (f"SELECT least(({COUNT} AND visibility = 1), 10000)", "count"),
        "multiget_link": (edited("multiget_link", "AS l;", "AS l LIMIT 1000;"), "number of rows"),
        "get_node": (edited("get_node", "time, n.data", "time, substr(n.data, 1, 65535)"), "data"),
    },
}


@pytest.fixture(scope="module")
def plain(server, new_database):
    with dropped_afterwards(server, new_database()) as db:
        db.load_linkbench(graph={"nodes": 200, "max_degree": 30}, layout="plain")
        yield db


def invoke(db, command, *arguments, status=0):
    done = CliRunner().invoke(
        command, [*map(str, arguments), "--dsn", db.dsn], standalone_mode=False
    )
    if done.exception:
        raise done.exception
    assert (done.return_value or 0) == status, done.output
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


def folder_of(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.sql").write_text(text)
    return folder


def assert_as_loaded(db):
    with db.connect() as conn:
        loaded = manifest.require(conn, "linkbench")
    assert not loaded.kit_wrote
    assert not consistency.changed_tables(db.dsn, "linkbench", loaded)
    next_id = db.sql("SELECT last_value, is_called FROM linkbench.nodetable_id_seq")
    assert next_id == [(loaded.source["nodes"] + 1, False)]


@pytest.mark.any_server
def test_copies_of_the_routines_pass_on_partitions_and_a_changed_routine_fails(db, tmp_path):
    # Its hub has links to the ids that the next nodes get.
    db.load_linkbench("current", graph={"nodes": 40, "max_degree": 200}, partitions=2)
    folder_of(tmp_path, **{path.stem: path.read_text() for path in SQL.glob("*/linkbench/*.sql")})
    passed = invoke(db, commands.validate, "--queries", tmp_path, "--json")
    assert passed["mismatches"] == 0
    assert sorted(passed["queries"]) == sorted(STATEMENTS)
    assert all(counts["checked"] for counts in passed["operations"].values())

    db.prepend("linkbench.change_count", "IF change < 0 THEN RETURN; END IF;")
    said = invoke(db, commands.validate, "--only", "delete_link,add_link", status=1)
    assert "DELETE_LINK (hiding a link): counttable.count of id " in said
    assert "Validation FAILED" in said
    assert_as_loaded(db)


@pytest.mark.parametrize("faults", FAULTS.values(), ids=FAULTS)
def test_each_planted_fault_is_named_by_its_operation_and_field(plain, tmp_path, faults):
    folder_of(tmp_path, **{name: text for name, (text, _) in faults.items()})
    found = invoke(plain, commands.validate, "--queries", tmp_path, "--json", status=1)
    first = {one["operation"]: one["field"] for one in reversed(found["first_mismatches"])}
    assert first == {name.upper(): field for name, (_, field) in faults.items()}
    assert_as_loaded(plain)


def test_a_call_that_hangs_fails_once(plain, tmp_path):
    folder_of(tmp_path, add_node="SELECT 1::bigint FROM pg_sleep(600)")
    options = "--queries", tmp_path, "--only", "add_node", "--timeout", 0.05, "--json"
    found = invoke(plain, commands.validate, *options, status=1)
    assert (found["checked"], found["mismatches"]) == (1, 1)


def test_a_run_warns_until_its_own_sql_has_passed(plain, tmp_path, monkeypatch):
    def unvalidated():
        run = rowhop.run("linkbench", only="reads", queries=tmp_path, requests=20, clients=1)
        return "".join(text for text in run.warnings if "not been validated" in text)

    in_process.use(plain, monkeypatch)
    # Ties come in another order than the kit's, which is as right.
    folder_of(tmp_path, get_links_list=LIST, count_link=COUNT)
    assert "SQL of COUNT_LINK, GET_LINKS_LIST has" in unvalidated()
    invoke(plain, commands.validate, "--queries", tmp_path, "--only", "reads", status=1)
    assert "SQL of COUNT_LINK has" in unvalidated()
    folder_of(tmp_path, count_link=f"{COUNT} AND visibility = 1")
    invoke(plain, commands.validate, "--queries", tmp_path, "--only", "count_link")
    assert not unvalidated()
    assert_as_loaded(plain)


def test_only_keeps_the_proportions_and_shows_in_a_comparison(plain, monkeypatch):
    in_process.use(plain, monkeypatch)
    two, again, one = (
        rowhop.run("linkbench", only=only, requests=60, clients=1)
        for only in (["count_link", "GET_NODE"], "get_node, count_link", "get_node")
    )
    assert set(two.operations) == {"GET_NODE", "COUNT_LINK"}
    mix = two.linkbench.requests["mix"]
    assert mix == pytest.approx({"GET_NODE": 0.72578, "COUNT_LINK": 0.27422}, abs=1e-5)
    assert two.profile == "custom"
    assert any("The mix is partial" in text for text in two.warnings)
    assert two.workload_settings() == again.workload_settings()
    assert 'only: "GET_NODE,COUNT_LINK" -> "GET_NODE"' in repr(rowhop.compare(two, one))
    with pytest.raises(rowhop.RowhopError, match="no operation 'getnode'"):
        rowhop.run("linkbench", only="getnode")


def test_explain_shows_the_plans_inside_each_request_and_keeps_no_write(plain, tmp_path):
    shown = invoke(plain, commands.explain, "--json")["operations"]
    assert list(shown) == list(STATEMENTS)
    assert "Insert on counttable" in "".join(shown["ADD_LINK"]["plans"])
    assert "Update on linktable" in "".join(shown["DELETE_LINK"]["plans"])
    assert shown["GET_LINKS_LIST"]["rows"] == plain.value(
        "SELECT max(count) FROM linkbench.counttable"
    )
    folder_of(tmp_path, count_link=COUNT)
    said = invoke(plain, commands.explain, "count_link", "--id", 7, "--queries", tmp_path)
    assert "WHERE id1 = 7" in said
    assert "Aggregate" in said
    assert_as_loaded(plain)
