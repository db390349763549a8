"""What a command cannot finish, it refuses before it loads or replaces anything."""

import shutil

import pytest

from tests.support.database import LINKBENCH, rowhop
from tests.support.graph import write_lines

AUDIT = ["audit", "-T", 1, "--warmup", 0]
DEMO = ["demo", "--scale", 0.01, "--nodes", 1000, "-T", 0.2]
SEARCH = ["snb", "search", "-T", 0.2, "--start", 100, "--trials", 2]


def is_empty(db):
    return not db.value("SELECT count(*) FROM pg_namespace WHERE nspname ~ '^(snb|linkbench)'")


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ([*AUDIT, "--scale", 0.01], "run/timeline.csv"),
        ([*AUDIT, "--scale", 0.01], "run/rowhop-results_log.csv"),
        ([*AUDIT, "--scale", 0.01], "full-speed/run.json.new"),
        ([*AUDIT, "--scale", 0.01], "supplementary.tar.gz"),
        (DEMO, "demo.json"),
        (DEMO, "linkbench/latency.hlog"),
        (SEARCH, "report.html"),
        (SEARCH, "trial-2/curves.json"),
        (["snb", "run"], "response.hlog"),
        (["snb", "run", "--ldbc-results"], "rowhop-validation.json"),
        (["snb", "run", "--queries", "."], "queries/IC5.sql"),
    ],
)
def test_a_folder_with_a_file_that_would_be_replaced_is_refused(db, command, file):
    mine = db.folder / "out" / file
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "Name another folder" in db.rowhop(*command, "--out", "out", status=2).stderr
    assert (mine.read_text(), is_empty(db)) == ("mine", True)


@pytest.mark.parametrize("pace", [["--rate", 10**6], ["--tcr", 1e-11]])
def test_an_audit_refuses_a_pace_that_its_stream_cannot_bear(db, synthetic, shared_archive, pace):
    data = synthetic if "--rate" in pace else shared_archive("sample")
    assert "will not last" in db.rowhop(*AUDIT, "--data", data, *pace, status=2).stderr
    assert is_empty(db)
    assert not [*db.folder.glob("results"), *db.folder.glob("home/data/*")]


@pytest.mark.parametrize(
    ("lacking", "words"),
    [
        ("updateStream*", "no update streams"),
        ("substitution_*", "no substitution parameters"),
        ("interactive_4_*", "interactive_4_param.txt"),
    ],
)
def test_an_audit_refuses_data_without_its_inputs(db, synthetic, lacking, words):
    shutil.copytree(synthetic, db.folder / "data", ignore=shutil.ignore_patterns(lacking))
    assert words in db.rowhop(*AUDIT, "--data", "data", status=2).stderr
    assert is_empty(db)


def test_a_huge_interleave_is_refused_from_a_flag_or_a_preset(db):
    write_lines(db.folder / "p.toml", [f"update-interleave = {2**62}"])
    for arguments, words in [
        (["--update-interleave", 10**400], "'--update-interleave'"),
        (["--config", "p.toml"], "p.toml, key 'update-interleave'"),
    ]:
        assert words in db.rowhop("snb", "run", *arguments, status=2).stderr


def test_the_java_command_refuses_a_used_folder_before_its_load(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "timeline.csv").write_text("of a killed run")
    (tmp_path / "my.properties").write_text(
        f"workload_file=paper\nmaxid1=100\nhost={tmp_path}\nuser=nobody\n"
        "requesters=1\nrequests=1\nmaxtime=1\nout=out"
    )
    done = rowhop("-c", "my.properties", "-l", "-r", command=LINKBENCH, cwd=tmp_path, status=2)
    assert "would replace out/timeline.csv" in done.stderr
