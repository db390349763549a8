"""Absurd numbers, misread passwords and too few open files each get one message, before a run."""

import re
import resource
from urllib.parse import quote

import click
import pytest

from rowhop.cli import main
from rowhop.config.given import Given
from rowhop.config.models import Route, RunOptions
from rowhop.server import limits
from rowhop.suites import registry
from rowhop.suites.linkbench.java import config as java
from rowhop_core import database
from rowhop_core.errors import InputError, ServerError
from tests.support.database import COMMAND, rowhop
from tests.support.java_files import write_java_files


def parse_options(*words):
    """Runs nothing."""
    command, arguments = main.rowhop, list(words)
    while isinstance(command, click.Group):
        command = command.get_command(None, arguments.pop(0))
    return command.make_context("", arguments).params


@pytest.mark.parametrize(
    "words",
    [
        *(f"{name} run -R" for name in ("linkbench", "snb", "ssca", "traverse")),
        "snb search --start",
        "audit -R",
        "audit --crash-after",
        "linkbench run -T",
        "linkbench run --timeout",
        "matrix m.toml -T",
        "demo -T",
        "check recovery --within",
    ],
)
def test_an_absurdly_small_number_is_refused_and_the_least_is_taken(words):
    with pytest.raises(click.BadParameter, match=r"too small; the least is 0\.000001"):
        parse_options(*words.split(), "1e-15")
    assert 1e-6 in parse_options(*words.split(), "0.000001").values()


def test_an_absurdly_small_requestrate_is_refused(tmp_path):
    file = write_java_files(tmp_path, extra=f"host = {tmp_path}")
    with pytest.raises(InputError, match="key requestrate: 1e-15 is too small"):
        java.read(file, ["requestrate=1e-15"], loading=False, requesting=True)


def test_the_least_rate_does_not_run_at_full_speed(db):
    db.load_linkbench(layout="plain")
    done = db.json("linkbench", "run", "-R", "0.000001", "-T", 0.2, "--warmup", 0)
    assert done["attempted"] == 1


@pytest.mark.parametrize(
    ("option", "url"),
    [
        ("--read-dsn", "postgresql://me:a@s3cret/b@here/db"),
        ("--index", "postgresql://me:a@s3cret?b@here/db"),
        ("--cache-url", "redis://me:4711/s3cret@here/0"),
        ("--scheduler", "tcp://me:s3cret@here:1"),
    ],
)
def test_a_password_that_would_be_misread_is_refused_with_the_options(option, url):
    nothing = Given.nothing_of(RunOptions, registry.find("ssca").options)
    with pytest.raises(InputError, match=f"{option}.* is malformed; it is not shown") as refusal:
        nothing.overruled_by(parse_options("ssca", "run", option, url))
    assert "s3cret" not in str(refusal.value)


@pytest.fixture
def misread(tmp_path):
    """What libpq takes for its host is a folder of this test, in which nothing listens."""
    return f"postgresql://me:a@{quote(str(tmp_path / 's3cret'), safe='')}/b"


def test_the_refusal_names_where_the_url_came_from(tmp_path, misread):
    url = f"{misread}@here/db"
    (tmp_path / "m.toml").write_text(f"workload = 'ssca'\nserver = '{url}'")
    for origin, arguments, env in [
        ("(ROWHOP_DSN)", ["ssca", "run"], {"ROWHOP_DSN": url}),
        ("(m.toml, key 'server')", ["matrix", "m.toml"], {}),
    ]:
        done = rowhop(*arguments, status=2, cwd=tmp_path, ROWHOP_HOME=tmp_path / "home", **env)
        assert f"{origin} is malformed" in done.stderr
        assert "s3cret" not in done.stderr


def test_a_password_that_looks_like_a_query_is_not_quoted_either(misread):
    with pytest.raises(ServerError, match="Write that @ as %40") as refusal:
        database.connect(f"{misread}?user=c@here/db")
    assert "s3cret" not in str(refusal.value)


def with_few_files(db, limit, *arguments, status):
    limited = ["sh", "-c", f'ulimit -n {limit} && exec "$@"', "sh", *COMMAND]
    env = {"ROWHOP_DSN": db.dsn, "ROWHOP_HOME": db.folder / "home"}
    return rowhop(*arguments, status=status, cwd=db.folder, command=limited, **env).stderr


def test_too_many_clients_for_the_file_limit_are_refused_and_the_remedy_works(db):
    db.load_linkbench(layout="plain")
    run = ["linkbench", "run", "-c", 20, "-j", 1, "--requests", 50]
    refusal = with_few_files(db, 40, *run, status=2)
    assert "for a driver process with 40 connections, but the limit is 40" in refusal
    assert not (db.folder / "results").exists()
    needed = re.search(r"needs (\d+) open files", refusal)[1]
    with_few_files(db, needed, *run, status=0)


def test_update_stream_files_count_against_the_file_limit(db):
    with database.connect(db.dsn) as conn:
        options, hard = RunOptions(clients=1), resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if hard == resource.RLIM_INFINITY:
            pytest.skip("open files have no hard limit here")
        limits.check(conn, Route(), options, 2, stream_files=10)
        with pytest.raises(InputError, match=f"2 connections and {hard:,} update stream files"):
            limits.check(conn, Route(), options, 2, stream_files=hard)


def test_the_file_limit_gets_its_remedy_where_no_check_foresaw_it(db):
    assert "ulimit -n" in with_few_files(db, 24, "ssca", "load", "--scale", 3, "-j", 30, status=2)


def test_libpq_running_out_of_files_gets_the_remedy(db):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    database.connect(db.dsn).close()
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, before[1]))
    try:
        with pytest.raises(ServerError, match="ulimit -n"):
            database.connect(db.dsn)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
