"""What a run records of its server: the build, the settings, and checkpoints and vacuums."""

import json
import os
import shutil
from contextlib import closing
from functools import partial

import pytest
from psycopg.conninfo import make_conninfo

from rowhop.config.models import Route
from rowhop.engine.contract import Statement
from rowhop.engine.explicit import open_session
from rowhop.engine.session import Target
from rowhop.server import monitor, pooling, telemetry, tied
from rowhop_core import database
from rowhop_core.progress import Silent
from tests.support.database import rowhop, wait_until
from tests.support.servers import own_server, programs

pytestmark = pytest.mark.any_server


def described(dsn, *route):
    with database.connect(dsn) as conn:
        return telemetry.describe(conn, *route).as_json()


def ordinary(db):
    role = f"ordinary_{db.name}"
    db.sql(f"CREATE ROLE {role} LOGIN")
    return make_conninfo(db.dsn, user=role)


@pytest.fixture
def other_build():
    """A copy of the installed programs, in a folder where they find the rest of PostgreSQL."""
    installed = programs()
    with tied.folder("rowhop-test-") as root:
        root.chmod(0o755)
        folder = root / installed.relative_to("/")
        folder.mkdir(parents=True)
        for step in [installed, *installed.parents][:-1]:
            for beside in step.parent.glob("*"):
                link = root / beside.relative_to("/")
                if beside.name in ("lib", "share") and not link.exists():
                    link.symlink_to(beside)
        for name in ("postgres", "initdb"):
            shutil.copy(installed / name, folder)
        yield folder


def test_a_running_server_of_another_build_is_refused_and_the_remedy_works(private, other_build):
    def server(command, status=0):
        env = {"ROWHOP_HOME": private.folder / "home", "ROWHOP_PG_BIN": other_build}
        done = rowhop("server", command, "--json", status=status, **env)
        return done.stderr if status else json.loads(done.stdout)

    private.sql("CREATE TABLE kept AS SELECT 7")
    assert f"running on {programs()}/postgres. Run `rowhop server stop`" in server("dsn", 2)
    assert server("status")["program"] == str(programs() / "postgres")
    assert server("stop")["was_running"]
    state = server("start")
    assert state["program"] == str(other_build / "postgres")
    private.dsn = state["dsn"]
    assert private.value("TABLE kept") == 7

    os.utime(other_build / "postgres")  # As after `make install`.
    assert "running on an earlier build from there" in server("start", 2)

    (other_build / "postgres").unlink()
    (other_build / "postgres").write_text("#!/bin/sh\necho 'postgres (PostgreSQL) 99.1'\n")
    (other_build / "postgres").chmod(0o755)
    assert "Set ROWHOP_HOME to another folder" in server("start", 2)
    private.server.stop()
    assert "Set ROWHOP_HOME to another folder" in server("start", 2)


def test_a_matrix_does_not_resume_on_another_build(tmp_path, other_build):
    (tmp_path / "m.toml").write_text("workload = 'ssca'\nrepeats = 1")
    with own_server(tmp_path):
        command = partial(rowhop, "matrix", "m.toml", status=2, cwd=tmp_path)
        home = tmp_path / "home"
        assert "No ssca data" in command(ROWHOP_HOME=home, ROWHOP_PG_BIN=programs()).stderr
        refusal = command(ROWHOP_HOME=home, ROWHOP_PG_BIN=other_build).stderr
    assert f"holds runs on the PostgreSQL in {programs()}" in refusal


def test_settings_are_recorded_at_their_defaults_and_without_secrets(tmp_path):
    given = {
        "shared_preload_libraries": "auto_explain,basic_archive",
        "auto_explain.log_min_duration": "7s",
        "synchronous_standby_names": "far_away",
        "synchronous_commit": "local",
        "basic_archive.archive_directory": "/tmp",
        "primary_conninfo": "password=s3cret",
        "restore_command": "fetch --key s3cret",
        "app.key": "s3cret",
    }
    with own_server(tmp_path, **given) as db:
        found = described(db.dsn)
        settings = found["settings"]
        assert list(given.items())[:4] == [(name, settings[name]) for name in list(given)[:4]]
        assert "s3cret" not in json.dumps(found)
        assert "basic_archive.archive_directory" not in settings
        assert settings["default_table_access_method"] == "heap"
        assert settings["enable_hashjoin"] == settings["auto_explain.log_timing"] == "on"
        assert settings["data_checksums"] == db.value("SHOW data_checksums")
        assert ("io_method" in settings) == (int(db.value("SHOW server_version_num")) >= 180000)
        assert set(telemetry.KEY_SETTINGS) - {"io_method"} <= settings.keys()

        changed = set(found["changed_settings"])
        assert {*list(given)[:4], "shared_buffers", "jit"} <= changed <= settings.keys()
        # The configuration file sets fsync, but to its default.
        assert not changed & {"fsync", "enable_hashjoin", "default_table_access_method"}

        visible = described(ordinary(db))["settings"]
        assert "shared_preload_libraries" not in visible
        assert "data_checksums" in visible
        assert visible.items() <= settings.items()

        db.server.stop()
        moved = given | {"port": "5433", "max_stack_depth": "1MB", "cluster_name": "other"}
        with database.connect(db.server.start(Silent(), moved).dsn()) as conn:
            conn.execute("DO 'BEGIN END'")  # Brings the settings of PL/pgSQL into this session.
            assert telemetry.describe(conn).settings == settings


@pytest.mark.parametrize(
    "route", [Route(), Route("transaction", True, pool_size=1, prepared=False)]
)
def test_settings_are_those_that_the_clients_have(db, pgbouncer, route):
    own = {"jit": "on", "lock_timeout": "7s", "work_mem": "9MB"}
    for name, value in own.items():
        db.sql(f"ALTER DATABASE {db.name} SET {name} = '{value}'")
    show = Statement("show", "", "SELECT current_setting($1)", ("text",), read_only=True)
    with pooling.client_dsn(db.dsn, route, 1) as dsn:
        target = Target(dsn, "serializable", 60, route)
        with closing(open_session(target, [show], read_only=True)) as session:
            seen = {name: session.call(show, [name])[0][0] for name in own}
    assert (seen == own) == route.private
    assert seen.items() <= described(db.dsn, route)["settings"].items()


def test_checkpoints_count_as_watched_only_for_a_role_that_can_see_one_running(db):
    dsn = ordinary(db)
    with monitor.watching(dsn, local=False) as watcher:
        db.sql("CHECKPOINT")
    assert watcher.watched == ["vacuum"]
    assert "checkpoint" not in [span.kind for span in watcher.spans]

    db.sql(f"GRANT pg_read_all_stats TO ordinary_{db.name}")
    with monitor.watching(dsn, local=False) as watcher:
        db.sql("CHECKPOINT")
    assert watcher.watched == ["checkpoint", "vacuum"]
    assert "checkpoint" in [span.kind for span in watcher.spans]


def test_an_ordinary_role_sees_a_vacuum_that_has_not_ended_and_no_false_one(db):
    dsn = ordinary(db)
    db.sql("CREATE TABLE t WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 100000)")
    db.sql("CREATE TABLE dropped ()")
    db.sql("VACUUM dropped")
    with monitor.watching(dsn, local=False) as watcher:
        db.sql("DROP TABLE dropped")
    assert not watcher.spans

    with db.connect() as slow:
        slow.execute("SET vacuum_cost_delay = 100; SET vacuum_cost_limit = 1")
        slow.pgconn.send_query(b"VACUUM t")
        wait_until(
            lambda: db.sql("SELECT 1 FROM pg_stat_progress_vacuum WHERE relid = 't'::regclass")
        )
        with monitor.watching(dsn, local=False) as watcher:
            assert [span.kind for span in watcher.spans] == ["vacuum"]
        slow.close()

    db.sql(f"ALTER DATABASE {db.name} SET track_activities = off")
    with monitor.watching(dsn, local=False) as watcher:
        assert watcher.watched == []
