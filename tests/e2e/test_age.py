"""The implementation in Apache AGE, as an ordinary role in a database with a linguistic order."""

import shutil
from collections import Counter
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import rowhop
from rowhop.results.samples import Write
from rowhop.suites.snb import choice
from rowhop.suites.snb.durability import damaged_writes
from rowhop.suites.snb.operations import OPERATIONS
from rowhop_core import database
from tests.conftest import dropped_afterwards
from tests.support import in_process
from tests.support.database import Database
from tests.support.graph import Growth, day, write_lines
from tests.support.model import Model
from tests.support.validation import line_for

FOLDER = Path(__file__).parents[2] / "sql" / "implementations" / "age"
AGE = ["--implementation", "age"]


@pytest.fixture(scope="module")
def growth_files(tmp_path_factory):
    """A data set with `v.csv`: inserts, then every read with a naive model's answer."""
    growth, folder = Growth(seed=21), tmp_path_factory.mktemp("age")
    loaded = growth.grow([day(n // 20) for n in range(1500)], persons=40)
    loaded.write(folder)
    growth.write_parameters(folder / "substitution_parameters", span_days=70)
    added = growth.grow([day(80, 1000 * n) for n in range(600)])
    added.write_streams(folder)
    model = Model(loaded, added)
    reads = [(n, growth.read_arguments(n, 99)) for n in [*OPERATIONS] * 8 if "INS" not in n]
    lines = [line_for(name, arguments, []) for name, arguments in added.inserts]
    write_lines(folder / "v.csv", lines + [line_for(*read, model.answer(*read)) for read in reads])
    return folder, added.inserts


@pytest.fixture(scope="module")
def loaded(server, new_database, request):
    with psycopg.connect(server.dsn()) as conn:
        if not conn.execute("SELECT FROM pg_available_extensions WHERE name = 'age'").rowcount:
            pytest.skip("Apache AGE is not installed for this PostgreSQL")
    made = new_database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
    with dropped_afterwards(server, made) as admin:
        admin.sql(
            "CREATE ROLE age_user LOGIN; CREATE EXTENSION age;"
            " GRANT USAGE ON SCHEMA ag_catalog TO age_user;"
            f" GRANT CREATE ON DATABASE {admin.name} TO age_user"
        )
        db = Database(make_conninfo(admin.dsn, user="age_user"), admin.folder)
        db.rowhop("snb", "load", request.getfixturevalue("growth_files")[0], *AGE)
        yield db


@pytest.fixture
def age(loaded, monkeypatch):
    in_process.use(loaded, monkeypatch)
    return loaded


def in_graph(db):
    conn = db.connect(options="-c search_path=snb_age,ag_catalog -c timezone=UTC")
    conn.execute("SELECT 'null'::agtype")
    return conn


def test_every_operation_agrees_with_the_model_twice(age, growth_files):
    for _ in range(2):
        result = age.json("snb", "validate", growth_files[0] / "v.csv", *AGE)
        assert result["checked"] > 600
        assert not result["mismatches"]


def test_it_passes_the_validation_without_a_file(age):
    result = age.json("snb", "validate", *AGE)
    assert result["checked"] > 500
    assert not result["mismatches"]


def test_the_mix_runs_serializable_and_leaves_the_graph_consistent(age):
    run = rowhop.run("snb", implementation="age", clients=4, operations=1500, warmup=0)
    assert (run.status, run.failed, run.isolation) == ("complete", 0, "serializable")
    assert run.operations["INS7"].count > 0
    assert "snb_age.friendships_both_ways" in age.rowhop("check", "consistency").stdout


def test_a_load_replaces_the_graph_and_a_failed_one_leaves_it(age, growth_files, tmp_path):
    data = growth_files[0]
    rowhop.load("snb", data, implementation="age", replace=True)
    broken = shutil.copytree(FOLDER, tmp_path / "age")
    (broken / "load" / "9_fails.sql").write_text("SELECT 1 / 0;")
    with pytest.raises(rowhop.RowhopError, match=r"9_fails\.sql, line 1"):
        rowhop.load("snb", data, implementation=str(broken), replace=True)
    age.rowhop("snb", "validate", data / "v.csv", *AGE)


def test_bounds_on_indexed_dates_are_exact(age):
    """AGE's B-tree indexes confuse > with >=."""
    at, before, after = day(900), day(900, -1), day(900, 1)
    with in_graph(age) as conn, conn.transaction(force_rollback=True):
        conn.execute("SET LOCAL enable_seqscan = off")
        for id in (-1, -2):
            conn.execute(
                "CALL ins1_add_person(%s, '', '', '', '1990-01-01', %s, '', '', 11,"
                " '{}', '{}', '{}', '{}', '{}')",
                [id, at],
            )
        conn.execute("CALL ins8_add_friendship(-1, -2, %s)", [at])
        conn.execute("CALL ins4_add_forum(-1, 'New', %s, -1, '{}')", [at])
        conn.execute("CALL ins5_add_member(-1, -2, %s)", [at])
        for country in (2, 3):
            post = "CALL ins6_add_post(%s, '', %s, '', '', '', 'x', 1, -2, -1, %s, '{}')"
            conn.execute(post, [-country, at, country])

        forums = "SELECT * FROM ic5_new_groups(-1, %s)"
        assert [conn.execute(forums, [t]).fetchall() for t in (before, at)] == [[("New", 2)], []]
        visitors = "SELECT total FROM ic3_visitors(-1, 'Peru', 'Chad', %s, 1)"
        assert [conn.execute(visitors, [t]).fetchall() for t in (at, after)] == [[(2,)], []]


def test_written_sql_tells_whole_inserts_from_absent_and_partial_ones(age, growth_files):
    data, inserts = growth_files
    implementation = choice.choose("age")
    journal = [(name, Write(0, arguments, 0, 0, [])) for name, arguments in inserts]

    def damage(conn):
        return Counter(kind for kind, _ in damaged_writes(implementation, conn, journal))

    age.rowhop("snb", "reset", *AGE)
    with database.connect(age.dsn) as conn:
        assert damage(conn) == {"lost": len(inserts)}
        age.rowhop("snb", "validate", data / "v.csv", *AGE)
        assert not damage(conn)
        with conn.transaction(force_rollback=True):
            conn.execute('DELETE FROM "HAS_CREATOR"')
            messages = sum(name in ("INS6", "INS7") for name, _ in inserts)
            assert damage(conn) == {"partial": messages}


def test_consistency_finds_planted_faults(age):
    queries = (FOLDER / "consistency.sql").read_text().split(";")[:-1]
    with in_graph(age) as conn, conn.transaction(force_rollback=True):
        conn.execute('DELETE FROM "KNOWS" WHERE start_id < end_id')
        conn.execute('DELETE FROM "Forum"; DELETE FROM "HAS_CREATOR"; DELETE FROM "REPLY_OF"')
        assert [conn.execute(query).fetchone()[1] > 0 for query in queries] == [True] * 4


def test_text_stays_text_and_a_missing_vertex_is_an_error(age):
    title = '$$ "é" \\n \'}) DETACH DELETE moderator //'
    with in_graph(age) as conn, conn.transaction(force_rollback=True):
        [(person,)] = conn.execute("""SELECT properties::jsonb -> 'id' FROM "Person" LIMIT 1""")
        add = "CALL ins4_add_forum(%s, %s, now(), %s, %s)"
        conn.execute(add, [-7, title, person, "{}"])
        assert conn.execute("SELECT stored('Forum', -7) ->> 'title'").fetchall() == [(title,)]
        for arguments in [[-8, "", -1, "{}"], [-8, "", person, "{-1}"]]:
            with pytest.raises(psycopg.errors.ForeignKeyViolation), conn.transaction():
                conn.execute(add, arguments)
