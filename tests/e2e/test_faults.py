"""Faults of the server and the machine. `test_snb_run.py` has signals, and killed processes."""

import json
import os
import resource
import subprocess

import psutil
import pytest

from rowhop_core.progress import Silent
from tests.support.database import wait_until
from tests.support.runs import finish
from tests.support.servers import own_server

ENDLESS = ["linkbench", "run", "--json", "-T", 600, "--warmup", 0]


def under_way(db):
    return wait_until(
        lambda: db.value("SELECT count(*) FROM linkbench.nodetable WHERE id > 1000") > 3
    )


def gone(processes):
    return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)


def test_running_out_of_predicate_locks_and_a_restart_each_end_the_run(tmp_path):
    with own_server(tmp_path, max_connections="20", max_pred_locks_per_transaction="10") as db:
        db.load_linkbench()
        with db.connect() as old:
            old.execute(
                "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM linkbench.counttable LIMIT 1"
            )
            with db.spawn(*ENDLESS) as process:
                record = finish(process, 1)
        assert "53200" in record["failures_by_sqlstate"]
        assert "max_pred_locks_per_transaction" in record["error"]

        db.rowhop("linkbench", "reset")
        with db.spawn(*ENDLESS, "--isolation", "read-committed") as process:
            under_way(db)
            children = psutil.Process(process.pid).children(recursive=True)
            db.server.stop()
            db.dsn = db.server.start(Silent()).dsn()
            record = finish(process, 1)
        assert "A connection was lost" in record["error"]
        assert record["succeeded"] > 0
        wait_until(lambda: gone(children) and not db.sessions())


def test_a_full_disk_on_the_server_ends_the_run(db):
    db.load_linkbench()
    db.prepend(
        "linkbench.add_node",
        "IF nextval('linkbench.nodetable_id_seq') > 1010 THEN RAISE disk_full; END IF;",
    )
    with db.spawn(*ENDLESS) as process:
        record = finish(process, 1)
    assert "Free some of the server's disk" in record["error"]
    assert record["succeeded"] > record["failed"] > 0


def test_a_full_disk_under_the_results_ends_the_run_and_keeps_its_record(db):
    db.load_linkbench()
    (disk := db.folder / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    try:
        with db.spawn(*ENDLESS, "--out", disk / "run", "--report") as process:
            under_way(db)
            with pytest.raises(OSError, match="No space"):
                (disk / "filler").write_bytes(bytes(2 << 20))
            out, err = process.communicate(timeout=90)
        record = json.loads(out)
        assert (process.returncode, "Traceback" in err) == (1, False)
        assert "No space left" in record["error"]
        assert (
            json.loads((disk / "run" / "run.json").read_text())["succeeded"]
            == record["succeeded"]
            > 0
        )
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_results_that_cannot_be_saved_are_still_printed(db):
    db.load_linkbench()
    with db.spawn(*ENDLESS) as process:
        under_way(db)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, 100))
        out, err = process.communicate(timeout=90)
    record = json.loads(out)
    assert (process.returncode, "Traceback" in err, record["status"]) == (1, False, "failed")
    assert record["succeeded"] > 0
    assert "could not be saved" in record["error"]


def test_a_second_command_is_refused_and_a_killed_first_leaves_nothing(db):
    db.load_linkbench()
    with db.spawn(*ENDLESS, "--rate", 500) as process:
        under_way(db)
        assert "Another rowhop command" in db.rowhop("linkbench", "reset", status=2).stderr
        assert process.poll() is None
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.communicate()
    wait_until(lambda: gone(children) and not db.sessions())
