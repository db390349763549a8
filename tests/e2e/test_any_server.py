"""A managed server: few rights, a short statement timeout, and limits on connections."""

import itertools

import pytest
from psycopg.conninfo import make_conninfo

from rowhop.results.run import Server
from rowhop.server import installations, machine
from rowhop_core.errors import ServerError
from tests.support.database import Database, rowhop
from tests.support.graph import Graph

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


def test_a_latin1_database_serves_linkbench_but_not_snb(new_database, synthetic):
    db = new_database("ENCODING 'LATIN1' TEMPLATE template0 LOCALE_PROVIDER libc LOCALE 'C'")
    db.load_linkbench()
    assert db.json("linkbench", "run", "--requests", 300)["failed"] == 0
    with pytest.raises(ServerError, match="encoded in LATIN1"):
        db.load(synthetic)


@pytest.mark.parametrize("loaded_by", ["this release", "the first release"])
def test_a_database_that_publishes_all_tables_serves_every_write(db, synthetic, loaded_by):
    db.sql("CREATE PUBLICATION everything FOR ALL TABLES")
    db.load(synthetic)
    identity = "SELECT relreplident FROM pg_class WHERE relname = 'membership_h0'"
    assert db.value(identity) == "i"
    if loaded_by == "the first release":
        for (table,) in db.sql(
            "SELECT oid::regclass::text FROM pg_class"
            " WHERE relnamespace = 'snb'::regnamespace AND relkind = 'r'"
        ):
            db.sql(f"ALTER TABLE {table} REPLICA IDENTITY DEFAULT")
    else:
        db.load_linkbench()
        assert db.json("linkbench", "run", "--requests", 300)["failed"] == 0
        db.rowhop("check", "acid")
    assert db.json("snb", "run", "--operations", 500)["failed"] == 0
    db.rowhop("snb", "reset")


def test_a_role_that_sees_pg_partman_but_may_not_use_it_gets_plain_ddl(
    db, restricted, needs_extension
):
    needs_extension("pg_partman")
    db.sql(
        "CREATE SCHEMA partman; CREATE EXTENSION pg_partman SCHEMA partman;"
        f' GRANT USAGE ON SCHEMA partman TO "{restricted.role}"'
    )
    assert restricted.load(Graph().persons(1).write(db.folder)).manifest.source["ranges_by"] == (
        "plain DDL"
    )


def test_a_server_without_cluster_or_wal_functions_loses_only_those(db, restricted, synthetic):
    db.sql(
        "CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN"
        " IF current_query() ~ 'CLUSTER[ ]ON' THEN RAISE feature_not_supported; END IF; END $$;"
        " CREATE EVENT TRIGGER refuse ON ddl_command_start EXECUTE FUNCTION refuse();"
        " REVOKE EXECUTE ON FUNCTION pg_current_wal_insert_lsn FROM PUBLIC"
    )
    assert "does not do CLUSTER" in restricted.load_linkbench().manifest.warnings[0]
    assert "does not do CLUSTER" in restricted.rowhop("ssca", "load", "--scale", 4).stderr
    restricted.load(synthetic)
    run = restricted.json("snb", "run", "--operations", 300)
    assert (run["failed"], run["cost"]["wal_bytes"]) == (0, None)
    assert "does not do CLUSTER" in " ".join(run["warnings"])
    assert "leaves updated rows out of order" in restricted.rowhop("snb", "reset").stderr


def test_indexes_that_are_made_again_lose_no_identity_and_hide_no_disorder(db, synthetic):
    db.sql("CREATE PUBLICATION everything FOR ALL TABLES")
    db.load(synthetic)
    for index in ("snb.membership_once", "snb.membership_by_person"):
        definition = db.value(f"SELECT pg_get_indexdef('{index}'::regclass)")
        db.sql(f"DROP INDEX {index}; {definition.replace(' ON ONLY ', ' ON ')}")
    run = db.json("snb", "run", "--operations", 500)
    assert run["failed"] == 0
    assert "No index is marked for CLUSTER on membership_h0" in " ".join(run["warnings"])
    place = "SELECT pg_relation_filenode('snb.post_tally')"
    before, said = db.value(place), db.rowhop("snb", "reset").stderr
    assert "on membership_h0" in said
    assert "does not do" not in said
    assert db.value(place) != before


def test_a_lack_of_memory_is_reported_with_the_servers_own_hint(db):
    db.load_linkbench()
    db.prepend("linkbench.get_node", "RAISE out_of_memory USING HINT = 'Buy more.';")
    error = db.json("linkbench", "run", "--requests", 500, status=1)["error"]
    assert error.endswith("Buy more.")
    assert "pred_locks" not in error


def test_only_what_is_known_is_said_of_durability_and_of_the_machine():
    def server(settings, **more):
        address = {"host": "127.0.0.1", "local": True, "port": 1, "database": "d"}
        return Server(version="17", settings=settings, **address, **more)

    assert server({"fsync": "off"}).durability_off == ["fsync"]
    neon = {"fsync": "off", "neon.max_cluster_size": "1TB"}
    assert server(neon).durability_off == []
    assert server(neon | {"synchronous_commit": "off"}).durability_off == ["synchronous_commit"]
    mac = {"platform": "aarch64-apple-darwin23.4.0"}
    assert server({"wal_sync_method": "open_datasync"}, **mac).durability_off
    assert not server({"wal_sync_method": "fsync_writethrough"}, **mac).durability_off
    assert "tunnel" in server({}, process_seen=False).whose_machine
    assert server({}, process_seen=True).whose_machine == "driver and server"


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
