"""The SNB commands reach the data only through the implementation that is chosen for them."""

import ast
import json
import re
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import rowhop
from rowhop.cli.audit import audit
from rowhop.cli.benchmarks import group_for
from rowhop.config.models import RunOptions
from rowhop.runner.execution import execute
from rowhop.suites.snb import choice
from rowhop.suites.snb.benchmark import Snb
from rowhop.suites.snb.implementation import Implementation
from rowhop.suites.snb.operations import OPERATIONS
from rowhop.suites.snb.options import SnbOptions
from rowhop.suites.snb.tuned import Tuned
from rowhop.terminal.console import Reporter
from rowhop_core import database
from rowhop_loader import definitions, manifest, routines
from rowhop_loader.consistency import Finding
from rowhop_loader.snb import tables
from tests.support.graph import Growth, day, write_lines
from tests.support.model import Model
from tests.support.validation import line_for

TUNED = Tuned()


def renamed(sql):
    sql = re.sub(rf"\bsnb\.({'|'.join(tables.ALL)})\b", r"store.\1", sql)
    return re.sub(r"\b(?=(ic|is|ins)\d+_)", "my_", sql.replace("snb.", "mine."))


class Renamed(Implementation):
    """The tuned design, with its routines renamed and its tables in a schema that nobody is told.

    It returns to the loaded state by copying the tables back.
    """

    schema = "mine"

    @property
    def statements(self):
        return {name: replace(s, sql=renamed(s.sql)) for name, s in TUNED.statements.items()}

    def load(self, dsn, request, files):
        loaded = TUNED.load(dsn, replace(request, layout="plain"), files)
        with database.connect(dsn) as conn, conn.transaction():
            conn.execute("CREATE SCHEMA mine; CREATE SCHEMA store; CREATE SCHEMA copies")
            for table in tables.ALL:
                conn.execute(f"CREATE TABLE copies.{table} AS TABLE snb.{table}")
                conn.execute(f"ALTER TABLE snb.{table} SET SCHEMA store")
            conn.execute("SET LOCAL check_function_bodies = off")
            for routine in routines.of_schema(conn, "snb"):
                conn.execute(renamed(routine.definition))
            conn.execute("DROP SCHEMA snb CASCADE; CREATE TABLE mine.notes (id int PRIMARY KEY)")
            defined = definitions.take(conn, "mine")
            manifest.create(conn, "mine", replace(loaded.manifest, definitions=defined))
        return loaded

    def ensure_fresh(self, conn, dsn, progress):
        if manifest.require(conn, "mine").kit_wrote:
            self.reset(conn, dsn, None)
        return manifest.require(conn, "mine")

    def reset(self, conn, dsn, steps):
        removed = {}
        for table in tables.ALL:
            columns = database.scalar(
                conn,
                "SELECT string_agg(attname, ', ') FROM pg_attribute"
                " WHERE attrelid = %s::regclass AND attnum > 0 AND attgenerated = ''",
                f"store.{table}",
            )
            before = conn.execute(f"DELETE FROM store.{table}").rowcount
            copy = f"INSERT INTO store.{table} ({columns}) SELECT {columns} FROM copies.{table}"
            removed[table] = before - conn.execute(copy).rowcount
        return removed

    def before_writing(self, conn):
        manifest.save(conn, "mine", replace(manifest.require(conn, "mine"), kit_wrote=True))

    def after_writing(self, conn, dsn, progress, *, hurry=False):
        pass

    def warnings(self, conn):
        return ["This is the renamed design."]

    def rows_of(self, kind):
        return renamed(TUNED.rows_of(kind))

    def check_consistency(self, dsn, progress):
        orphans = "FROM store.knows WHERE friend_id NOT IN (SELECT id FROM store.person)"
        with database.connect(dsn) as conn:
            return [
                Finding("mine.knows", database.scalar(conn, f"SELECT count(*) {orphans}"), None)
            ]

    def look_up_insert(self, operation):
        return renamed(TUNED.look_up_insert(operation))

    def sql_folders(self):
        return {"mine": Path(__file__).parent.parent / "support"}


@pytest.fixture
def files(tmp_path):
    """A data set with a validation file, `v.csv`, that calls every operation."""
    growth, folder = Growth(seed=21), tmp_path / "data"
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


@pytest.fixture
def renamed_is_chosen(monkeypatch, tmp_path):
    monkeypatch.setitem(choice.IMPLEMENTATIONS, "tuned", Renamed)
    monkeypatch.setenv("ROWHOP_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ROWHOP_REPORT", "0")
    monkeypatch.delenv("ROWHOP_DSN", raising=False)
    monkeypatch.chdir(tmp_path)


def invoke(command, *arguments):
    """In this process, since no other knows the renamed implementation."""
    words = [*map(str, arguments), "--json"]
    done = CliRunner().invoke(command, words, catch_exceptions=False, standalone_mode=False)
    return json.loads(done.stdout)


@pytest.mark.usefixtures("renamed_is_chosen")
def test_another_implementation_loads_validates_explains_runs_and_resets(db, files, monkeypatch):
    def snb(*arguments):
        return invoke(group_for("snb"), *arguments, "--dsn", db.dsn)

    snb("load", files)
    assert db.value("SELECT to_regnamespace('snb')") is None
    validated = snb("validate", files / "v.csv")
    assert (validated["mismatches"], validated["lacking"]) == (0, [])
    assert snb("reset")["removed"]["message"] > 0
    for operation in ("IC2", "IS4", "INS8"):
        explained = snb("explain", operation)
        assert f"mine.my_{operation.lower()}_" in explained["call"]
        assert len(explained["plans"]) > 1

    # Now it is not the default, and only the options of a run name it.
    monkeypatch.setattr(choice, "IMPLEMENTATIONS", {"tuned": Tuned, "renamed": Renamed})
    options = SnbOptions(operations=1000, implementation="renamed")
    run = execute(Snb(), db.dsn, RunOptions(duration_s=600, report=False), options, Reporter())
    assert (run.status, run.failed, run.succeeded >= 1000) == ("complete", 0, True)
    assert "This is the renamed design." in run.warnings
    assert db.value("SELECT count(*) FROM store.added_message") == sum(
        run.operations[name].count for name in ("INS6", "INS7")
    )


@pytest.mark.usefixtures("renamed_is_chosen")
def test_another_implementation_is_audited_and_crashed(private, files):
    timing = ["-T", 0.5, "--warmup", 0, "--rate", 200, "--crash-after", 0.3]
    report = invoke(audit, "--data", files, "--validation", files / "v.csv", *timing)
    assert report["validation"]["mismatches"] == 0
    assert report["consistency"] == {"mine.knows": 0}
    assert [index.split()[3] for index in report["load"]["indexes"]] == ["notes_pkey"]
    assert (report["recovery"]["acknowledged"] > 0, report["recovery"]["lost"]) == (True, 0)
    with tarfile.open(Path(report["folder"], "supplementary.tar.gz")) as bundle:
        assert {n.split("/")[1] for n in bundle.getnames() if n.startswith("sql/")} == {"mine"}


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
