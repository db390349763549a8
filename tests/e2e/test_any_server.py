"""A managed server: few rights, a short statement timeout, and limits on connections."""

import itertools

import pytest
from psycopg.conninfo import make_conninfo

from rowhop.server import installations, machine
from rowhop_core.errors import ServerError
from tests.support.database import Database, rowhop

pytestmark = pytest.mark.any_server
numbers = itertools.count()


@pytest.fixture
def restricted(db):
    """The database as a role that may only create schemas in it."""
    role, name = f"user{next(numbers)}@host", db.name
    db.sql(
        f'CREATE ROLE "{role}" LOGIN; REVOKE ALL ON DATABASE {name} FROM PUBLIC;'
        f' GRANT CONNECT, CREATE ON DATABASE {name} TO "{role}";'
        f' ALTER ROLE "{role}" SET statement_timeout = 30'
    )
    found = Database(make_conninfo(db.dsn, user=role, password="hunter2"), db.folder)
    found.role = role
    return found


def test_a_restricted_role_can_do_everything(restricted, synthetic):
    loaded = restricted.json("snb", "load", synthetic)
    # pg_partman 4 is for superusers only.
    assert loaded["source"]["ranges_by"].startswith(("plain DDL", "pg_partman 5"))
    assert restricted.json("snb", "run", "-T", 1)["failed"] == 0
    restricted.rowhop("snb", "reset")
    restricted.rowhop("linkbench", "load", "--nodes", 2000, "--max-degree", 100)
    assert restricted.json("linkbench", "run", "-T", 1)["failed"] == 0
    assert restricted.json("check", "consistency")["passed"]
    saved = [path for path in (restricted.folder / "results").rglob("*") if path.is_file()]
    assert saved
    assert not any(b"hunter2" in path.read_bytes() for path in saved)


def test_the_sample_validates_for_a_restricted_role(restricted, shared):
    restricted.rowhop("snb", "load", shared("sample"))
    result = restricted.json("snb", "validate", shared("validation") / "sample.csv")
    assert (result["checked"], result["mismatches"]) == (1998, 0)


def test_too_few_connections_are_explained_and_the_remedy_works(db, restricted):
    db.sql(f'ALTER ROLE "{restricted.role}" CONNECTION LIMIT 7')
    restricted.rowhop("linkbench", "load", "--nodes", 500, "--max-degree", 20)
    refusal = restricted.rowhop("linkbench", "run", "-c", 8, status=2).stderr
    assert "needs 16 connections, but only 6 are free" in refusal
    assert f'ALTER ROLE "{restricted.role}" CONNECTION LIMIT 17' in refusal
    assert "use --clients 3" in refusal
    assert not (db.folder / "results").exists()
    assert restricted.json("linkbench", "run", "-c", 3, "-T", 0.5)["failed"] == 0


def test_default_predicate_lock_settings_get_a_warning(tmp_path):
    def command(*arguments):
        return rowhop(*arguments, cwd=tmp_path, ROWHOP_HOME=tmp_path / "home")

    try:
        own = Database(command("server", "dsn").stdout.strip(), tmp_path)
        own.load_linkbench()
        assert "predicate locks" not in command("linkbench", "run", "-T", 0.2).stdout
        own.sql("ALTER SYSTEM SET max_pred_locks_per_transaction = 64")
        own.sql("ALTER SYSTEM SET max_connections = 100")
        command("server", "stop")
        warned = command("linkbench", "run", "-T", 0.2).stderr
        assert "room for about 6,400 predicate locks" in warned
        assert "Set max_pred_locks_per_transaction to 256" in warned
        lower = command("linkbench", "run", "-T", 0.2, "--isolation", "read-committed")
        assert "predicate locks" not in lower.stderr
    finally:
        command("server", "stop")


@pytest.mark.parametrize(
    ("variable", "value", "below"),
    [
        ("PATH", "tools", "tools"),
        ("CONDA_PREFIX", "env", "env/bin"),
        ("HOMEBREW_PREFIX", "brew", "brew/opt/postgresql@99/bin"),
    ],
)
def test_postgres_is_found_where_people_install_it(tmp_path, monkeypatch, variable, value, below):
    folder = tmp_path / below
    folder.mkdir(parents=True)
    for name in ("initdb", "postgres"):
        (folder / name).write_text("#!/bin/sh\necho 'postgres (PostgreSQL) 99.1'\n")
        (folder / name).chmod(0o755)
    for name in ("ROWHOP_PG_BIN", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", "/nonexistent")
    me = machine.Account(tmp_path.stat().st_uid, tmp_path.stat().st_gid)
    with pytest.raises(ServerError, match=r"PostgreSQL 99.* is not installed"):
        installations.postgres(99, me)
    monkeypatch.setenv(variable, str(tmp_path / value))
    assert installations.postgres(None, me) == folder
