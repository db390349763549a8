"""`--queries` installs a copy of a routine as the load does, or says where it could not."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict

from rowhop.runner import own_queries
from rowhop.suites.graph import kernels, paths
from rowhop.suites.graph.options import SscaOptions
from rowhop.suites.graph.traversals import Traversals
from rowhop.suites.linkbench import own_sql
from rowhop.suites.linkbench.workload.statements import STATEMENTS
from rowhop.suites.snb.tuned import Tuned
from rowhop_core import database
from rowhop_core.errors import InputError
from rowhop_loader import routines
from rowhop_loader.linkbench import key_use
from tests.conftest import dropped_afterwards
from tests.release.stored import RELEASES
from tests.support.servers import has_citus, plain_server

pytestmark = pytest.mark.any_server

SQL = Path(__file__).resolve().parents[2] / "sql"
LINKBENCH = list(STATEMENTS.values())
SNB = list(Tuned().statements.values())
TRAVERSALS = [read.statement for read in Traversals(list(paths.STUDY.values())).reads]
KERNELS = [read.statement for read in kernels.Kernels(kernels.NAMES, SscaOptions()).reads]


def source(name, schema="linkbench"):
    return next(SQL.glob(f"*/{schema}/{name}.sql")).read_text()


def edited(name, *replacements):
    text = source(name)
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


@contextmanager
def installed(db, folder, files, schema="linkbench", statements=LINKBENCH):
    for name, text in files.items():
        (folder / f"{name}.sql").write_bytes(text.encode())
    with (
        database.connect(db.dsn) as conn,
        own_queries.installed(
            conn,
            db.dsn,
            schema,
            folder,
            statements,
            own_sql.fit if schema == "linkbench" else lambda _: [],
        ) as own,
    ):
        yield own


def definitions(db, schema):
    """Source, settings, volatility, cost and all else that CREATE can say, by routine."""
    rows = db.sql(
        "SELECT proname, pg_get_functiondef(oid) FROM pg_proc"
        " WHERE pronamespace = %s::regnamespace AND prorettype <> 'trigger'::regtype",
        schema,
    )
    return {name: text.replace("_queries.", ".") for name, text in rows}


def assert_copies_are_the_kits(db, folder, schema, statements, windows=False):
    files = {path.stem: path.read_text() for path in SQL.glob(f"*/{schema}/*.sql")}
    if windows:
        files = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    with installed(db, folder, files, schema, statements) as own:
        assert definitions(db, f"{schema}_queries") == definitions(db, schema)
        assert own.sql == {
            s.operation: s.sql.replace(f"{schema}.", f"{schema}_queries.") for s in statements
        }
        return own.warnings[1:]


@pytest.fixture(scope="module")
def graph(server, new_database):
    with dropped_afterwards(server, new_database()) as db:
        db.load_linkbench(graph={"nodes": 60, "max_degree": 10}, partitions=4)
        yield db


@pytest.mark.parametrize(
    ("load", "windows"),
    [
        ({}, False),
        ({"partitions": 3}, True),
        ({"partitions": 65}, False),
        ({"layout": "plain"}, True),
    ],
)
def test_copies_of_all_linkbench_routines_equal_the_kits(db, tmp_path, load, windows):
    db.load_linkbench(graph={"nodes": 10, "max_degree": 5}, **load)
    assert assert_copies_are_the_kits(db, tmp_path, "linkbench", LINKBENCH, windows) == []
    planned_once = [text for text in definitions(db, "linkbench").values() if "generic" in text]
    assert len(planned_once) == (0 if load.get("partitions") == 65 else 9)


@pytest.mark.parametrize(
    ("schema", "statements", "unused"),
    [
        ("snb", SNB + TRAVERSALS, "add_tag add_to_person neighbours"),
        ("ssca", KERNELS, "neighbours"),
    ],
    ids=["snb", "ssca"],
)
def test_copies_of_all_other_routines_equal_the_kits(db, tmp_path, schema, statements, unused):
    load = (
        ["--scale", 3]
        if schema == "ssca"
        else [RELEASES[-1].unpack(db.folder, "inputs") / "inputs/snb"]
    )
    db.rowhop(schema, "load", *load)
    assert assert_copies_are_the_kits(db, tmp_path, schema, statements, windows=True) == [
        f"{name}.sql: no operation here calls your {name}, so it was not measured."
        for name in unused.split()
    ]


BEGIN, END, FILTER = "\nBEGIN\n", "END;\n$$", "n.id = get_node.id AND n.type = get_node.type"
SMALL_EDITS = {
    "comments": (BEGIN, "\n-- BEGIN it's\nBEGIN /* END; /* or */ */\n", END, "END; -- END\n$$"),
    "declare": (
        BEGIN,
        "\nDECLARE\n  part linkbench.nodetable%ROWTYPE;\n  b linkbench.nodetable;\nBEGIN\n",
    ),
    "own part": (BEGIN, "\nDECLARE part int := 2048;\nBEGIN\n", "get_node.type", "part"),
    "renamed": ("(id bigint", '("Wanted" int8', "n.id = get_node.id", 'id = "Wanted"'),
    "unnamed": ("(id bigint", "(bigint", "n.id = get_node.id", "($1 = n.id)"),
    "exception": (END, "EXCEPTION WHEN division_by_zero THEN\n    RETURN;\nEND -- done\n$$"),
    "label": (BEGIN, "\n<<main>>\nBEGIN\n", END, "END main$$"),
    "lower case": ("BEGIN\n    RETURN", "begin return", ";\nEND;\n$$", "; end $b$", "$$", "$b$"),
    "no alias": (" AS n\n", "\n", "n.", "nodetable."),
    "quoted": ("FROM linkbench.nodetable", 'FROM LinkBench . "nodetable"'),
    "two lines": (FILTER, f"{FILTER} AND length('a\nb') = 3"),
    "cursor": (
        BEGIN,
        "\nDECLARE c CURSOR FOR SELECT FROM linkbench.counttable k WHERE k.id = $1;\nBEGIN\n",
    ),
    "join": (" AS n\n", " AS n LEFT JOIN linkbench.counttable c ON c.id = $1 AND c.count < 0\n"),
}
"""None changes the answer, and all use only rows of the first argument."""

OTHER_ROWS = {
    "next id": ("get_node.id AND", "get_node.id + 1 AND"),
    "or": (FILTER, f"{FILTER} OR n.id = 7"),
    "not": ("n.id = get_node.id", "NOT (n.id = get_node.id)"),
    "case": (FILTER, "CASE WHEN true AND n.id = $1 AND true THEN false ELSE true END"),
    "subquery": (FILTER, "(SELECT true WHERE true AND n.id = $1) IS NULL"),
    "union": (
        f"WHERE {FILTER}",
        "UNION SELECT n.* FROM (SELECT 1::int8 id, 1, 1::int8, 1, ''::bytea) n WHERE n.id = $1",
    ),
    "right join": (
        f"linkbench.nodetable AS n\n    WHERE {FILTER}",
        "(SELECT) AS one RIGHT JOIN linkbench.nodetable AS n ON n.id = $1",
    ),
    "assigned": (BEGIN, "\nBEGIN\n    id := id + 1;\n"),
    "into": (BEGIN, "\nDECLARE x int; BEGIN\n    SELECT 1, 5 INTO x, id;\n"),
    "shadowed": (
        *("(id bigint", "(k bigint", "get_node.id", "k"),
        *(BEGIN, "\nDECLARE k bigint := 9;\nBEGIN\n"),
    ),
    "column": (BEGIN, "\n#variable_conflict use_column\nBEGIN\n", "get_node.id", "id"),
    "second argument": ("get_node.id AND", "get_node.type - 2040 AND"),
    "dynamic": ("SELECT n.id", "EXECUTE 'SELECT n.id", FILTER, "n.id = $1' USING id"),
    "search path": ("FROM linkbench.", "FROM ", "STABLE", "STABLE SET search_path = linkbench"),
    "language sql": ("plpgsql", "sql", "BEGIN\n    RETURN QUERY\n", "", END, "$$"),
}
"""Most of these need rows of another shard."""


def keeps_to_its_key(db, text):
    with database.connect(db.dsn) as conn, conn.transaction(force_rollback=True):
        conn.execute("CREATE SCHEMA mine")
        conn.execute(text.replace("FUNCTION linkbench.", "FUNCTION mine."))
        [routine] = routines.of_schema(conn, "mine")
    return key_use.keeps_to_its_key(routine)


@pytest.mark.parametrize("edit", SMALL_EDITS)
def test_a_small_edit_can_still_go_to_one_shard(graph, edit):
    assert keeps_to_its_key(graph, edited("get_node", *SMALL_EDITS[edit]))


@pytest.mark.parametrize("edit", OTHER_ROWS)
def test_an_edit_that_may_need_other_rows_cannot(graph, edit):
    assert not keeps_to_its_key(graph, edited("get_node", *OTHER_ROWS[edit]))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("get_links_list", "AS l\n", "AS l JOIN linkbench.nodetable AS n ON n.id = l.id2\n"),
        ("update_node", "SET version", "SET id = 99, version"),
        ("change_count", "(\n        id1,", "(\n        id1 + 1,"),
        ("change_count", "        0\n    )", "        0\n    ), (1, 1, 1, 1, 1)"),
        ("change_count", "(id, link_type) DO", "ON CONSTRAINT counttable_pkey DO"),
    ],
)
def test_nor_can_a_join_to_the_far_end_or_a_write_of_another_key(graph, name, old, new):
    assert keeps_to_its_key(graph, source(name))
    assert not keeps_to_its_key(graph, edited(name, old, new))


@pytest.mark.parametrize(
    ("file", "before", "operations"),
    [
        ("change_count", "", {"ADD_LINK", "UPDATE_LINK", "DELETE_LINK"}),
        ("add_link", source("add_link"), {"ADD_LINK"}),
    ],
    ids=["in its own file", "in an operation's file"],
)
def test_an_edited_helper_runs_although_the_kits_routines_call_it(
    graph, tmp_path, file, before, operations
):
    helper = edited("change_count", BEGIN, "\nBEGIN\n    RAISE NOTICE 'mine';\n")
    with installed(graph, tmp_path, {file: before + helper}) as own, graph.connect() as conn:
        assert (set(own.sql), own.warnings[1:]) == (operations, [])
        copies = definitions(graph, "linkbench_queries")
        assert copies["store_link"] == definitions(graph, "linkbench")["store_link"]
        notices = []
        conn.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        with conn.transaction(force_rollback=True):
            conn.execute("SELECT linkbench_queries.add_link(1, 5, 999, '', 0)")
        assert notices == ["mine"]


def test_a_routine_in_sql_may_call_a_helper_of_a_later_file(graph, tmp_path):
    files = {
        "count_link": "/*\nCREATE FUNCTION linkbench.get_node(\n*/\n"
        "CREATE FUNCTION linkbench.count_link(bigint, bigint) RETURNS bigint"
        " RETURN linkbench.seven() + (SELECT count(*) FROM linkbench.get_node($1));",
        "delete_node": source("delete_node") + "CREATE FUNCTION seven() RETURNS int RETURN 7;",
    }
    with installed(graph, tmp_path, files):
        assert graph.value("SELECT linkbench_queries.count_link(1, 1)") == 8


def test_an_error_has_the_line_of_the_users_file(graph, tmp_path):
    text = edited("get_node", "WHERE", "WHERE WHERE").replace("\n", "\r\n")
    with (
        pytest.raises(InputError, match=r"get_node\.sql, line 11: syntax error"),
        installed(graph, tmp_path, {"get_node": text}),
    ):
        pass


def test_a_run_keeps_a_statement_as_typed_and_records_helpers_and_warnings(db):
    db.load_linkbench(graph={"nodes": 60, "max_degree": 10}, partitions=4)
    statement = "SELECT * FROM linkbench.nodetable WHERE id = $1"
    (db.folder / "get_node.sql").write_text(statement)
    (db.folder / "store_link.sql").write_text(source("store_link"))
    record = db.json("linkbench", "run", "--requests", 300, "-c", 1, "--queries", ".")
    assert (record["failed"], sorted(record["queries"])) == (0, ["GET_NODE", "store_link"])
    assert Path(record["folder"], "queries/store_link.sql").read_text() == source("store_link")
    warnings = "\n".join(record["warnings"])
    assert "GET_NODE, ADD_LINK, UPDATE_LINK ran your own SQL" in warnings
    assert record["linkbench"]["calls"] == "routines"
    calls = [call["sql"] for call in record["slowest"] if call["operation"] == "GET_NODE"]
    assert calls[0].startswith(statement.removesuffix("$1"))


@pytest.mark.skipif(not has_citus(), reason="Citus is not installed for this PostgreSQL")
def test_on_citus_a_copy_goes_to_its_shard_unless_it_needs_other_rows(tmp_path):
    def delegated(schema):
        return db.sql(
            "SELECT proname FROM pg_dist_object JOIN pg_proc AS p ON p.oid = objid"
            " WHERE force_delegation AND pronamespace = %s::regnamespace"
            " AND proname <> 'isolation_at' ORDER BY 1",
            schema,
        )

    with ExitStack() as stack:
        preload = "shared_preload_libraries='citus'"
        db, worker = (stack.enter_context(plain_server(tmp_path, preload)) for _ in range(2))
        for node, function in [(db, "citus_set_coordinator_host"), (worker, "citus_add_node")]:
            node.sql("CREATE EXTENSION citus")
            place = conninfo_to_dict(node.dsn)
            db.sql(f"SELECT {function}(%s, %s)", place["host"], int(place["port"]))
        db.load_linkbench(graph={"nodes": 30, "max_degree": 5}, layout="citus", partitions=4)
        files = {path.stem: path.read_text() for path in SQL.glob("*/linkbench/*.sql")}
        with installed(db, tmp_path, files) as own:
            kits = definitions(db, "linkbench")
            del kits["isolation_at"]
            assert definitions(db, "linkbench_queries") == kits
            assert not [text for text in kits.values() if "force_generic_plan" in text]
            assert delegated("linkbench_queries") == delegated("linkbench") != []
            assert not [text for text in own.warnings if "only rows of the first" in text]
        elsewhere = {"delete_link": edited("delete_link", "change_count(id1", "change_count(id2")}
        with installed(db, tmp_path, elsewhere) as own:
            assert ("delete_link",) not in delegated("linkbench_queries")
            assert "delete_link runs on the Citus coordinator" in own.warnings[1]
        record = db.json("linkbench", "run", "-c", 1, "--requests", 500, "--queries", ".")
        assert record["failed"] == 0
