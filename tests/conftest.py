"""One real private server for the whole session, and a new database on it for each test."""

import itertools
import os
import shutil
import tempfile
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest
from hypothesis import settings

from rowhop.server import installations
from rowhop.server.postgres import PrivateServer, Recipe
from rowhop_core.errors import ServerError
from rowhop_core.progress import Silent
from rowhop_loader import archive
from rowhop_loader.snb.synthetic.generate import GenerateRequest, generate
from tests.support.database import Database
from tests.support.graph import START, Growth, day
from tests.support.servers import own_server
from tests.support.virtual_clock import VirtualClock

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

MEMORY = Path("/dev/shm")
SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def unavailable(reason, kind="extensions"):
    """Skip, unless ROWHOP_REQUIRE says that this kind of thing must be here, as it does in CI."""
    if kind in os.environ.get("ROWHOP_REQUIRE", "").split(","):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def server():
    """In memory where there is room, so that no commit waits for another test's disk writes.

    Its buffers and its WAL are small, since both then take memory, in each process of the tests.
    """
    roomy = MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 8 << 30
    with tempfile.TemporaryDirectory(prefix="rowhop-test-", dir=MEMORY if roomy else None) as home:
        private = PrivateServer(Path(home), Recipe(servers_at_once=4))
        yield private.start(Silent(), {"max_wal_size": "1GB"})
        private.stop(at_once=True)


@pytest.fixture(scope="session")
def new_database(server, tmp_path_factory):
    numbers = itertools.count()

    def create(options=""):
        name = f"test_{next(numbers)}"
        with psycopg.connect(server.dsn(), autocommit=True) as conn:
            conn.execute(f"CREATE DATABASE {name} {options}")
        return Database(server.dsn(name), tmp_path_factory.mktemp(name))

    return create


@contextmanager
def dropped_afterwards(server, db):
    name = db.name
    yield db
    with psycopg.connect(server.dsn(), autocommit=True) as conn:
        conn.execute(f"DROP DATABASE {name} (FORCE)")


@pytest.fixture
def db(server, new_database):
    with dropped_afterwards(server, new_database()) as own:
        yield own


@pytest.fixture
def clock(monkeypatch):
    """Runs that this process starts are timed by a virtual clock."""
    return VirtualClock(monkeypatch)


@pytest.fixture(scope="session")
def needs_extension(server):
    def check(name):
        query = "SELECT FROM pg_available_extensions WHERE name = %s"
        with psycopg.connect(server.dsn()) as conn:
            if not conn.execute(query, [name]).rowcount:
                unavailable(f"the PostgreSQL extension {name} is not installed")

    return check


@pytest.fixture(scope="session")
def pgbouncer():
    try:
        return installations.pgbouncer()[0]
    except ServerError:
        return unavailable("pgbouncer is not installed", "pgbouncer")


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic") / "sf0.01"
    generate(GenerateRequest(0.01, folder, jobs=1), Silent())
    return folder


@pytest.fixture(scope="session")
def shared_archive():
    def find(name):
        path = SHARED_DATA / f"{name}.tar.zst"
        if not path.exists():
            unavailable(f"the reference data {path} is absent", "data")
        return path

    return find


@pytest.fixture(scope="session")
def shared(shared_archive, tmp_path_factory):
    """The folder of a reference data set, unpacked once."""
    root = tmp_path_factory.mktemp("shared")

    def unpacked(name):
        if not (root / name).exists():
            archive.unpack(shared_archive(name), root, lambda _: None)
        return root / name

    return unpacked


@pytest.fixture(scope="session")
def network_files(tmp_path_factory):
    """A data set with parameters and about 50,000 updates, one simulated second apart."""
    folder = tmp_path_factory.mktemp("network")
    growth = Growth(seed=7)
    growth.grow([START + timedelta(hours=n) for n in range(4000)], persons=150).write(folder)
    growth.write_parameters(folder / "substitution_parameters", span_days=160)
    growth.grow([day(200, 1000 * n) for n in range(52_000)]).write_streams(folder, files=2)
    return folder


@pytest.fixture(scope="session")
def network_template(new_database, network_files):
    template = new_database()
    template.load(network_files)
    return template.name


@pytest.fixture
def network(server, new_database, network_template):
    with dropped_afterwards(server, new_database(f"TEMPLATE {network_template}")) as own:
        yield own


@pytest.fixture(scope="session")
def linkbench_reference():
    """The folder with statistics and output recorded from Java LinkBench."""
    folder = SHARED_DATA.parent / "spec" / "linkbench"
    if not folder.exists():
        unavailable(f"the reference figures in {folder} are absent", "data")
    return folder


@pytest.fixture(scope="session")
def needs_redis():
    if not shutil.which("redis-server"):
        unavailable("redis-server is not installed", "redis")


@pytest.fixture
def private(tmp_path):
    """A server of the test's own, which commands reach as their private one."""
    with own_server(tmp_path) as own:
        yield own
