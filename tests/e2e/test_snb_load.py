"""Loading: the same tables from any spelling, and nothing lost when it goes wrong."""

import gzip
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from datetime import timedelta

import pytest
import zstandard
from psycopg.conninfo import make_conninfo

from rowhop_core.errors import InputError, ServerError
from rowhop_loader.snb import staging
from tests.support.database import Database, wait_until
from tests.support.graph import START, Graph, Growth, day

SCHEMAS = "SELECT array_agg(nspname::text) FROM pg_namespace WHERE nspname LIKE 'snb%'"


@pytest.fixture(scope="module")
def clean(new_database, tmp_path_factory):
    graph = Growth(seed=11).grow([START + timedelta(hours=9 * n) for n in range(2000)], persons=40)
    folder = graph.write(tmp_path_factory.mktemp("clean"))
    return folder, new_database().load(folder).manifest


def rewritten(clean, tmp_path, change, suffix=""):
    for file in clean[0].glob("*/*.csv"):
        target = tmp_path / "copy" / file.parent.name / (file.name + suffix)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(change(file.read_bytes()))
    return tmp_path / "copy"


@pytest.mark.parametrize(
    ("change", "suffix"),
    [
        (gzip.compress, ".gz"),
        (lambda b: b"\xef\xbb\xbf" + b.replace(b"\n", b"\r\n"), ""),
        (lambda b: b.replace(b"\n", b"|\n"), ""),
        (lambda b: b.replace(b"\n", b"\n\n"), ""),
        (lambda b: b.rstrip(b"\n"), ""),
        (lambda b: b.replace(b"+0000", b"+00:00"), ""),
        (lambda b: b.replace(b".000+0000", b"Z"), ""),
        (lambda b: b.partition(b"\n")[2] or b, ""),
    ],
    ids=["gzip", "windows", "end-separator", "blank", "unended", "colon", "zulu", "headless"],
)
def test_other_spellings_give_the_same_tables(db, clean, tmp_path, change, suffix):
    loaded = db.load(rewritten(clean, tmp_path, change, suffix)).manifest
    assert (loaded.fingerprint, loaded.rows) == (clean[1].fingerprint, clean[1].rows)


def test_slices_layout_and_jobs_change_nothing(db, clean, monkeypatch):
    monkeypatch.setattr(staging, "SLICE_BYTES", 997)
    assert db.load(clean[0], layout="plain", jobs=5).manifest.fingerprint == clean[1].fingerprint
    assert db.value("SELECT count(*) FROM pg_partitioned_table") == 0


def pack(folder, archive):
    with zstandard.open(archive, "wb") as packed, tarfile.open(fileobj=packed, mode="w|") as tar:
        tar.add(folder, "outer/inner")
    return archive


def test_an_archive_keeps_its_streams_for_later_runs_and_no_more(db, network_files, tmp_path):
    archive = pack(network_files, tmp_path / "set.tar.zst")
    for flags in ([], ["--replace"]):
        loaded = db.json("snb", "load", archive, *flags)
    assert loaded["rows"]["persons"] == db.value("SELECT count(*) FROM snb.person")
    assert {"unpack", "copy", "cluster", "index", "vacuum", "analyze"} <= loaded["steps"].keys()
    assert sum(loaded["steps"].values()) <= loaded["seconds"]
    [kept] = (db.folder / "home" / "data").iterdir()
    assert not list(kept.rglob("post_0_0.csv"))
    archive.unlink()
    assert db.json("snb", "run", "--operations", 300)["classes"]["inserts"]["succeeded"] > 0


def ranges(db):
    rows = db.sql(
        "SELECT pg_get_expr(c.relpartbound, c.oid) FROM pg_partition_tree('snb.message') AS t"
        " JOIN pg_class AS c ON c.oid = t.relid WHERE t.isleaf ORDER BY 1"
    )
    return [bound for (bound,) in rows]


def test_pg_partman_and_plain_ddl_make_the_same_few_ranges(
    new_database, network_files, needs_extension
):
    needs_extension("pg_partman")
    db, bare = new_database(), new_database()
    for replace in (False, True):
        source = db.load(network_files, replace=replace).manifest.source
    assert source["ranges_by"].startswith("pg_partman")
    registered = db.sql("SELECT parent_table, automatic_maintenance FROM partman.part_config")
    assert registered == [("snb.message", "off")]

    name = bare.name
    bare.sql(f"CREATE ROLE {name} LOGIN; GRANT CREATE ON DATABASE {name} TO {name}")
    bare.sql("CREATE SCHEMA partman")  # Any role may install version 5, but not into this.
    limited = Database(make_conninfo(bare.dsn, user=name), bare.folder)
    assert limited.load(network_files).manifest.source["ranges_by"] == "plain DDL"
    assert ranges(db) == ranges(bare)
    assert len(ranges(db)) == 4

    assert limited.json("snb", "run", "--operations", 1000)["operations"]["INS6"]["count"] > 0
    assert bare.value("SELECT count(*) FROM snb.message_default") == 0
    limited.rowhop("snb", "reset")


def test_loaded_data_is_replaced_only_when_asked(db, clean):
    db.load_graph(Graph().persons(1))
    assert "--replace" in db.rowhop("snb", "load", clean[0], status=2).stderr
    assert db.value("SELECT count(*) FROM snb.person") == 1
    db.rowhop("snb", "load", clean[0], "--replace")
    assert db.value("SELECT count(*) FROM snb.person") == clean[1].rows["persons"]


@pytest.mark.parametrize(
    "own",
    [
        "CREATE VIEW public.mine AS SELECT id FROM snb.person",
        "CREATE TABLE snb.mine AS SELECT 1",
        "DROP SCHEMA snb CASCADE; CREATE SCHEMA snb; CREATE TABLE snb.mine AS SELECT 1",
        "CREATE SCHEMA snb_loading; CREATE TABLE snb_loading.mine AS SELECT 1",
    ],
)
def test_a_users_own_objects_stop_the_load_and_survive(db, clean, own):
    db.load_graph(Graph().persons(1)).sql(own)
    with pytest.raises(ServerError, match="rowhop did not create"):
        db.load(clean[0], replace=True)
    assert db.value("SELECT count(*) FROM pg_class WHERE relname = 'mine'") == 1


@pytest.fixture(scope="module")
def earlier(new_database):
    return new_database().load_graph(Graph().person(77, "Earlier"))


TIME = "2010-01-05T00:00:00.000+0000"


@pytest.mark.parametrize(
    ("stem", "line", "cause"),
    [
        ("forum", "6|T|2010-13-05T00:00:00.000+0000|1", "column creationDate: '2010-13"),
        ("forum", "6|T|01/02/10|1", "column creationDate: '01/02/10' is not a date"),
        ("forum", f"1.2E+13|T|{TIME}|1", "column id: '1.2E+13' has lost digits"),
        ("forum", "6|T", "found 2 fields"),
        ("forum", "\\.", "found 1 fields"),
        ("forum", f"6|T\0|{TIME}|1", "column title: the text holds a NUL"),
        ("forum", f"6|T|{TIME}|", "column moderator: the value is missing"),
        ("forum", f"5|T|{TIME}|1", "id 5 is already in forum_0_0.csv, line 2"),
        ("forum", f"6|T|{TIME}|404", "column moderator: there is no person with id 404"),
        ("person", f"1|A|B|male|1990-01-01|{TIME}|::1|X|11", "id 1 is already"),
        ("comment", f"10|{TIME}|::1|X|a|1|1|1|10|", "id 10 is already in post_0_0.csv, line 2"),
        ("comment", f"12|{TIME}|::1|X|a|1|1|1|10|11", "exactly one post or comment"),
        ("comment", f"12|{TIME}|::1|X|a|1|1|1||", "exactly one post or comment"),
        ("comment", f"12|{TIME}|::1|X|a|1|1|1||12", "form a circle"),
        ("person_likes_post", f"1|11|{TIME}", "there is no post with id 11"),
        ("person_likes_post", f"2|10|{TIME}", "Person.id 2 with Post.id 10 is already"),
        ("forum_hasMember_person", f"5|2|{TIME}", "is already"),
        ("person_knows_person", f"2|1|{TIME}", "the other way round"),
        ("person_knows_person", f"2|2|{TIME}", "their own friend"),
        ("post_hasTag_tag", "10|404", "there is no tag with id 404"),
    ],
)
def test_a_bad_row_is_named_and_the_earlier_data_stays(
    earlier, tmp_path, monkeypatch, stem, line, cause
):
    monkeypatch.setattr(staging, "SLICE_BYTES", 70)
    graph = Graph().persons(1, 2).friends(1, 2).forum(5, 1).member(5, 2, day(1))
    graph.post(10, 1, 5, day(1)).comment(11, 2, day(2), post=10).like_post(2, 10, day(3))
    file = graph.write(tmp_path) / "dynamic" / f"{stem}_0_0.csv"
    file.write_text(f"{file.read_text()}{line}\n")
    number = file.read_text().count("\n")
    with pytest.raises(InputError) as raised:
        earlier.load(tmp_path, replace=True)
    assert f"{file}, line {number}: " in str(raised.value)
    assert cause in str(raised.value)
    assert earlier.call("IS1", 77)[0][0] == "Earlier"
    assert earlier.value(SCHEMAS) == ["snb"]


def test_errors_in_an_archive_name_the_archive(earlier, clean, tmp_path):
    broken = rewritten(
        clean, tmp_path, lambda b: b.replace(b"Forum.id|Tag.id\n", b"Forum.id|Tag.id\nx|1\n")
    )
    archive = pack(broken, tmp_path / "set.tar.zst")
    done = earlier.rowhop("snb", "load", archive, "--replace", status=2)
    assert "set.tar.zst:outer/inner/dynamic/forum_hasTag_tag_0_0.csv, line 2" in done.stderr
    archive.write_bytes(archive.read_bytes()[:-20])
    assert "truncated" in earlier.rowhop("snb", "load", archive, "--replace", status=2).stderr
    assert not list((earlier.folder / "home" / "data").iterdir())


def test_a_truncated_gzip_file_is_refused(earlier, clean, tmp_path):
    folder = rewritten(clean, tmp_path, gzip.compress, ".gz")
    file = folder / "dynamic" / "comment_0_0.csv.gz"
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"comment_0_0\.csv\.gz is truncated"):
        earlier.load(folder, replace=True)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_load_leaves_the_earlier_data(db, clean, how):
    db.load_graph(Graph().person(77, "Earlier"))
    db.sql(
        "CREATE FUNCTION stall() RETURNS event_trigger LANGUAGE plpgsql"
        " AS 'BEGIN PERFORM pg_sleep(600); END';"
        " CREATE EVENT TRIGGER stall ON ddl_command_end WHEN TAG IN ('CREATE INDEX')"
        " EXECUTE FUNCTION stall()"
    )
    with db.spawn("snb", "load", clean[0], "--replace") as process:
        wait_until(lambda: db.sessions("wait_event = 'PgSleep'"))
        assert "Another rowhop command" in db.rowhop("snb", "reset", status=2).stderr
        os.killpg(process.pid, how)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    wait_until(lambda: not db.sessions())
    assert db.call("IS1", 77)[0][0] == "Earlier"
    db.sql("DROP EVENT TRIGGER stall")
    assert db.load(clean[0], replace=True).manifest.fingerprint == clean[1].fingerprint
    assert db.value(SCHEMAS) == ["snb"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_loader_memory_does_not_grow_with_the_data(db, clean, tmp_path):
    def peak_mb(folder):
        script = (
            "import sys; from rowhop.cli.main import run; assert run(sys.argv[1:]) == 0;"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        command = [
            sys.executable,
            "-c",
            script,
            "snb",
            "load",
            folder,
            "--replace",
            "--dsn",
            db.dsn,
        ]
        return int(subprocess.check_output(command, stderr=subprocess.DEVNULL).split()[-1]) / 1024

    big = shutil.copytree(clean[0], tmp_path / "big")
    with (big / "static" / "tag_0_0.csv").open("a") as file:
        file.writelines(f"{n}|t{n}|{'u' * 1500}|0\n" for n in range(1000, 101_000))
    assert peak_mb(big) < peak_mb(clean[0]) + 20  # The file is 150 MB.


def test_a_database_from_a_newer_release_is_refused(db):
    db.load_graph(Graph().persons(1))
    db.sql("UPDATE snb.manifest SET document = document || '{\"format_version\": 99}'")
    assert "newer rowhop" in db.rowhop("snb", "reset", status=2).stderr


@pytest.mark.parametrize("text", ["01/02/11 06:16:46+0000", "yesterday 06:16:46+0000"])
def test_a_date_that_only_postgres_would_take_is_refused(db, synthetic, tmp_path, text):
    copy = shutil.copytree(synthetic, tmp_path / "copy")
    path = copy / "social_network" / "dynamic" / "person_knows_person_0_0.csv"
    lines = path.read_text().splitlines()
    lines[3] = f"{lines[3].rpartition('|')[0]}|{text}"
    path.write_text("\n".join([*lines, ""]))
    assert "line 4: column creationDate" in db.rowhop("snb", "load", copy, status=2).stderr
