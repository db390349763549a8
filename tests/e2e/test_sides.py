"""The servers and the data of `rowhop ab`, a matrix's builds and setups, and --plans."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import rowhop
from rowhop.results import plans
from rowhop.results.settings import differences
from rowhop.runner import execution
from rowhop.server import installations
from rowhop.studies.ab import sides
from rowhop.studies.matrix import execution as matrices
from rowhop.studies.matrix import plan
from rowhop_core.errors import InputError, RowhopError, ServerError
from rowhop_core.progress import Silent
from tests.support.database import wait_until
from tests.support.servers import programs

TINY = ["load.nodes=300", "load.max-degree=20", "load.layout=plain", "run.requests=100"]
SCRATCH = "SELECT count(*) FROM pg_database WHERE datname ^@ 'rowhop_'"
HAS_INDEX = "SELECT to_regclass('linkbench.by_type') IS NOT NULL"
INDEX = "setup=CREATE INDEX CONCURRENTLY by_type ON nodetable (type)"


class Notes(Silent):
    def __init__(self):
        self.text = ""

    def note(self, text):
        self.text += f"{text}\n"

    def pulse(self, phase, sample): ...


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ROWHOP_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ROWHOP_REPORT", "0")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


def value(dsn, query):
    with psycopg.connect(dsn, autocommit=True) as conn:
        return conn.execute(query).fetchone()[0]


def run(side, **options):
    options = replace(side.options, **options)
    return execution.execute(side.benchmark, side.dsn, options, side.workload_options, Notes())


@pytest.fixture
def graph(db):
    rowhop.load("linkbench", nodes=300, max_degree=20, layout="plain", jobs=1, dsn=db.dsn)
    return db


def ready(workload, both, a, b, dsn, *, may_replace=False, notes=None):
    return sides.ready(sides.variants(workload, both, a, b), dsn, may_replace, notes or Notes())


def matrix(text, dsn):
    Path("m.toml").write_text(text)
    request = matrices.MatrixRequest(plan.read(Path("m.toml"), {}), dsn, Path("out"), False)
    done = matrices.execute(request, Notes(), lambda: None)
    assert not done.refusal
    return [one for _, _, one in done.runs]


def test_autovacuum_analyzes_neither_copy_but_may_the_original(graph):
    kept = "SELECT count(*) FROM pg_class WHERE reloptions::text ~ 'analyze_threshold=2147483647'"
    with ready("linkbench", [], [], [], graph.dsn) as both:
        assert [value(one.dsn, kept) for one in (*both, graph)] == [4, 4, 0]


@pytest.mark.parametrize(
    ("b", "calls"),
    [
        (INDEX, None),
        ("setup=ALTER FUNCTION get_node COST 5", "routines"),
        ("queries=.", "routines"),
    ],
)
def test_if_one_side_needs_the_routines_both_call_them(graph, b, calls):
    with ready("linkbench", [], [], [b], graph.dsn) as both:
        assert [side.workload_options.calls for side in both] == [calls, calls]


def test_each_side_gets_a_cluster_that_is_gone_afterwards(home):
    with ready("linkbench", TINY, ["settings.shared_buffers=32MB"], [INDEX], None) as (a, b):
        assert value(a.dsn, "SHOW shared_buffers") == "32MB" != value(b.dsn, "SHOW shared_buffers")
        assert [value(side.dsn, HAS_INDEX) for side in (a, b)] == [False, True]
    assert not list((home / "temporary").iterdir())
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(a.dsn)


def test_a_killed_command_leaves_no_cluster(home):
    program = (
        "from rowhop.server import throwaway; from rowhop_core.progress import Silent\n"
        "with throwaway.cluster(None, checksums=False) as server:\n"
        "    print(server.start(Silent()).pid, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as command:
        postmaster = psutil.Process(int(command.stdout.readline()))
        command.kill()
        command.wait()
    wait_until(lambda: not list((home / "temporary").iterdir()))
    wait_until(lambda: not postmaster.is_running() or postmaster.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.any_server
def test_a_matrix_makes_the_clusters_of_two_versions_alike(home):
    usual = installations.major_version(programs())
    installed = [*Path("/usr/lib/postgresql").glob("*/bin"), *Path("/opt").glob("*/bin")]
    others = [
        folder
        for folder in installed
        if (folder / "initdb").exists() and 15 <= installations.major_version(folder) != usual
    ]
    if not others:
        pytest.skip("only one version of PostgreSQL is installed")
    Path("s.sql").write_text("SELECT * FROM mine;")
    first, second = matrix(
        "workload = 'script'\nrepeats = 1\nrun = { file = ['s.sql'], requests = 5, clients = 1 }\n"
        f"setup = 'CREATE TABLE mine ()'\nvariants.other.pg_bin = '{others[0].parent}'",
        None,
    )
    differing = differences(first, second)
    assert {"pg_bin", "server.version"} <= differing.keys()
    assert not [n for n in differing if n.endswith(("checksums", "collate", "shared_buffers"))]
    assert not list((home / "temporary").iterdir())


def test_sides_work_on_fresh_copies_of_loaded_data_and_show_whose_plan_changed(graph):
    rowhop.run("linkbench", requests=50, clients=1, dsn=graph.dsn)
    graph.sql(f"ALTER DATABASE {graph.name} SET random_page_cost = 1.25")
    no_key = "setup=ALTER TABLE counttable DROP CONSTRAINT counttable_pkey"
    both = ["requests=20", "clients=1", "plans=on", "settings.enable_seqscan=off"]
    with ready("linkbench", both, [], [no_key], graph.dsn) as (a, b):
        assert value(b.dsn, "SHOW random_page_cost") == "1.25"
        first, second = run(a), run(b, max_tries=1)
    assert first.linkbench.runs_before == 0
    assert len(plans.read(first)) == 10
    differing = plans.differing(first, second)
    assert "GET_NODE" in plans.read(second).keys() - differing.keys()
    assert ["Seq Scan on counttable" in text for text in differing["COUNT_LINK"]] == [False, True]
    assert graph.value("SELECT document -> 'runs' FROM linkbench.manifest") == 1
    assert graph.value(SCRATCH) == 0


def test_a_side_with_another_layout_loads_the_same_data(graph):
    with ready("linkbench", [], [], ["layout=partitioned", "partitions=2"], graph.dsn) as both:
        loads = [value(side.dsn, "SELECT document FROM linkbench.manifest") for side in both]
    assert [one["layout"] for one in loads] == ["plain", "partitioned"]
    assert loads[0]["fingerprint"] == loads[1]["fingerprint"]


def test_a_missing_implementation_is_loaded_from_the_same_files(db, synthetic):
    db.load(synthetic, layout="plain")
    change = "setup=CREATE INDEX ON person (lower(first_name))"
    with ready("snb", [], [change], ["load.implementation=textbook"], db.dsn) as (a, b):
        assert (a.variant.load, b.variant.load["path"]) == ({}, str(synthetic))
        assert value(a.dsn, "SELECT count(*) FROM pg_stats WHERE tablename = 'person_lower_idx'")
        persons = value(a.dsn, "SELECT count(*) FROM snb.person")
        assert value(b.dsn, "SELECT count(*) FROM snb_textbook.person") == persons
        routine = value(
            b.dsn,
            "SELECT min(oid::regprocedure::text) FROM pg_proc"
            " WHERE pronamespace = 'snb_textbook'::regnamespace",
        )
        in_vain = [f"setup=ALTER ROUTINE {routine} SET work_mem = '9MB'", f"server={b.dsn}"]
        in_vain.append("implementation=textbook")
        with (
            pytest.raises(InputError, match="each run creates that anew"),
            ready("snb", [], in_vain, [f"server={a.dsn}"], None),
        ):
            pass


def test_databases_that_the_sides_name_are_used_as_they_are(graph, new_database):
    other = new_database()
    a, b = [f"server={graph.dsn}"], [f"server={other.dsn}"]
    with pytest.raises(RowhopError, match="Add --replace"), ready("linkbench", TINY, a, b, None):
        pass
    a += [INDEX, "setup=SELECT 1;\n\nSELECT nonsense", "teardown=DROP INDEX by_type"]
    with (
        pytest.raises(InputError, match=r"key 'setup', line 3: column \"nonsense\""),
        ready("linkbench", [], a, b, None),
    ):
        pass
    assert not graph.value(HAS_INDEX)
    assert other.value("SELECT count(*) FROM linkbench.nodetable") == 300


def test_only_abandoned_scratch_databases_are_dropped(db):
    Path("s.sql").write_text("SELECT 1;")
    db.sql("CREATE DATABASE rowhop_ab_users_own")
    db.sql("CREATE DATABASE rowhop_ab_abandoned")
    with ready("script", ["file=s.sql"], [], [], db.dsn) as (a, _):
        mark = "SELECT shobj_description(oid, 'pg_database') FROM pg_database"
        text = value(a.dsn, f"{mark} WHERE datname = current_database()")
        db.sql(f"COMMENT ON DATABASE rowhop_ab_abandoned IS '{text}'")
        with ready("script", ["file=s.sql"], [], [], db.dsn):
            assert db.value(SCRATCH) == 5
    db.sql("DROP DATABASE rowhop_ab_users_own")
    assert db.value(SCRATCH) == 0


def test_a_role_that_may_not_create_databases_gets_the_remedy(db):
    db.sql("CREATE ROLE sides_reader")
    dsn = make_conninfo(db.dsn, options="-c role=sides_reader")
    with (
        pytest.raises(ServerError, match='ALTER ROLE "sides_reader" CREATEDB'),
        ready("linkbench", TINY, [], [], dsn),
    ):
        pass


def test_no_variant_of_a_matrix_sees_the_setup_of_another(graph):
    Path("more.sql").write_text(
        "CREATE INDEX by_type ON nodetable (type);\n"
        "CREATE TABLE mine AS SELECT 's3cret' AS password;"
        "\nDELETE FROM nodetable WHERE id = 7; VACUUM nodetable"
    )
    runs = matrix(
        "workload = 'linkbench'\nrepeats = 2\nrun = { requests = 20, clients = 1 }\n"
        "vary.setup = ['more.sql', '']",
        graph.dsn,
    )
    assert ["index by_type" in one.data.definitions for one in runs] == [True, False] * 2
    assert [one.data.fingerprint["nodetable"][:3] for one in runs] == ["299", "300"] * 2
    assert any("The setup changed nodetable" in warning for warning in runs[0].warnings)
    assert not differences(runs[0], runs[2])
    assert differences(runs[1], runs[0])["setup"][1].startswith("CREATE INDEX by_type")
    assert not [p for p in Path("out").rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()]
    assert graph.value(SCRATCH) == 0
    rowhop.load("linkbench", nodes=10, max_degree=2, layout="plain", dsn=graph.dsn, replace=True)
