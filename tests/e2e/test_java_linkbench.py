"""The `linkbench` command, with the Java tool's flags, files and output."""

import csv
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict

from tests.support.database import LINKBENCH, Database, rowhop
from tests.support.java_files import write_java_files
from tests.support.runs import assert_adds_up

SMALL = ["-D", "maxid1=2001", "-Dmax_degree=100", "-D", "requesters=3", "-D", "requests=400"]


@pytest.fixture
def linkbench(db, tmp_path):
    server = conninfo_to_dict(db.dsn)

    def command(*arguments, status=0, of_2016=False, database=f"dbname = {server['dbname']}"):
        path = write_java_files(
            tmp_path, of_2016=of_2016, extra=f"host = {server['host']}\n{database}"
        )
        done = rowhop(
            "-c", path, *SMALL, *arguments, status=status, cwd=db.folder, command=LINKBENCH
        )
        saved = "".join(file.read_text() for file in db.folder.rglob("*") if file.is_file())
        assert "s3cret" not in done.stdout + done.stderr + saved
        return done

    return command


def messages(log):
    lines = [
        re.fullmatch(
            r"(INFO|WARN|ERROR) [\d-]{10} [\d:]{8}[.,]\d{1,3} \[(?:main|Thread-\d+)\]: (.*)", line
        )
        for line in log.splitlines()
    ]
    assert all(lines)
    return [line[2] for line in lines]


def test_both_phases_with_limits_for_each_thread_and_all_files(linkbench, db):
    done = linkbench(
        "-l", "-r", "-L", "log", "-csvstats", "stats", "--csvstream", "stream", "-Dcheck_count=true"
    )
    log = messages(done.stdout)
    assert (db.folder / "log").read_text() == done.stdout
    assert any(
        line.startswith("LOAD PHASE COMPLETED. Loaded 2000 nodes (Expected 2000), ") for line in log
    )
    assert any(line.startswith("REQUEST PHASE COMPLETED. 1200 requests done in ") for line in log)
    assert re.findall(r"ThreadID = (\d) total requests = (\d+)", done.stdout) == [
        (t, "400") for t in "012"
    ]
    for text in ["Isolation level SERIALIZABLE", "Profile current", "Every count equals"]:
        assert text in done.stdout

    [folder] = (db.folder / "results").iterdir()
    record = json.loads((folder / "run.json").read_text())
    assert_adds_up(record)
    counts = {name: own["count"] for name, own in record["operations"].items() if own["count"]}
    finals = re.findall(r": (\w+) count = (\d+)  p25", done.stdout)
    assert finals[3:] == [(name, str(count)) for name, count in counts.items()]
    stats = list(csv.reader((db.folder / "stats").read_text().splitlines()))
    assert [tuple(row[:2]) for row in stats if row[0] != "op"] == finals
    streamed = Counter()
    for row in csv.DictReader((db.folder / "stream").read_text().splitlines()):
        streamed[row["op"]] += int(row["ops"])
    assert {name: streamed[name] for name in counts} == counts
    assert streamed["RANGE_SIZE"] == counts["GET_LINKS_LIST"]


def shape(line):
    return re.sub(r"(?<![A-Za-z\d])\d+(\.\d+)?", "N", re.sub(r"\b[A-Z]+(_[A-Z]+)+\b", "OP", line))


@pytest.mark.parametrize(
    ("options", "samples"),
    [
        ({}, ["load", "request"]),
        ({"of_2016": True}, ["2016-load", "2016-request"]),
        (None, ["request-hdr"]),
    ],
)
def test_each_line_that_parsers_read_has_the_java_tools_form(
    linkbench, db, linkbench_reference, options, samples
):
    flags = ["-Duse_hdr_histogram=true"] if options is None else []
    flags += [
        "-Dload_progress_interval=10",
        "-Dreq_progress_interval=10",
        "-csvstats",
        "stats",
        "-csvstream",
        "stream",
    ]
    ours = set(map(shape, messages(linkbench("-l", "-r", *flags, **options or {}).stdout)))
    ours |= {
        shape(line)
        for name in ("stats", "stream")
        for line in (db.folder / name).read_text().splitlines()
    }
    wanted = r" count = |PHASE COMPLETED|total requests|requests finished|totalOps"
    wanted += "" if options else "|id1s"
    for sample in samples:
        folder = linkbench_reference / "sample-output"
        console = (folder / f"{sample}-console.txt").read_text().splitlines()
        theirs = [line.partition("]: ")[2] for line in console if re.search(wanted, line)]
        theirs += [
            line
            for file in folder.glob(f"{sample}-csv*.csv")
            for line in file.read_text().splitlines()[:2]
        ]
        assert len(theirs) > 5
        assert set(map(shape, theirs)) <= ours


def test_a_2016_file_gets_its_database_created_and_the_paper_profile(linkbench, server, tmp_path):
    done = linkbench("-l", "-r", "-Disolation=read-committed", of_2016=True, database="")
    for text in [
        "Created database linkdb",
        "Profile paper",
        "level READ COMMITTED",
        "WARN",
        "dbid",
    ]:
        assert text in done.stdout
    assert Database(server.dsn("linkdb"), tmp_path).json("check", "consistency")["passed"]


def test_the_rate_is_for_each_thread(linkbench, db):
    done = linkbench("-l", "-r", "-Drequestrate=100", "-Dmaxtime=2", "-Dwarmup_time=1", "-Dout=o")
    record = json.loads((db.folder / "o" / "run.json").read_text())
    assert (record["offered_ops_s"], record["succeeded"]) == (300, pytest.approx(600, rel=0.2))
    assert "Response time in us, get_node" in done.stdout


def test_a_thread_that_ends_early_has_its_own_rate(linkbench, db):
    linkbench("-l")
    db.sql("CREATE SEQUENCE calls")
    db.prepend("linkbench.add_node", "PERFORM pg_sleep(3) WHERE nextval('public.calls') = 1;")
    printed = linkbench("-r", "-Drequests=100").stdout
    rates = sorted(map(int, re.findall(r"requests = 100 requests/second = (\d+)", printed)))
    assert rates[0] <= 100 / 3 < rates[-1]


def test_mistakes_have_their_exit_status_and_lose_nothing(linkbench, db):
    assert "Give -l" in linkbench(status=1).stderr
    assert "Did you mean requests?" in linkbench("-r", "-Drequets=5", status=2).stdout
    assert "No linkbench data" in linkbench("-r", status=2).stdout
    linkbench("-l", "-csvstats", "stats")
    assert "-D replace=true" in linkbench("-l", "-csvstats", "stats", status=2).stdout
    assert "LOAD_NODE_BULK" in (db.folder / "stats").read_text()
    assert "is 2999 for this run but 2000" in linkbench("-r", "-Dmaxid1=3000", status=2).stdout
    assert "generate_nodes is False" in linkbench("-r", "-Dgenerate_nodes=false", status=2).stdout
    assert "partitions act only with -l" in linkbench("-r", "-Dlayout=plain").stdout
    assert "requesters is 0" in linkbench("-r", "-Drequesters=0").stdout

    db.prepend("linkbench.count_link", "RAISE division_by_zero;")
    assert re.search(r"COUNT_LINK totalops = 0 totalErrors = [1-9]", linkbench("-r").stdout)
    aborted = linkbench("-r", "-Dmax_failed_requests=2", status=1).stdout
    assert "REQUEST PHASE ABORTED" in aborted
    assert "PHASE COMPLETED" not in aborted


def test_the_manuals_wrapper_stands_in_for_the_java_script(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "linkbench-command.md").read_text()
    [wrapper] = re.findall(r"```bash\n(.*?)```", page, re.DOTALL)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "linkbench").write_text(wrapper)
    path = f"{LINKBENCH[0].parent}{os.pathsep}{os.environ['PATH']}"
    done = rowhop(
        "bin/linkbench", "-l", "-c", "a b", command=["bash"], cwd=tmp_path, status=2, PATH=path
    )
    assert "Cannot read a b" in done.stderr
