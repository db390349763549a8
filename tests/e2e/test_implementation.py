"""`--implementation`: a user's folder of SQL, from the copy to the audit."""

import ast
import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo

import rowhop
from rowhop.runner import result_columns
from rowhop.suites.snb.operations import OPERATIONS
from rowhop_core import database
from tests.conftest import dropped_afterwards
from tests.support import in_process
from tests.support.database import STATEMENTS, Database
from tests.support.graph import Growth, day, write_lines
from tests.support.implementations import MINE, edit, file_of
from tests.support.in_process import as_json, command
from tests.support.model import Model
from tests.support.pooler import behind_pooler
from tests.support.validation import line_for

SHORT_RUN = {"operations": 400, "clients": 2, "implementation": "mine"}
FRIEND_COUNT = """
CREATE FUNCTION count_friend() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE "Person Facts" SET friends = friends + 1 WHERE id = NEW.person_id;
    RETURN NULL;
END $$;
CREATE TYPE mood AS ENUM ('fine');
CREATE TABLE "Person Facts" AS
SELECT person_id AS id, count(*) AS friends, json '{}' AS more, mood 'fine' AS mood
FROM knows GROUP BY person_id;
CREATE TRIGGER counted AFTER INSERT ON knows FOR EACH ROW EXECUTE FUNCTION count_friend();
"""
RECOUNT = """
UPDATE "Person Facts" AS f SET friends = (SELECT count(*) FROM knows WHERE person_id = f.id);
"""
IS1_AS_ROUTINE = """-- A profile.
CREATE FUNCTION is1_profile(who bigint)
RETURNS TABLE (a text, b text, c date, d text, e text, f bigint, g text, h timestamptz)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    ASSERT current_setting('work_mem') = '7MB';
    RETURN QUERY SELECT first_name, last_name, birthday, location_ip, browser_used, city_id,
        gender, created_at
    FROM person WHERE id = who;
END $$;
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A data set with a validation file, `v.csv`, that calls every operation."""
    growth, folder = Growth(seed=21), tmp_path_factory.mktemp("implementation") / "data"
    loaded = growth.grow([day(n // 20) for n in range(1500)], persons=40)
    loaded.write(folder)
    growth.write_parameters(folder / "substitution_parameters", span_days=70)
    added = growth.grow([day(80, 1000 * n) for n in range(600)])
    added.write_streams(folder)
    model = Model(loaded, added)
    reads = [(n, growth.read_arguments(n, 99)) for n in OPERATIONS if "INS" not in n]
    lines = [line_for(name, arguments, []) for name, arguments in added.inserts]
    write_lines(folder / "v.csv", lines + [line_for(*read, model.answer(*read)) for read in reads])
    return folder


@pytest.fixture(scope="module")
def template(new_database, files):
    """It has `tuned` and `mine`, a copy of textbook."""
    db = new_database()
    db.load(files, layout="plain")
    command("implementation", "new", db.folder / "mine")
    rowhop.load("snb", path=files, implementation=db.folder / "mine", dsn=db.dsn)
    return db


@pytest.fixture
def both(server, new_database, template, monkeypatch):
    with dropped_afterwards(server, new_database(f"TEMPLATE {template.name}")) as db:
        shutil.copytree(template.folder / "mine", db.folder / "mine")
        in_process.use(db, monkeypatch)
        yield db


def reload(files):
    return rowhop.load("snb", path=files, implementation="mine", replace=True)


def test_the_declared_columns_are_those_of_the_tuned_routines(template):
    with database.connect(template.dsn) as conn:
        for name, statement in STATEMENTS.items():
            columns = result_columns.of(conn, statement.sql, statement.parameter_types)
            assert result_columns.fault(name, OPERATIONS[name].result_types, columns) is None
            assert bool(OPERATIONS[name].result_types) == statement.read_only


def test_the_list_names_the_three_that_ship():
    listed = as_json("implementation", "list")["implementations"]
    assert [(one["name"], one["extensions"]) for one in listed] == [
        ("tuned", []),
        ("textbook", []),
        ("age", ["age"]),
    ]


def test_a_copy_goes_only_where_it_harms_nothing(both):
    for folder, refusal in (
        ("mine", "not an empty"),
        ("age", "share the name"),
        ("x_loading", "40"),
    ):
        with pytest.raises(rowhop.RowhopError, match=refusal):
            command("implementation", "new", folder)
    assert as_json("implementation", "new", "My second", "--from", "mine")["name"] == "my_second"


def test_a_changed_table_and_query_load_validate_and_run_beside_tuned(both, files):
    Path("mine/load/9_facts.sql").write_text(FRIEND_COUNT)
    Path("mine/implementation.toml").write_text('[settings]\nwork_mem = "7MB"')
    file_of("is1").write_text(IS1_AS_ROUTINE)
    with pytest.raises(rowhop.RowhopError, match=r"load/9_facts.sql differs. Load again"):
        rowhop.run("snb", **SHORT_RUN)
    reload(files)
    unchecked = rowhop.run("snb", **SHORT_RUN)
    assert (unchecked.status, unchecked.failed) == ("complete", 0)
    assert any("has not been validated" in warning for warning in unchecked.warnings)

    # The counts of friends are new, so reset.sql must learn of them.
    with pytest.raises(rowhop.RowhopError, match=r"reset.sql, the rows of Person Facts are not"):
        command("snb", "reset", *MINE)
    Path("mine/reset.sql").write_text(Path("mine/reset.sql").read_text() + RECOUNT)
    assert as_json("snb", "reset", *MINE)["removed"]["Person Facts"] == 0

    assert as_json("snb", "validate", *MINE)["lacking"] == []
    reload(files)
    mine, tuned = (
        rowhop.run("snb", **SHORT_RUN | {"implementation": n}) for n in ("mine", "tuned")
    )
    assert not [w for w in mine.warnings if "validated" in w or "kit's own" in w]
    assert (mine.implementation, tuned.implementation) == ("mine", "tuned")
    assert mine.server.settings["work_mem"] == "7MB"
    kept = Path(mine.folder, "implementation")
    assert (kept / "queries" / file_of("is1").name).read_text() == IS1_AS_ROUTINE
    names = {path.relative_to(kept).as_posix() for path in kept.rglob("*.*")}
    assert names == mine.implementation_folder.checksums.keys()
    compared = command("compare", tuned.folder, mine.folder)[1]
    assert 'implementation: "tuned" -> "mine"' in compared
    assert "The data differs" not in compared
    assert {name.split(".")[0] for name in as_json("check", "consistency")["checks"]} == {
        "snb",
        "snb_mine",
    }

    Path("mine/consistency.sql").unlink()
    assert "consistent, but snb_mine was not checked" in command("check", "consistency")[1]

    edit("ic2", "LIMIT 20", "LIMIT 10 + 10")
    edited = rowhop.run("snb", **SHORT_RUN)
    assert any("The SQL of IC2 has not been validated" in warning for warning in edited.warnings)
    compared = command("compare", mine.folder, edited.folder)[1]
    assert "snb.files.queries/ic2_" in compared
    assert "The SQL of IC2 has not been validated" in compared


@pytest.mark.parametrize(
    ("name", "text", "refusal"),
    [
        (
            "load/9.sql",
            "SELECT ';'; /* ; */\n\nSELECT 1,\n  oops;",
            r"9.sql, line 4: column \"oops",
        ),
        ("load/9.sql", "SELECT 1;\nSELECT 1 / 0;", r"9.sql, line 2: division by zero"),
        ("load/9.sql", "DROP TABLE likes;\ncommit;", r"9.sql, line 2: remove COMMIT"),
        ("load/9.sql", "CREATE VIEW v AS TABLE input_tag", r"only during the load: .*snb_mine.v"),
        ("queries/is4_message.sql", "\nSELECT x\nFROM nowhere", r"message.sql, line 3: relation"),
        ("queries/is4_message.sql", "SELECT now(), 'a'", r"line 1: it returns \(timestamp.*IS4"),
        ("queries/is1_profile.sql", IS1_AS_ROUTINE.replace("ASSERT", "ASERT"), r"e.sql, line 6"),
        ("queries/is1_profile.sql", IS1_AS_ROUTINE.replace("who bigint", ""), r"line 2: IS1 calls"),
        ("reset.sql", "SELECT 1;\n\nDELETE FROM gone;", r"reset.sql, line 3: relation"),
        ("drop.sql", "\nSELECT gone();", r"drop.sql, line 2: function gone"),
        ("implementation.toml", "[settings]\nwork_men = 1", r"toml: unrecognized .*work_men"),
        (
            "implementation.toml",
            'extensions = ["no_such"]',
            r"extension no_such, which this server",
        ),
    ],
)
def test_an_error_names_its_line_and_leaves_the_earlier_load_whole(
    template, files, tmp_path, name, text, refusal
):
    state = "SELECT document, (SELECT count(*) FROM snb_mine.likes) FROM snb_mine.manifest"
    before = template.sql(state)
    (shutil.copytree(template.folder / "mine", tmp_path / "mine") / name).write_text(text)
    options = {"implementation": tmp_path / "mine", "replace": True, "dsn": template.dsn}
    with pytest.raises(rowhop.RowhopError, match=refusal):
        rowhop.load("snb", path=files, **options)
    assert template.sql(state) == before
    assert template.value("SELECT to_regnamespace('snb_mine_loading')") is None


def test_bad_data_is_named_by_its_line_whatever_the_sql_would_accept(both, files):
    shutil.copytree(files, "data")
    [knows] = Path("data").rglob("person_knows_person*.csv")
    lines = knows.read_text().splitlines()
    write_lines(knows, [*lines, lines[1]])
    with pytest.raises(rowhop.RowhopError, match=rf"knows_person.*, line {len(lines) + 1}: "):
        reload("data")


@pytest.mark.parametrize(
    "theirs", ["VIEW public.v AS TABLE snb_mine.person", "TABLE snb_mine.notes (id int)"]
)
def test_a_load_drops_nothing_that_it_did_not_create(both, files, theirs):
    both.sql(f"CREATE {theirs}")
    with pytest.raises(rowhop.RowhopError, match=f"did not create:(?s:.*){theirs.split()[1]}"):
        reload(files)


def test_an_error_at_run_time_is_traced_to_its_line_in_the_routine(both):
    file_of("is1").write_text(IS1_AS_ROUTINE)
    [first, *_] = as_json("snb", "validate", "--only", "IS1", *MINE, status=1)["first_mismatches"]
    assert first["actual"].endswith("assertion failed (mine/queries/is1_profile.sql, line 6)")


def test_what_is_lacking_makes_the_mix_partial(both, files):
    file_of("ic14").unlink()
    with pytest.raises(rowhop.RowhopError, match="has no file for IC14"):
        rowhop.run("snb", **SHORT_RUN)
    Path("mine/implementation.toml").write_text('[lacks]\nIC14 = "Too hard."\nins7 = "No time."')
    run = rowhop.run("snb", **SHORT_RUN)
    assert (run.failed, OPERATIONS.keys() - run.operations) == (0, {"IC14", "INS3", "INS7"})
    assert "The mix is partial: this implementation cannot run IC14, INS3, INS7" in run.warnings[0]
    with pytest.raises(rowhop.RowhopError, match=r"lacks IC14\. Too hard"):
        rowhop.run("snb", only="IC14", **SHORT_RUN)
    assert as_json("snb", "validate", *MINE)["lacking"] == ["IC14", "INS3", "INS7"]
    with pytest.raises(rowhop.RowhopError, match=r"v.csv, line 1: the implementation lacks INS"):
        command("snb", "validate", files / "v.csv", *MINE)


def test_queries_replace_an_operation_of_a_folder(both):
    Path("own").mkdir()
    Path("own/IS1.sql").write_text(
        IS1_AS_ROUTINE.replace("first_name, last_name", "'a', 'b'").replace("= '7MB'", "> ''")
    )
    result = as_json("snb", "validate", "--only", "IS1", "--queries", "own", *MINE, status=1)
    assert result["first_mismatches"][0]["field"] == "firstName"


def test_a_matrix_loads_and_runs_what_either_key_names(both, files):
    Path("plans").mkdir()
    Path("plans/m.toml").write_text(
        f'workload = "snb"\nrepeats = 1\n[load]\npath = "{files}"\n[run]\noperations = 100\n'
        '[variants.a.run]\nimplementation = "../mine"\n'
        '[variants.b.load]\nimplementation = "textbook"'
    )
    command("matrix", "plans/m.toml", "--replace", "--out", "m")
    runs = map(rowhop.read_run, (path.parent for path in Path("m").rglob("run.json")))
    assert {run.label: run.implementation for run in runs}.items() >= {
        ("a", "mine"),
        ("b", "textbook"),
    }


@pytest.mark.any_server
def test_an_ordinary_role_loads_validates_explains_and_runs(db, files, monkeypatch):
    db.sql(f"CREATE ROLE {db.name} LOGIN; GRANT CREATE ON DATABASE {db.name} TO {db.name}")
    in_process.use(Database(make_conninfo(db.dsn, user=db.name), db.folder), monkeypatch)
    command("implementation", "new", "mine")
    with pytest.raises(rowhop.RowhopError, match="rowhop snb load --implementation mine"):
        rowhop.run("snb", **SHORT_RUN)
    reload(files)
    assert as_json("snb", "validate", *MINE)["answered_by"] == "tuned"
    assert db.value("SELECT to_regnamespace('snb')") is None
    assert rowhop.run("snb", **SHORT_RUN).failed == 0
    assert "actual time" in as_json("snb", "explain", "IC2", *MINE)["plans"][0]


def test_the_settings_travel_through_a_pooler_and_stay_with_no_session(both, files, pgbouncer):
    Path("mine/implementation.toml").write_text(
        'on_connect = "SELECT 1"\nsettings.work_mem = "7MB"'
    )
    file_of("is1").write_text(IS1_AS_ROUTINE)
    with behind_pooler(pgbouncer, both, "transaction", size=6) as pooled:
        rowhop.load("snb", path=files, implementation="mine", replace=True, dsn=pooled.dsn)
        run = rowhop.run("snb", dsn=pooled.dsn, **SHORT_RUN)
        assert (run.pooler.mode, run.failed, run.operations["IS1"].count > 0) == (
            "transaction",
            0,
            True,
        )
        paths = {pooled.value("SHOW search_path") for _ in range(12)}
    assert paths == {'"$user", public'}


def test_a_folder_is_audited_and_crashed(private, files, tmp_path, monkeypatch):
    monkeypatch.setenv("ROWHOP_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ROWHOP_REPORT", "0")
    monkeypatch.delenv("ROWHOP_DSN", raising=False)
    monkeypatch.chdir(tmp_path)
    command("implementation", "new", "mine")
    audit = ["audit", "--data", files, "--validation", files / "v.csv", *MINE]
    timing = ["-T", 0.5, "--warmup", 0, "--rate", 200, "--crash-after", 0.3]
    report = json.loads(command(*audit, *timing, "--json")[1])
    assert report["validation"]["mismatches"] == 0
    assert set(report["consistency"].values()) == {0}
    assert (report["recovery"]["acknowledged"] > 0, report["recovery"]["lost"]) == (True, 0)
    with tarfile.open(Path(report["folder"], "supplementary.tar.gz")) as bundle:
        assert {n.split("/")[1] for n in bundle.getnames() if n.startswith("sql/")} == {"mine"}
    Path("mine/written.sql").unlink()
    with pytest.raises(rowhop.RowhopError, match=r"crash test needs mine/written\.sql"):
        command(*audit)


def tuned_names_in(source):
    """A qualified name in a text, or the tuned load, whose module the driver needs otherwise."""
    texts = [n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Constant)]
    qualified = re.compile(r"(?<![\w.])snb\.(?!tcr$)|'snb'")  # snb.tcr is a field of a run.
    named = [text for text in texts if isinstance(text, str) and qualified.search(text)]
    return named + re.findall(r"loading\.load\b", source)


def test_only_the_tuned_implementation_names_its_tables():
    assert tuned_names_in('query = f"SELECT id FROM snb.{table}"') == ["SELECT id FROM snb."]
    package = Path(rowhop.__file__).parent
    paths = [*package.glob("suites/snb/**/*.py"), *package.glob("studies/**/*.py")]
    assert [path.name for path in paths if tuned_names_in(path.read_text())] == ["tuned.py"]
