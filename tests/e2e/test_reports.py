"""`rowhop report`, `runs`, `compare` and `snb explain`, and `--queries`."""

import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import unavailable
from tests.support.database import wait_until
from tests.support.runs import finish

LABEL = '=1+1 <script>alert("x")</script> $\\frac$ | *a* [b](c)'
QUERIES = Path(__file__).parents[2] / "sql" / "queries" / "snb"


@pytest.fixture(scope="module")
def loaded(new_database, network_files):
    db = new_database()
    db.load(network_files)
    db.load_linkbench()
    return db


@pytest.fixture(scope="module")
def reported(loaded):
    """A scheduled SNB run with a warm-up, a checkpoint, a vacuum and one slow operation."""
    options = [
        "--rate",
        600,
        "-T",
        3,
        "--warmup",
        1,
        "--report",
        "--ldbc-results",
        "--label",
        LABEL,
    ]
    secret = ["--dsn", f"{loaded.dsn} password=s3cret", "--out", "snb"]
    with loaded.spawn("snb", "run", "--json", *options, *secret) as process:
        course = loaded.folder / "snb" / "timeline.csv"
        wait_until(lambda: course.exists() and "measure" in course.read_text())
        loaded.sql("VACUUM snb.person")
        loaded.sql("CHECKPOINT")
        record = finish(process, 0)
    assert (loaded.folder / "snb" / "report.html").exists()
    loaded.rowhop("report", record["run_id"])
    return record


def test_the_page_opens_offline_without_errors_and_fits_a_phone(reported):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        unavailable("Chromium is not installed", "chromium")
    address, noise, requests = Path(reported["folder"], "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 375, "height": 700})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda seen: noise.append(seen))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert (noise, requests) == ([], [address])
        assert page.inner_text("h1").endswith(LABEL)
        assert page.locator("h2").first.inner_text() == "Verdict"
        assert f"{reported['throughput_ops_s']:,.1f}" in page.inner_text(".figures")
        assert page.locator('figure:not([aria-label^="Waits over time"]) svg').count() == 8
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        for words in (
            "warm-up",
            "checkpoint",
            "vacuum",
            "not LDBC Benchmark Results",
            "Too few samples",
        ):
            assert words in page.text_content("body")
        page.evaluate("document.body.append(Object.assign(new Image(), {src: 'planted.png'}))")
        page.wait_for_timeout(200)
        assert noise
        browser.close()


def test_every_format_keeps_a_label_as_text_and_holds_no_password(loaded, reported):
    folder = Path(reported["folder"])
    rows = list(csv.DictReader((folder / "operations.csv").read_text().splitlines()))
    assert {row["label"] for row in rows} == {f"'{LABEL}"}
    assert {r["operation"]: int(r["count"]) for r in rows} == {
        name: own["count"] for name, own in reported["operations"].items()
    }
    markdown = (folder / "report.md").read_text()
    assert r"\<script\>" in markdown and "[b](c)" not in markdown  # noqa: PT018
    for link in re.findall(r"\]\((charts/.*)\.svg\)", markdown):
        assert "<svg" in (folder / f"{link}.svg").read_text()
        assert (folder / f"{link}.png").read_bytes().startswith(b"\x89PNG")
    assert not [p for p in loaded.folder.rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()]


def test_the_timeline_adds_up_and_the_slowest_calls_run_in_psql(loaded, reported):
    seconds = list(
        csv.DictReader(Path(reported["folder"], "timeline.csv").read_text().splitlines())
    )
    assert (
        sum(int(s["succeeded"]) for s in seconds if s["phase"] == "measure")
        == reported["succeeded"]
    )
    for name, own in reported["operations"].items():
        times = [call["service_us"] for call in reported["slowest"] if call["operation"] == name]
        assert max(times, default=None) == own["service_us"]["max"]
    loaded.rowhop("snb", "reset")
    script = "\n".join(call["sql"] for call in reported["slowest"])
    done = subprocess.run(["psql", "-X", loaded.dsn], input=script, text=True, capture_output=True)
    errors = re.findall("ERROR: +(.*)", done.stderr)
    assert [error for error in errors if not error.startswith("there is no")] == []
    assert done.stdout.count("ROLLBACK") == script.count("BEGIN") > 0


def test_the_official_files_have_the_official_shape_and_the_same_counts(
    reported, linkbench_reference
):
    folder, samples = Path(reported["folder"]), linkbench_reference.parent / "snb-sample-output"
    ours, theirs = (
        {
            kind: json.loads(Path(f"{stem}-{kind}.json").read_text())
            for kind in ("results", "validation")
        }
        for stem in (folder / "rowhop", samples / "LDBC-SNB")
    )
    assert ours["validation"].keys() == theirs["validation"].keys()
    assert list(ours["results"]) == [*theirs["results"], "notice"]
    assert list(ours["results"]["all_metrics"][0]["run_time"]) == list(
        theirs["results"]["all_metrics"][0]["run_time"]
    )
    header, *lines = (folder / "rowhop-results_log.csv").read_text().splitlines()
    assert header == (samples / "LDBC-SNB-results_log.csv").read_text().splitlines()[0]
    assert len(lines) == ours["results"]["total_count"] == reported["succeeded"]
    assert {("Short" in line, line.endswith("|-1")) for line in lines} == {
        (True, True),
        (False, False),
    }


@pytest.mark.any_server
def test_costs_leave_out_the_warm_up(db):
    db.load_linkbench()
    db.sql("CREATE TABLE ballast AS SELECT generate_series(1, 226 * 200) AS n")
    db.sql("VACUUM ANALYZE ballast")
    pages = db.value("SELECT relpages FROM pg_class WHERE relname = 'ballast'")
    own = db.folder / "own"
    own.mkdir()
    (own / "count_link.sql").write_text("SELECT count(*) FROM public.ballast")
    record = db.json(
        "linkbench", "run", "--queries", own, "--warmup", 0.9, "--requests", 600, "-c", 1
    )
    share, cost = record["operations"]["COUNT_LINK"]["count"] / 600, record["cost"]
    assert share * pages < cost["buffer_hits"] + cost["buffer_reads"] < share * pages + 25
    assert min(cost["wal_bytes"], cost["server_cpu_us"], cost["client_cpu_us"]) > 0
    assert record["events_watched"] == ["checkpoint", "vacuum"]


@pytest.mark.parametrize("shared_index", [False, True])
def test_the_index_filters_and_is_rebuilt_from_folders(db, reported, shared_index):
    host = re.search(r"host=(\S+)", db.dsn)[1]
    name = db.name
    url = ["--index", f"postgresql://rowhop:s3cret@/{name}?host={host}"] * shared_index
    for copy, changes in {
        "a": {"label": "50% off"},
        "b": {"label": "500 off", "status": "failed"},
    }.items():
        (db.folder / "results" / copy).mkdir(parents=True)
        (db.folder / "results" / copy / "run.json").write_text(json.dumps(reported | changes))
    (db.folder / "results" / "run.json").write_text('{\n"cut')
    done = db.rowhop("runs", "--rebuild", "--label", "0% OFF", *url)
    assert ("50% off" in done.stdout, "500 off" in done.stdout) == (True, False)
    assert "run.json, line 2" in done.stderr
    shutil.rmtree(db.folder / "results" / "a")
    assert [run["status"] for run in db.json("runs", "--rebuild", *url)["runs"]] == ["failed"]
    assert bool(db.value("SELECT to_regclass('rowhop_runs')")) == shared_index


def test_an_index_that_is_down_costs_no_run(loaded):
    url = f"postgresql://me:s3cret@/nothing?host={loaded.folder}"
    done = loaded.rowhop("linkbench", "run", "--requests", 50, "--index", url)
    assert "not in the index" in done.stderr and "s3cret" not in done.stdout + done.stderr  # noqa: PT018


def test_a_planted_slowdown_is_found_and_named(db):
    db.load_linkbench()
    for name in ("a1", "a2", "b1", "b2"):
        if name == "b1":
            db.prepend("linkbench.count_link", "PERFORM pg_sleep(0.02);")
        options = ["--requests", 700, "-c", 1, "--calls", "routines"]
        db.rowhop("linkbench", "run", *options, "--out", name)
    found = db.json("compare", "a1", "b1", "a2", "b2", "--fail-over", 900, status=1)
    assert found["regressions"] == ["COUNT_LINK"]
    assert list(found["comparisons"][0]["differences"]) == ["sql.routine count_link"]
    printed = db.rowhop("compare", "a1", "a2").stdout
    assert "No regression" not in printed
    assert "Could not be judged" in printed


@pytest.mark.any_server
def test_explain_shows_the_plans_inside_and_changes_nothing(network):
    found = network.json("snb", "explain", "ic5")
    assert found["call"].startswith("SELECT * FROM snb.ic5_new_groups(")
    assert "snb.membership" in found["plans"][0] or "friend_list" in found["plans"][0]
    assert all("actual time" in plan for plan in found["plans"])
    assert "Insert on membership" in network.rowhop("snb", "explain", "INS5").stdout
    assert (
        network.value(
            "SELECT count(*) FROM snb.membership WHERE NOT bulk_loaded AND joined_at IS NOT NULL"
        )
        == 0
    )
    assert "personId minDate" in network.rowhop("snb", "explain", "IC5", "1", status=2).stderr


def test_own_queries_are_validated_run_recorded_and_removed(db, shared):
    db.load(shared("layouts") / "CsvBasic-LongDateFormatter")
    own, answers = db.folder / "own", shared("validation") / "layouts.csv"
    own.mkdir()
    source = (QUERIES / "is3_friends.sql").read_text()
    (own / "is3_friends.sql").write_text("\ufeff" + source.replace(" DESC", ""), newline="\r\n")
    (own / "IS4.SQL").write_text(
        "SELECT coalesce(content, image_file), created_at\nFROM snb.message WHERE id = $1;"
    )
    found = db.json("snb", "validate", answers, "--queries", own, status=1)
    assert [name for name, counts in found["operations"].items() if counts["mismatches"]] == ["IS3"]
    record = db.json("snb", "run", "--only", "IS3,IS4", "-T", 0.3, "--queries", own)
    assert sorted(record["queries"]) == ["IS3", "IS4"]
    assert "snb.message" in Path(record["folder"], "queries", "IS4.sql").read_text()
    assert db.value("SELECT to_regnamespace('snb_queries')") is None
    assert {
        "snb.message WHERE id" in c["sql"] for c in record["slowest"] if c["operation"] == "IS4"
    } == {True}
    edited = next(QUERIES.glob("is4_*.sql")).read_text()
    for text, message in [
        (
            "CREATE FUNCTION f() RETURNS int RETURN 1; CREATE INDEX i ON snb.forum (title)",
            "index i",
        ),
        ("SELECT 1\nFROM nowhere", "IS4.SQL, line 2"),
        ("-- TODO", "holds neither"),
        (f"/* mine */ {edited}", "holds neither"),
        (f"SET work_mem = '7MB';\n{edited}", "has a SET statement"),
        (f"DELETE FROM snb.likes;\n{edited}", "has a DELETE statement"),
        (f"DELETE FROM snb.likes; COMMIT;\n{edited}", "no BEGIN or COMMIT"),
        (edited.replace("RETURN QUERY", "RETURN QUERRY"), "IS4.SQL, line "),
        (edited + (QUERIES / "is1_profile.sql").read_text(), "the routine of IS1"),
        ("SELECT 1", "IS4 returns (text, "),
    ]:
        (own / "IS4.SQL").write_text(text)
        assert message in db.rowhop("snb", "explain", "IS4", "--queries", own, status=2).stderr
    assert db.value("SELECT count(*) FROM snb.likes") > 0


def test_an_own_write_may_return_no_row_and_a_run_replaces_no_file(db):
    db.load_linkbench()
    (db.folder / "delete_link.sql").write_text("SELECT true WHERE $1 + $2 + $3 < 0")
    command = ["linkbench", "run", "--requests", 300, "--queries", ".", "--out"]
    assert db.json(*command, "a")["linkbench"]["found_share"]["DELETE_LINK"] == 0
    (db.folder / "report.html").write_text("mine")
    assert "would replace" in db.rowhop(*command, ".", status=2).stderr
